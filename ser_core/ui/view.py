"""What the page draws for a state, as JSON."""

from typing import Any

from ser_core.errors import CheckpointError, InputError
from ser_core.pipeline.languages import LANGUAGE_NAMES
from ser_core.reports.cards import comparison
from ser_core.reports.charts.plane import plane_figure
from ser_core.reports.charts.prosody import prosody_figure
from ser_core.reports.charts.sweep import sweep_figure
from ser_core.reports.charts.timeline import timeline_figure, utterance_titles
from ser_core.reports.charts.words import WordsChart
from ser_core.reports.takes import AnalysedTake
from ser_core.ui import texts
from ser_core.ui.scene import Scene, Viewed

type View = dict[str, Any]


def takes(scene: Scene) -> tuple[Viewed, AnalysedTake | None, dict[str, str]]:
    """The take on show, the pinned one, and what is wrong with the pinned one or the calibration."""
    state, voice, pinned, faults = scene.state, None, None, {}
    if not (state.take and state.take.parts):
        raise InputError(texts.NO_AUDIO)
    try:
        voice = scene.voice()
    except InputError as error:
        faults["calibration"] = message(error)
    viewed = scene.view(state.take, voice)
    try:
        if state.pinned and state.pinned != state.take:
            pinned = scene.view(state.pinned, voice).shown
    except InputError as error:
        faults["pinned"] = message(error)
    return viewed, pinned, faults


def main_view(scene: Scene) -> View:
    state = scene.state
    if not (state.take and state.take.parts):
        return _without_a_take(scene)
    viewed, pinned, faults = takes(scene)
    shown = viewed.shown
    whole = shown.result if viewed.opened is None else scene.result(viewed.whole, state.take)
    chart = WordsChart(shown.result, state.chart_width, state.chart_height)
    unscored = [texts.NO_SURPRISAL.format(LANGUAGE_NAMES[code]) for code in shown.analysis.no_surprisal]
    facts = scene.examples.facts(state.take.audio, scene.analyzer)
    return {
        "faults": faults,
        "refused": viewed.outcome.refused,
        "notes": [*facts, *viewed.whole.notes, *unscored],
        "transcript": viewed.outcome.found.transcript,
        "part": viewed.part,
        "metrics": viewed.whole.metrics,
        "metric": whole.metric,
        "longest": max(map(len, shown.analysis.utterances)),
        "selected": [word.start for word in whole.words if word.selected],
        "chart": {
            "figure": chart.figure(),
            "width": chart.width,
            "scrolls": chart.width > state.chart_width,
            "targets": chart.targets(),
        },
        "cards": comparison(shown, pinned),
        "timeline": timeline_figure(whole, viewed.opened) if len(whole.utterances) > 1 else None,
        "utterances": list(zip((part.start for part in whole.utterances), utterance_titles(whole), strict=True)),
        "opened": viewed.opened,
    }


def _without_a_take(scene: Scene) -> View:
    try:
        scene.voice()
    except InputError as error:
        return {"faults": {"calibration": message(error)}}
    return {}


def explore_view(scene: Scene) -> View:
    shown = takes(scene)[0].shown
    view: View = {"plane": plane_figure(shown.result)}
    if len(shown.result.utterances) > 1:
        return view | {"note": texts.PICK_UTTERANCE}
    return view | {"sweep": sweep_figure(shown, scene.hooks()), "prosody": prosody_figure(shown.result)}


def message(error: InputError) -> str:
    """What is wrong with the server is in its log. Visitors can do nothing about it, and need not know its paths."""
    return texts.NOT_LOADED if isinstance(error, CheckpointError) else str(error)
