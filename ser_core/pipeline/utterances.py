"""Timed words -> utterances of about one sentence each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from ser_core.pipeline.speech import LONG_PAUSE_SECONDS, MARGIN_SECONDS
from ser_core.pipeline.text import Token
from ser_core.types import Span

PAUSE_SECONDS = 0.12  # between two words, for the end of a sentence to count
# A sentence as short as "Oh no!" stays with one that follows it closely.
FRAGMENT_WORDS, CLOSELY_SECONDS = 2, 0.6
ELLIPSIS = re.compile(r"\.\.|…")
SENTENCE_END = re.compile("[.!?…؟।۔]")


class TimedToken(NamedTuple):
    token: Token
    span: Span
    confidence: float = 1.0


@dataclass(frozen=True)
class Passage:
    """Words in one language, from one segment. It may hold several sentences."""

    words: Sequence[TimedToken]
    language: str

    @property
    def tokens(self) -> list[Token]:
        return [word.token for word in self.words]

    @property
    def span(self) -> Span:
        return Span(self.words[0].span.start, self.words[-1].span.end)

    def utterances(self) -> list["Passage"]:
        """Cut where the text ends a sentence and the voice pauses, and at any long pause."""
        starts = [0]
        for place, (before, after) in enumerate(pairwise(self.words), 1):
            pause = after.span.start - before.span.end
            runs_on = ELLIPSIS.search(after.token.lead) and after.token.text[0].islower()
            is_end = bool(SENTENCE_END.search(after.token.lead)) and not runs_on
            needed = CLOSELY_SECONDS if place - starts[-1] <= FRAGMENT_WORDS else PAUSE_SECONDS
            if pause >= (needed if is_end else LONG_PAUSE_SECONDS + MARGIN_SECONDS):
                starts.append(place)
        return [Passage(self.words[first:end], self.language) for first, end in pairwise([*starts, len(self.words)])]


@dataclass(frozen=True)
class TimedText:
    text: str
    utterances: list[Passage]
    notes: list[str]  # what the user should know about them


def gaps(words: Sequence[TimedToken], within: Span) -> list[Span]:
    """Before each word, and after the last."""
    ends = [within.start, *(word.span.end for word in words)]
    starts = [*(word.span.start for word in words), within.end]
    return list(map(Span, ends, starts))


def ends_sentence(text: str) -> bool:
    """Whisper marks a sentence that breaks off with an ellipsis, or not at all."""
    ending = re.split(r"\w", text)[-1]
    return bool(SENTENCE_END.search(ending)) and not ELLIPSIS.search(ending)
