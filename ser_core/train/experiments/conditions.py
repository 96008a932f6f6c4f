"""The conditions of a selection study: the paper's grid and its controls, each a way to cut a clip."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ser_core.corpora import Clip
from ser_core.errors import InputError
from ser_core.pipeline.prosody import Prosody
from ser_core.pipeline.selection import merge, ranking, select
from ser_core.train.recipe import Selection
from ser_core.train.views import View, clip_rng, whole
from ser_core.types import METRICS, Span, Word

WITHOUT_N = ("baseline", "utterance", "all_words")
RIVAL_ORDERS = (
    "random",
    "least",
    "first",
    "last",
    "longest",
    "loudest",
    "highest",
)  # of the metrics, at equal duration


class Condition(NamedTuple):
    metric: str  # or a control's name
    mode: str = "whole"  # or "top", "independent" or "share"
    n: int = 0  # for a share, the percent of the words' time


BASELINE, UTTERANCE = Condition("baseline"), Condition("utterance")


def conditions(study: Selection, features: str, has_frames: bool) -> list[Condition]:
    grid = [Condition(metric, mode, n) for metric in study.metrics for mode in study.modes for n in study.n]
    controls = [name for name in study.controls if has_frames or name != "pooled"]
    if features in study.without_controls:
        controls = [name for name in controls if name in WITHOUT_N]
    return [
        BASELINE,
        *(Condition(name) for name in controls if name in WITHOUT_N),
        *grid,
        *(Condition(name, "top", n) for name in controls if name not in WITHOUT_N for n in study.n),
        *(Condition(name, "share", share) for name in (*study.metrics, *RIVAL_ORDERS) for share in study.shares),
    ]


def is_decisive(condition: Condition, study: Selection) -> bool:
    """Only these are tested on new sentences too, which takes a head for each fold of actors and of sentences."""
    is_main_line = condition.mode == "top" and condition.metric in (study.metrics[0], "random")
    return is_main_line or condition.mode == "share" or condition in (BASELINE, UTTERANCE)


def view(
    condition: Condition,
    clip: Clip,
    words: Sequence[Word],
    study: Selection,
    seed: int,
    prosody: Sequence[Prosody] = (),
) -> View | None:
    """None where the clip has no n-th word."""
    name, mode, n = condition
    if name in WITHOUT_N:
        everything = merge([word.span for word in words])
        return View({"baseline": (Span(0, clip.seconds),), "utterance": whole(words), "all_words": everything}[name])

    # A control joins its words as the first metric would, so that the two differ in the choice of words alone.
    metric = name if name in METRICS else study.metrics[0]
    scores = [getattr(word, metric) for word in words]
    if None in scores:
        raise InputError(f"Its language has no {metric}. Add one to language_models, or use unigram alone.")
    rng = clip_rng(clip, seed)
    by_control: dict[str, Sequence[float]] = {
        "random": rng.random(len(words)).tolist(),
        "least": np.argsort(ranking(scores)).tolist(),
        "first": [-word.start for word in words],
        "last": [word.start for word in words],
        "longest": [round(word.span.duration, 3) for word in words],
        "loudest": [own.loudness for own in prosody],
        "highest": [own.f0_mean or -math.inf for own in prosody],
    }
    preferences = by_control.get(name, scores)
    if mode == "share":
        spans = _filling(words, ranking(preferences), n / 100)
    else:
        spans = {position: words[position].span for position in select(preferences, n, mode)}
    if name == "pooled":
        return View(merge(list(spans.values())), within=whole(words)[0])
    if name == "stretches":
        spans = _scattered(spans, whole(words)[0], rng)
    if (study.order == "ranked") != (name == "other_order"):
        return View(merge([spans[position] for position in ranking(scores) if position in spans])) if spans else None
    return View(merge(sorted(spans.values()))) if spans else None


def _filling(words: Sequence[Word], order: Sequence[int], share: float) -> dict[int, Span]:
    """Words in this order until they last a share of all the words' time. The last keeps only its middle."""
    spans, room = {}, round(share * sum(word.span.duration for word in words), 3)
    for position in order:
        word = words[position].span
        if room > 0:
            start = round(word.start + max(0, word.duration - room) / 2, 3)
            spans[position] = Span(start, round(start + min(room, word.duration), 3))
            room = round(room - word.duration, 3)
    return spans


def _scattered(spans: dict[int, Span], room: Span, rng: np.random.Generator) -> dict[int, Span]:
    """Stretches as long as these, anywhere in the room without overlapping."""
    slack = max(0.0, room.duration - sum(span.duration for span in spans.values()))
    moved, used = {}, room.start
    order = rng.permutation(list(spans)).tolist()
    for position, gaps in zip(order, np.sort(rng.uniform(0, slack, len(spans))), strict=True):
        start = used + float(gaps)
        moved[position] = Span(round(start, 3), round(start + spans[position].duration, 3))
        used += spans[position].duration
    return moved
