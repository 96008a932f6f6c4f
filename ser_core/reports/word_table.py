"""A row for each word: its times, scores and prosody, with its utterance's two answers."""

from collections.abc import Iterable
from typing import Any

from ser_core.pipeline.prosody import word_prosody
from ser_core.reports.documents import csv_text
from ser_core.types import Prediction, Result, by_utterance


def word_rows(result: Result, speaker: str = "", true_label: str = "") -> list[dict[str, Any]]:
    """What is unknown is None."""
    rows, labels = [], list(result.baseline.probabilities)
    measured, previous_end = iter(word_prosody(result.waveform, result.words)), None
    for words, part in zip(by_utterance(result.words), result.utterances, strict=True):
        answers = answer_columns("prediction", part.prediction, labels) | answer_columns(
            "baseline", part.baseline, labels
        )
        for position, word in enumerate(words):
            rows.append({
                "file": result.file, "speaker": speaker or None, "true_label": true_label or None,
                "utterance": word.utterance, "position": position, "text": word.text, "language": word.language,
                "start": word.start, "end": word.end, "duration": round(word.span.duration, 6),
                "pause_before": None if previous_end is None else round(word.start - previous_end, 6),
                "surprisal": word.surprisal, "unigram": word.unigram, "rank": word.rank,
                "confidence": word.confidence, "selected": word.selected, **next(measured)._asdict(), **answers,
            })  # fmt: skip
            previous_end = word.end
    return rows


def answer_columns(name: str, prediction: Prediction | None, labels: Iterable[str]) -> dict[str, Any]:
    probabilities = prediction.to_dict()["probabilities"] if prediction else {}
    return {
        name: prediction and prediction.label,
        f"{name}_certainty": prediction and ("confident" if prediction.confident else "unsure"),
        **{f"{name}_p_{label}": probabilities.get(label) for label in labels},
    }


def table_content(rows: list[dict[str, Any]]) -> bytes:
    """The mark in front tells Excel that it is UTF-8."""
    return csv_text(rows).encode("utf-8-sig", errors="replace")
