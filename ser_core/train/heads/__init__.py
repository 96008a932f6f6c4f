"""Feature rows -> a head, of the kind that a recipe names."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.stats import norm
from tqdm import tqdm

from ser_core.errors import InputError
from ser_core.pipeline.classifier import Classifier, Weights
from ser_core.train.feature_table import FeatureTable
from ser_core.train.folds import Head
from ser_core.train.heads import classic, ensemble, paper
from ser_core.train.recipe import Recipe
from ser_core.types import Mask


def fit_each(
    table: FeatureTable, folds: Sequence[Mask], recipe: Recipe, ordinary: FeatureTable | None = None
) -> Iterator[Head]:
    for rows in tqdm(folds, desc="Fitting", unit="head", leave=False):
        yield fit(table.where(rows), recipe, ordinary)


def fit(training: FeatureTable, recipe: Recipe, ordinary: FeatureTable | None = None) -> Head:
    """`ordinary` is everyday speech that is not trained on. It only sets how readily the head says neutral."""
    if len({clip.emotion for clip in training.clips}) < 2:
        raise InputError("A training split has only one emotion. Add speakers who act out several, or use fewer folds.")
    if recipe.head.kind in classic.KINDS:
        return classic.ClassicHead(training, recipe)
    if base := recipe.base():
        weights = base.with_top(_layers(replace(training, features=base.hidden(training.features)), recipe))
    else:
        weights = _layers(training, recipe)
    if "neutral" in recipe.labels:
        weights |= _neutral(weights, training, ordinary, recipe)
    return Classifier({"voice_strength": recipe.head.voice_strength}, weights)


def _layers(training: FeatureTable, recipe: Recipe) -> Weights:
    if recipe.head.kind == "ensemble":
        return ensemble.fit(training, recipe)
    everything = [(np.arange(len(training)), np.arange(0))]
    return paper.fit_together(training.features, training.labels(recipe.labels), everything, recipe)[0]


def _neutral(weights: Weights, training: FeatureTable, ordinary: FeatureTable | None, recipe: Recipe) -> Weights:
    """The usual neutral clip, for calibrating to a voice, and the bias that calls enough ordinary speech neutral."""
    neutral_clips = training.where((training.column("emotion") == "neutral") & (training.view == 0))
    means = [rows.features.mean(axis=0) for rows in neutral_clips.by_corpus().values()]
    last = [name for name in weights if name.endswith(".bias")][-1]
    bias, neutral = weights[last].copy(), recipe.labels.index("neutral")
    if ordinary and recipe.head.ordinary_neutral:
        logits = Classifier({}, weights).logits(ordinary.features)
        shortfall = np.delete(logits, neutral, axis=1).max(axis=1) - logits[:, neutral]
        # Steadier than a quantile.
        bias[neutral] += norm.ppf(recipe.head.ordinary_neutral, shortfall.mean(), shortfall.std() + 1e-6)
    return {last: bias} | ({"neutral": np.mean(means, axis=0)} if means else {})
