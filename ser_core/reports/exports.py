"""A result as a file, for the page and the command line alike."""

import json
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from html import escape
from pathlib import Path
from typing import NamedTuple

from praatio.textgrid import IntervalTier, Textgrid

from ser_core.errors import InputError
from ser_core.files import write_together
from ser_core.pipeline.languages import LANGUAGE_NAMES
from ser_core.pipeline.text import excerpts
from ser_core.reports.cards import CARDS_STYLE, comparison, wav
from ser_core.reports.charts import marked, plain
from ser_core.reports.charts.plane import plane_figure
from ser_core.reports.charts.prosody import prosody_figure
from ser_core.reports.charts.sweep import sweep_figure
from ser_core.reports.charts.timeline import timeline_figure
from ser_core.reports.charts.words import WordsChart
from ser_core.reports.documents import Table, figure_html, html_document
from ser_core.reports.takes import AnalysedTake, how_selected
from ser_core.reports.word_table import table_content
from ser_core.types import SAMPLE_RATE, Prediction, Result, by_utterance

MAX_STEM_BYTES = 220  # file systems allow 255, with the number and the suffix


def _json(take: AnalysedTake, pinned: AnalysedTake | None) -> bytes:
    return (json.dumps(take.result.to_dict(), indent=1, ensure_ascii=False) + "\n").encode(errors="replace")


def _csv(take: AnalysedTake, pinned: AnalysedTake | None) -> bytes:
    return table_content(take.word_rows)


def _textgrid(take: AnalysedTake, pinned: AnalysedTake | None) -> bytes:
    """Praat's long text format. With its sentences and their languages, it gives the same result when read back."""
    result, sentences = take.result, take.analysis.sentences
    words, end = result.words, max(result.waveform.size / SAMPLE_RATE, result.utterances[-1].end)
    scored = [word for word in words if getattr(word, result.metric) is not None]
    tiers = {
        "words": [(word.start, word.end, word.text) for word in words],
        result.metric: [(word.start, word.end, f"{word.score(result.metric):.4g}") for word in scored],
        "selected": [(word.start, word.end, word.text) for word in words if word.selected],
        "prediction": [
            (part.start, part.end, _label(part.prediction)) for part in result.utterances if part.prediction
        ],
        "baseline": [(part.start, part.end, _label(part.baseline)) for part in result.utterances],
        "sentences": [(part.start, part.end, text) for part, text in zip(result.utterances, sentences, strict=True)],
        "language": [(part.start, part.end, part.language) for part in result.utterances],
    }
    grid = Textgrid(0, end)
    for name, intervals in tiers.items():
        grid.addTier(IntervalTier(name, intervals, 0, end))
    with tempfile.TemporaryDirectory() as folder:  # praatio writes only to a named file
        file = Path(folder, "words.TextGrid")
        grid.save(str(file), "long_textgrid", includeBlankSpaces=True)
        return file.read_bytes()


def _vtt(take: AnalysedTake, pinned: AnalysedTake | None) -> bytes:
    """A cue for each utterance, with the selected words in bold and the two answers below."""
    result, cues = take.result, ["WEBVTT"]
    for words, part, sentence in zip(
        by_utterance(result.words), result.utterances, take.analysis.sentences, strict=True
    ):
        written = [plain(text) for text in excerpts(sentence, [[word.text] for word in words])]
        line = " ".join(f"<b>{text}</b>" if word.selected else text for word, text in zip(words, written, strict=True))
        answers = {"selected words": part.prediction, "whole utterance": part.baseline}
        said = "; ".join(f"{name}: {plain(_label(own))}" for name, own in answers.items() if own)
        cues.append(f"{_timestamp(part.start)} --> {_timestamp(part.end)}\n{line}\n[{said}]")
    return ("\n\n".join(cues) + "\n").encode(errors="replace")


def _timestamp(seconds: float) -> str:
    return (datetime.min + timedelta(seconds=round(seconds, 3))).time().isoformat("milliseconds")


def _label(prediction: Prediction) -> str:
    return prediction.label if prediction.confident else f"{prediction.label} (unsure)"


def _wav(take: AnalysedTake, pinned: AnalysedTake | None) -> bytes:
    if not take.result.selected_audio.size:
        raise InputError("No word is selected, so there is no audio to export.")
    return wav(take.result.selected_audio)


def _html(take: AnalysedTake, pinned: AnalysedTake | None) -> bytes:
    result = take.result
    calibrated = ", calibrated to the voice" if take.analysis.voice else ""
    settings = f"Words: {how_selected(result)}. Model: {Path(result.model).name}{calibrated}."
    paragraphs = [f"“{result.transcript}”", f"{LANGUAGE_NAMES[result.language]}. {settings}", *result.notes]
    parts = [f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs]
    if len(result.utterances) > 1:
        parts += ["<h2>Timeline</h2>", figure_html(timeline_figure(result))]
    parts += [figure_html(WordsChart(result).figure()), comparison(take, pinned)]
    if pinned:
        parts += ["<h2>Pinned take</h2>", figure_html(WordsChart(pinned.result).figure())]
    if len(result.utterances) == 1:
        parts += ["<h2>Word by word</h2>", figure_html(sweep_figure(take))]
        parts += ["<h2>Pitch and loudness</h2>", figure_html(prosody_figure(result))]
    parts += ["<h2>Valence and arousal</h2>", figure_html(plane_figure(result)), words_table(result).html()]
    title = f"Emotion in {Path(result.file).name}"
    return html_document(title, "".join(parts), CARDS_STYLE.read_text(encoding="utf-8")).encode(errors="replace")


def words_table(result: Result) -> Table:
    def number(value: float | None, digits: int) -> str:
        return "-" if value is None else f"{value:.{digits}f}"

    rows = [
        [
            f"{'*' if word.selected else ' '} {marked(word)}",
            *map(number, (word.start, word.end, word.surprisal, word.unigram, word.rank), (2, 2, 1, 1, 5)),
            number(word.confidence, 2),
        ]
        for word in result.words
    ]
    header = ["  word", "start", "end", "surprisal", "unigram", "rank", "confidence"]
    return Table("Words (* selected, ? doubtful)", [header, *rows])


class Format(NamedTuple):
    title: str
    suffix: str
    content: Callable[[AnalysedTake, AnalysedTake | None], bytes]  # of a take, and the one pinned beside it


FORMATS = {
    "json": Format("JSON", ".json", _json),
    "csv": Format("CSV", ".csv", _csv),
    "textgrid": Format("TextGrid", ".TextGrid", _textgrid),
    "vtt": Format("Subtitles (WebVTT)", ".vtt", _vtt),
    "wav": Format("Selected words (WAV)", ".selected.wav", _wav),
    "html": Format("Report (HTML)", ".html", _html),
}


def contents(take: AnalysedTake, formats: Sequence[str]) -> dict[str, bytes]:
    """By their suffixes."""
    return {FORMATS[name].suffix: FORMATS[name].content(take, None) for name in formats}


def save(files: Mapping[str, bytes], stem: Path) -> list[Path]:
    """No file is overwritten: one of that name may be somebody's annotation. The new ones get a number instead."""
    short = stem.name
    while len(os.fsencode(short)) > MAX_STEM_BYTES:
        short = short[:-1]
    name, number = short, 1
    while True:
        paths = {stem.with_name(name + suffix): content for suffix, content in files.items()}
        if not any(map(os.path.lexists, paths)):
            with suppress(FileExistsError):  # another run took the name meanwhile
                write_together(paths, overwrite=False)
                return list(paths)
        number += 1
        name = f"{short}-{number}"
