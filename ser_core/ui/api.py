"""The named endpoint, `/analyze`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import gradio as gr

from ser_core.analysis import Analyzer, check_settings
from ser_core.errors import InputError
from ser_core.pipeline.audio import open_audio, read_audio
from ser_core.pipeline.hooks import Hooks
from ser_core.ui.gradio_internals import watch_caller
from ser_core.ui.turns import MAX_IN_LINE, Turns
from ser_core.ui.view import message


def add_api(server: gr.Server, analyzer: Analyzer, turns: Turns) -> None:
    def analyze(
        audio: gr.FileData,
        text: str | None = "",
        language: str | None = "",
        metric: str | None = "",
        n: int = 4,
        mode: str = "top",
    ) -> dict[str, Any]:
        """The emotion of a clip's most informative words, as the JSON of `ser analyze --json`."""
        sent: Any = audio  # Gradio passes the JSON as it came
        path = Path(str(sent.get("path", "")) if isinstance(sent, dict) else "")
        try:
            if not path.name:
                raise InputError("There is no audio. Upload a file.")
            if not all(isinstance(given, str | None) for given in (text, language, metric, mode)):
                raise InputError("The text, language, metric and mode must be strings.")
            check_settings(metric, n, mode)
            # Opened before the wait for a turn, since uploads are deleted by their age.
            with open_audio(path) as file, turns.take() as turn:
                hooks = _while_wanted(turn, watch_caller(server))
                analysis = analyzer.analyze_waveform(read_audio(file), path.name, text, language, hooks)
                result = replace(analysis, model=analyzer.name, no_surprisal={}).compare(metric, n, mode, hooks=hooks)
            return result.to_dict()
        except InputError as error:
            return {"file": path.name, "error": message(error)}

    # `Turns` bounds the work and answers politely, so Gradio's own queue lets requests straight through.
    server.api(analyze, name="analyze", concurrency_limit=2 * MAX_IN_LINE)


def _while_wanted(turn: Hooks, has_left: Callable[[], bool]) -> Hooks:
    def give_way() -> None:
        if has_left():
            raise InputError("The call was abandoned.")
        if turn.give_way:
            turn.give_way()

    give_way()  # the caller may have left while waiting in line
    return Hooks(give_way=give_way)
