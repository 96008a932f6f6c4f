"""A view is one way to hear a clip: some of its words, through some channel."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ser_core.corpora import Clip
from ser_core.pipeline.selection import merge, preferences, select
from ser_core.train.augmentation import Channel, Sounds, degraded_channel, training_channel
from ser_core.types import Span, Word, extent

SUBSET_SIZES = (1, 1, 2, 2, 3, 4, 4, 5, 6)  # in words, each as likely as the others
QUIETER_DB = -20


@dataclass(frozen=True)
class View:
    spans: tuple[Span, ...]
    channel: Channel = Channel()  # noqa: RUF009 (it is frozen)
    within: Span | None = None  # encode this instead, and pool only the spans' frames

    @property
    def seconds(self) -> float:
        return sum(span.duration for span in self.spans) / self.channel.speed


class Probe(IntEnum):
    """The views of a test clip. The last three need noises and rooms, or Whisper, and may be absent."""

    WHOLE = 0
    TOP_4 = 1
    TOP_1 = 2
    QUIET = 3
    DEGRADED = 4
    TRANSCRIBED_WHOLE = 5
    TRANSCRIBED_TOP_4 = 6


def whole(words: Sequence[Word]) -> tuple[Span, ...]:
    """What the app's baseline hears."""
    return (extent(words),)


def top(words: Sequence[Word], scores: Sequence[float], n: int) -> tuple[Span, ...]:
    """What the app's prediction hears."""
    return merge([words[position].span for position in select(scores, n, "top")])


def clip_rng(clip: Clip, seed: int) -> np.random.Generator:
    """The same draws for a clip wherever it lies and whatever else is in the run."""
    return np.random.default_rng([seed, int(clip.checksum[:16], 16)])


def training_views(clip: Clip, words: Sequence[Word], count: int, sounds: Sounds | None, seed: int) -> list[View]:
    """The clean whole utterance, then random subsets and channels. A larger count only adds to a smaller one."""
    rng, views = clip_rng(clip, seed), [View(whole(words))]
    informative = np.array([word.unigram for word in words]) ** 2
    for index in range(1, count):
        channel = training_channel(rng, sounds or Sounds())
        n = min(len(words), int(rng.choice(SUBSET_SIZES)))
        chosen = sorted(rng.choice(len(words), n, replace=False, p=informative / informative.sum()).tolist())
        subset = merge([words[position].span for position in chosen])
        in_turn = View(subset, channel), View(subset), View(whole(words), channel)
        views.append(in_turn[index % len(in_turn)] if sounds else View(subset))
    return views


def probe_views(clip: Clip, words: Sequence[Word], sounds: Sounds | None, seed: int) -> list[View]:
    """In the order of `Probe`."""
    surprisal = preferences(words, "surprisal")
    views = [View(whole(words)), View(top(words, surprisal, 4)), View(top(words, surprisal, 1))]
    views.append(View(whole(words), Channel(gain_db=QUIETER_DB)))
    if sounds and sounds.noises and sounds.rooms:
        views.append(View(whole(words), degraded_channel(clip_rng(clip, seed + 1), sounds)))
    return views
