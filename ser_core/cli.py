"""The `ser` command."""

import io
import json
import os
import sys
import threading
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from tqdm import tqdm

from ser_core import batch
from ser_core.analysis import Analyzer, check_settings
from ser_core.arguments import parser, read_options
from ser_core.corpora.download import SOURCES, fetch, fetched_folder
from ser_core.corpora.own import is_our_output
from ser_core.errors import InputError
from ser_core.files import is_folder, make_folder, write_whole
from ser_core.inference.checkpoints import unprepared_list
from ser_core.output import show, tell
from ser_core.pipeline.classifier import shipped_models
from ser_core.pipeline.informativeness import LANGUAGE_MODELS, why_unavailable
from ser_core.pipeline.languages import LANGUAGE_NAMES, chosen_language
from ser_core.reports import exports
from ser_core.reports.terminal import as_text
from ser_core.reports.word_table import table_content

DEFAULT_N = 4
INTERRUPTED, PIPE_CLOSED = 130, 141  # as the shell reports these signals


def run_and_exit(arguments: Sequence[str] | None = None) -> NoReturn:
    tqdm.set_lock(threading.RLock())  # its own is a semaphore between processes, which a sudden exit would leak
    status = main(arguments)
    if status:  # a network may still be running in another thread, and would abort an orderly exit
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):
                stream.flush()
        os._exit(status)
    sys.exit()


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal or pipe may lack a transcript's letters
    try:
        return COMMANDS[options.command](options) or 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # as under `| head`
        return PIPE_CLOSED
    except (InputError, OSError) as error:  # the second, as for a full disk, names its cause too
        tell(f"ser: {error}")
        return 1


def _analyzers(options: Namespace, others: Sequence[str] = ()) -> dict[str, Analyzer]:
    """By name, with the one that was asked for first."""
    named = dict(name.split("=", 1) if "=" in name else ("en", name) for name in options.language_model)
    transcriber = vars(options).get("transcriber")
    analyzers = [Analyzer(model, named, transcriber) for model in dict.fromkeys([options.model, *others])]
    return {analyzer.name: analyzer for analyzer in analyzers}


def _app(options: Namespace) -> None:
    from ser_core.ui.examples import Examples
    from ser_core.ui.server import launch

    if corpus := os.environ.get("SER_FETCH", "").strip().lower():
        try:
            fetch(corpus, fetched_folder())
        except InputError as error:  # the demo goes on without the examples
            tell(f"ser: {error}")
    examples = Examples(options.examples, read_options(options))
    launch(options.host, options.port, _analyzers(options, shipped_models()), examples)


def _analyze(options: Namespace) -> int:
    job, status, rows = _job(options), 0, list[dict[str, Any]]()
    with_labels = bool(options.table or options.transcripts or options.labels or "csv" in options.export)
    for recording, outcome in batch.run(job, batch.find_recordings(options.files, read_options(options), with_labels)):
        try:
            if isinstance(outcome, InputError):
                raise outcome
            rows += outcome.word_rows
            if outcome.exports:
                tell(f"Wrote {', '.join(map(str, exports.save(outcome.exports, options.out / recording.name)))}")
            if options.json or not options.table:
                show(json.dumps(outcome.result.to_dict()) if options.json else as_text(outcome.result))
        except InputError as error:
            status = 1
            if options.json:
                show(json.dumps({"file": recording.file, "error": str(error)}))
            else:
                tell(f"ser: {recording.file}: {error}")
    if rows:
        write_whole(options.table, table_content(rows))
        tell(f"Wrote {len(rows)} words to {options.table}")
    return status


def _job(options: Namespace) -> batch.Job:
    """Whatever is wrong with the options is said before the first file."""
    n = DEFAULT_N if options.n is None else options.n
    check_settings(options.metric, n, options.mode)
    if options.text and options.transcripts:
        raise InputError("Give either --text or --transcripts.")
    if options.table:
        _check_table(options.table)
    [analyzer] = _analyzers(options).values()
    try:
        voice = analyzer.calibrate(options.calibrate) if options.calibrate else None
    except InputError as error:
        raise InputError(f"{options.calibrate}: {error}") from error
    selection = options.metric, n, options.mode
    return batch.Job(analyzer, options.text, options.language, *selection, voice, options.export, bool(options.table))


def _check_table(file: Path) -> None:
    if file.exists() and not (file.is_file() and (is_our_output(file) or not file.stat().st_size)):
        raise InputError(f"--table would overwrite {file}. Choose another name. A table of labels goes with --labels.")
    if file.suffix.lower() != ".csv":
        raise InputError(f"The table is written as CSV, so name it {file.stem}.csv.")
    make_folder(file.parent)


def _prepare(options: Namespace) -> None:
    unprepared_list().unlink(missing_ok=True)
    analyzers = _analyzers(options, shipped_models())
    for analyzer in analyzers.values():
        analyzer.warm_up()
    reasons = {code: reason for code, name in LANGUAGE_MODELS.items() if (reason := why_unavailable(name))}
    write_whole(unprepared_list(), "\n".join(LANGUAGE_MODELS[code] for code in reasons))
    for code, reason in reasons.items():
        tell(f"{LANGUAGE_NAMES[code]} will have unigram surprisal only. {reason}")
    show(f"Ready to work offline with {', '.join(analyzers)}.")


def _fetch(options: Namespace) -> None:
    show(str(fetch(options.corpus, options.data)))
    tell(SOURCES[options.corpus].credit)


def _train(options: Namespace) -> None:
    from ser_core.train import commands

    commands.train(options.recipe, _data(options), options.out, options.set, read_options(options))


def _evaluate(options: Namespace) -> None:
    if options.recipe:
        if options.metric or options.n is not None or options.language or options.language_model:
            raise InputError("--metric, --n, --language and --language-model go with --model. A recipe takes --set.")
        from ser_core.train import commands

        commands.evaluate(options.recipe, _data(options), options.out, options.set, read_options(options))
        return
    from ser_core.train.scoring import score_model

    if options.set:
        raise InputError("--set changes a recipe, and --model takes none.")
    metric, n = options.metric or "surprisal", DEFAULT_N if options.n is None else options.n
    check_settings(metric, n, "top")
    [analyzer], language = _analyzers(options).values(), chosen_language(options.language)
    score_model(analyzer, _data(options), options.out, read_options(options), metric, n, language)


def _data(options: Namespace) -> Path:
    if not is_folder(options.data):
        raise InputError(f"There is no folder {options.data}. Name your recordings with --data, or run `ser fetch`.")
    return Path(options.data)


COMMANDS: dict[str, Callable[[Namespace], int | None]] = {
    "app": _app, "analyze": _analyze, "evaluate": _evaluate, "train": _train, "prepare": _prepare, "fetch": _fetch,
}  # fmt: skip

if __name__ == "__main__":
    run_and_exit()
