"""What the `ser` command accepts. `cli` runs it."""

import argparse
from pathlib import Path

from ser_core.corpora import READERS, ReadOptions
from ser_core.corpora.download import EXAMPLES, SOURCES, fetched_folder
from ser_core.reports import exports
from ser_core.types import METRICS, MODES

MODEL_HELP = "a shipped model, a folder from `ser train`, or a transformers audio classifier"


def parser() -> argparse.ArgumentParser:
    ser = argparse.ArgumentParser(prog="ser", description="Speech emotion recognition from the most informative words.")
    commands = ser.add_subparsers(required=True, metavar="COMMAND", dest="command")

    app = commands.add_parser("app", help="serve the page")
    app.add_argument("--host", help="default: 127.0.0.1")
    app.add_argument("--port", type=int, help="default: 7860")
    app.add_argument("--examples", type=Path, metavar="FOLDER", help="offer this corpus's clips; default: fetched ones")

    analyze = commands.add_parser("analyze", help="analyse recordings")
    analyze.add_argument("files", nargs="+", metavar="FILE", help="or a folder, for all the audio in it")
    analyze.add_argument("--text", help="what was said; without it the speech is transcribed")
    analyze.add_argument("--mode", choices=MODES, default="top", help="the top n words (default), or the n-th alone")
    analyze.add_argument("--calibrate", metavar="FILE", help="a neutral sentence by the same speaker")
    analyze.add_argument("--json", action="store_true", help="print one line of JSON for each file")
    analyze.add_argument("--table", type=Path, metavar="FILE.csv", help="write a row for each word, with its prosody")
    analyze.add_argument("--export", type=_formats, default=[], metavar="FORMATS", help=",".join(exports.FORMATS))
    analyze.add_argument("--out", type=Path, default=Path("exports"), metavar="FOLDER", help="default: exports")

    evaluate = commands.add_parser("evaluate", help="score a model on a folder, or run a recipe's tests")
    subject = evaluate.add_mutually_exclusive_group(required=True)
    subject.add_argument("recipe", nargs="?", type=Path, metavar="RECIPE", help="a TOML file")
    subject.add_argument("--model", metavar="NAME_OR_FOLDER", help=MODEL_HELP)
    train = commands.add_parser("train", help="fit a model from a recipe")
    train.add_argument("recipe", type=Path, metavar="RECIPE", help="a TOML file")

    prepare = commands.add_parser("prepare", help="download and convert everything, to work offline")
    fetch = commands.add_parser("fetch", help="download real voices, or a corpus, from the publisher")
    fetch.add_argument("corpus", nargs="?", choices=SOURCES, default=EXAMPLES, help="default: %(default)s")

    for command in (analyze, evaluate):
        command.add_argument("--language", metavar="CODE", help="default: detected")
        command.add_argument(
            "--metric", choices=METRICS, help="default: surprisal, or unigram in a language without it"
        )
        command.add_argument("--n", type=int, help="default: 4")
    for command in (app, analyze, prepare):
        command.add_argument("--model", default="default", metavar="NAME_OR_FOLDER", help=MODEL_HELP)
        command.add_argument("--transcriber", metavar="NAME_OR_FOLDER", help="any Whisper checkpoint")
    for command in (app, analyze, prepare, evaluate):
        command.add_argument(
            "--language-model",
            action="append",
            default=[],
            metavar="[CODE=]NAME_OR_FOLDER",
            help="any causal language model, for English or the language given",
        )
    for command in (train, evaluate, fetch):
        command.add_argument(
            "--data", type=Path, default=fetched_folder(), metavar="FOLDER", help="default: %(default)s"
        )
    for command in (train, evaluate):
        command.add_argument("--out", type=Path, required=True, metavar="FOLDER")
        command.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change a recipe's key")
    for command in (app, analyze, train, evaluate):
        _add_read_options(command, with_transcripts=command is not app)
    return ser


def _add_read_options(command: argparse.ArgumentParser, with_transcripts: bool) -> None:
    group = command.add_argument_group("a folder's labels and transcripts")
    group.add_argument("--labels", default="", metavar="FILE", help="the table, where the folder has several")
    for name, form, example in (
        ("column", "OURS=THEIRS", "emotion=gt_emotion"),
        ("map", "THEIRS=OURS", "A=angry,H=happy"),
    ):
        group.add_argument(f"--{name}", action="extend", type=_pairs, default=[], metavar=form, help=f"as in {example}")
    group.add_argument("--skip-missing", action="store_true", help="pass over rows whose file is not there")
    group.add_argument("--format", choices=READERS, default="", metavar="NAME", help=", ".join(READERS))
    command.set_defaults(transcripts=False)
    if with_transcripts:
        group.add_argument(
            "--transcripts", action="store_true", help="use a .TextGrid, .lab or .txt, or the table's text"
        )


def read_options(given: argparse.Namespace) -> ReadOptions:
    columns, rename = dict(given.column), dict(given.map)
    return ReadOptions(given.format, given.labels, columns, rename, given.skip_missing, given.transcripts)


def _pairs(text: str) -> list[tuple[str, str]]:
    parts = [pair.partition("=") for pair in text.split(",")]
    if not all(name.strip() and equals for name, equals, _ in parts):
        raise argparse.ArgumentTypeError("write each as NAME=NAME, with commas between")
    return [(name.strip(), value.strip()) for name, _, value in parts]


def _formats(text: str) -> list[str]:
    names = [name.strip() for name in text.lower().split(",")]
    if not set(names) <= set(exports.FORMATS):
        raise argparse.ArgumentTypeError(f"choose among {', '.join(exports.FORMATS)}, with commas between")
    return names
