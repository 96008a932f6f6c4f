"""A take as the page and the exports show it, and the words that they say of it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ser_core.analysis import Analysis
from ser_core.reports.word_table import word_rows
from ser_core.types import Prediction, Result

NAMED_WORDS = 8  # more would not fit in a sentence


@dataclass(frozen=True)
class Labelled:
    """A result, with what a corpus knows about its recording."""

    result: Result
    truth: str = field(default="", kw_only=True)
    speaker: str = field(default="", kw_only=True)

    @cached_property
    def word_rows(self) -> list[dict[str, Any]]:
        return word_rows(self.result, self.speaker, self.truth)


@dataclass(frozen=True)
class AnalysedTake(Labelled):
    analysis: Analysis


def answer(prediction: Prediction) -> str:
    """The likeliest emotion always leads."""
    return prediction.label if prediction.confident else "perhaps {}, or {}".format(*prediction.candidates)


def how_selected(result: Result) -> str:
    if result.mode == "manual":
        return "picked by hand"
    return f"{'top' if result.mode == 'top' else 'word'} {result.n} by {result.metric}"


def whole_name(result: Result) -> str:
    return "whole utterance" if len(result.utterances) == 1 else "whole recording"


def quoted(words: list[str]) -> str:
    more = " …" if len(words) > NAMED_WORDS else ""
    return f"“{' '.join(words[:NAMED_WORDS])}{more}”"


def verdict(result: Result) -> str:
    if result.prediction is None:
        return f"{result.reason} {'Pick a bar' if result.mode == 'manual' else 'Lower n'} to get a prediction."
    words = [word.text for word in result.words if word.selected]
    subject = f"{quoted(words)} {'makes' if len(words) == 1 else 'make'} up {result.selected_share:.0%} of the audio"
    ours, whole = result.prediction.label, result.baseline.label
    agree = "agrees" if len(words) == 1 else "agree"
    if ours != whole:
        return f"{subject} and dis{agree} with the {whole_name(result)}: {ours} against {whole}."
    sure = result.prediction.confident and result.baseline.confident
    return f"{subject} and {agree} with the {whole_name(result)}: both {'say' if sure else 'lean towards'} {ours}."
