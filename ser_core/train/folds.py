"""The one loop that every score goes through: fit without some clips, then answer those and no others."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ser_core.corpora import Clip
from ser_core.train.feature_table import FeatureTable
from ser_core.types import Features, Indices, Logits, Mask


class Head(Protocol):
    def logits(self, features: Features) -> Logits: ...


# From a table and each fold's training rows to each fold's head. It gets them all at once, to fit them as a batch.
type Fit = Callable[[FeatureTable, Sequence[Mask]], Iterable[Head]]


@dataclass(frozen=True)
class Fold:
    """Clips that are held out together: whole corpora, or only these speakers or this part of them."""

    corpora: tuple[str, ...]
    speakers: tuple[str, ...] = ()
    part: str = ""

    def holds(self, clip: Clip) -> bool:
        has_speaker = not self.speakers or clip.voice in self.speakers
        return clip.corpus in self.corpora and has_speaker and self.part in ("", clip.part)

    def mask(self, table: FeatureTable) -> Mask:
        return np.array([self.holds(clip) for clip in table.clips], dtype=bool)


@dataclass(frozen=True)
class HeldOut:
    """Test rows, each with the logits of a head that was fitted without its fold."""

    rows: FeatureTable
    logits: Logits
    fold: Indices
    heads: list[Head]

    def where(self, mask: Mask) -> "HeldOut":
        return HeldOut(self.rows.where(mask), self.logits[mask], self.fold[mask], self.heads)


def cross_validate(training: FeatureTable, test: FeatureTable, folds: Sequence[Fold], fit: Fit) -> HeldOut:
    """Test rows that are in no fold are dropped. The others keep their order."""
    heads = list(fit(training, [~fold.mask(training) for fold in folds]))
    places = [np.flatnonzero(fold.mask(test)) for fold in folds]
    logits = np.concatenate([head.logits(test.features[own]) for head, own in zip(heads, places, strict=True)])
    fold = np.repeat(np.arange(len(folds)), [len(own) for own in places])
    order = np.argsort(np.concatenate(places), kind="stable")
    return HeldOut(test.take(np.concatenate(places)[order]), logits[order], fold[order], heads)
