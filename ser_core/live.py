"""An open microphone -> the words of each utterance, as soon as it ends."""

from collections.abc import Callable, Iterator

import numpy as np

from ser_core.analysis import Analyzer
from ser_core.errors import CheckpointError, InputError, NoWordsError
from ser_core.pipeline.speech import LONG_PAUSE_SECONDS, MARGIN_SECONDS, find_speech
from ser_core.pipeline.utterances import ends_sentence
from ser_core.pipeline.words import FoundWords
from ser_core.types import SAMPLE_RATE, Span, Waveform

STEP = SAMPLE_RATE // 8  # the speech is looked for this often, however the samples arrive
LEAD = 2 * SAMPLE_RATE  # of silence kept, in which speech may have begun
PAUSE_SECONDS = 0.6  # after which a finished sentence is shown at once
BRIEF_PAUSE_SECONDS = 0.25  # after which it is already transcribed, in case the pause lasts
FLUENT_SECONDS = 3.0  # of talk without such a pause, after which it is searched for finished sentences
SETTLED_SECONDS = 0.8  # of the next sentence, before Whisper's full stop in front of it is trusted
MILLISECOND = SAMPLE_RATE // 1000  # cuts fall on these, as word times do

type FindWords = Callable[[Waveform, str], FoundWords | None]  # of a piece, in the chosen language
type Piece = tuple[Span, FoundWords]  # where it lies in the stream, and its words in its own times


class Stream:
    """Cuts a stream where a file would be cut. Every sample goes into at most one piece."""

    def __init__(self, start: int = 0) -> None:
        self.pending: Waveform = np.zeros(0, np.float32)
        self.start = start  # of `pending` in the stream, in samples
        self.examined = 0
        self.read_to = 0.0  # the seconds of `pending` that held no finished sentence when last transcribed
        self.hears_speech = False
        self.language = "auto"
        self.latest: dict[int, FoundWords | None] = {}  # the last transcription of `pending`, by where it ended

    @property
    def received(self) -> int:
        return self.start + self.pending.size

    def add(
        self, samples: Waveform, find_words: FindWords, language: str = "auto", last: bool = False
    ) -> Iterator[Piece]:
        """The pieces that these samples complete."""
        if language != self.language:  # what was transcribed ahead no longer holds
            self.language, self.latest, self.read_to = language, {}, 0
        self.pending = np.concatenate([self.pending, samples])
        while self.examined + STEP <= self.pending.size:
            self.examined += STEP
            yield from self._examine(find_words)
        if last and find_speech(self.pending):
            yield from self._take(self.pending.size / SAMPLE_RATE, find_words)

    def _examine(self, find_words: FindWords) -> Iterator[Piece]:
        spans = find_speech(self.pending[: self.examined])
        self.hears_speech = bool(spans)
        if not spans:
            self._drop(max(0, self.examined - LEAD))
            return
        speech = spans[0]
        pause = self.examined / SAMPLE_RATE - speech.end + MARGIN_SECONDS
        if len(spans) > 1 or pause >= LONG_PAUSE_SECONDS:
            yield from self._take(speech.end, find_words)
            return
        is_idle = self.examined + STEP > self.pending.size
        if is_idle and BRIEF_PAUSE_SECONDS <= pause < PAUSE_SECONDS:
            self._words_to(speech.end, find_words)
        # Talk that goes on must be transcribed again, so it is searched only when no more of it is waiting.
        is_due = is_idle and speech.end - max(self.read_to, speech.start) >= FLUENT_SECONDS
        has_paused = pause >= PAUSE_SECONDS
        if not is_due and not has_paused:
            return
        self.read_to = speech.end
        if not (found := self._words_to(speech.end, find_words)):
            return
        if has_paused and ends_sentence(found.transcript):
            yield from self._take(speech.end, find_words)
            return
        settled = [words for words in found.utterances if words[0].start <= speech.end - SETTLED_SECONDS]
        if len(settled) > 1:
            yield from self._take((settled[-2][-1].end + settled[-1][0].start) / 2, find_words)

    def _words_to(self, seconds: float, find_words: FindWords) -> FoundWords | None:
        size = _samples(seconds)
        if size not in self.latest:
            self.latest = {size: find_words(self.pending[:size], self.language)}
        return self.latest[size]

    def _take(self, seconds: float, find_words: FindWords) -> Iterator[Piece]:
        size, found = _samples(seconds), self._words_to(seconds, find_words)
        span = Span(self.start / SAMPLE_RATE, (self.start + size) / SAMPLE_RATE)
        self._drop(size)
        if found:
            yield span, found

    def _drop(self, samples: int) -> None:
        self.pending, self.start = self.pending[samples:], self.start + samples
        self.examined, self.latest = max(0, self.examined - samples), {}
        self.read_to = max(0, self.read_to - samples / SAMPLE_RATE)


def _samples(seconds: float) -> int:
    return round(seconds * SAMPLE_RATE) // MILLISECOND * MILLISECOND


def piece_words(analyzer: Analyzer, latest: str, piece: Waveform, chosen: str) -> FoundWords | None:
    """A talk goes on whatever one piece holds. A word or two may sound like a language that we lack."""
    for language in (chosen, None, latest):
        try:
            return analyzer.find_words(piece, None, language)
        except CheckpointError:
            raise
        except NoWordsError:
            break
        except InputError:
            continue
    return None
