"""Whisper's text, with how sure it is of each word."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ser_core.pipeline.text import Token


class Chunk(NamedTuple):
    """What stands between two spaces of a transcript."""

    text: str
    probability: float  # of its least likely token, punctuation apart


@dataclass(frozen=True)
class Transcript:
    chunks: tuple[Chunk, ...]
    confidence: float  # the mean log-probability of its tokens

    @property
    def text(self) -> str:
        return " ".join(chunk.text for chunk in self.chunks)

    def chunk_of(self, words: Sequence[Token]) -> list[int]:
        """For the words of this text."""
        text, position, places = self.text, 0, []
        for word in words:
            start = max(position, text.find(word.text, position))
            places.append(text.count(" ", 0, start))
            position = start + len(word.text)
        return places

    def probabilities(self, words: Sequence[Token]) -> list[float]:
        return [self.chunks[place].probability for place in self.chunk_of(words)]

    def with_inserted(self, place: int, other: "Transcript") -> "Transcript":
        return replace(self, chunks=self.chunks[:place] + other.chunks + self.chunks[place:])


NOTHING = Transcript((), 0)
