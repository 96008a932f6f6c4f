"""A selection study's answers, from heads that never heard the speaker, or neither the speaker nor the sentence."""

import hashlib
import io
from dataclasses import astuple
from functools import partial

import numpy as np
from sklearn.model_selection import KFold

from ser_core.errors import InputError
from ser_core.inference import hardware
from ser_core.train.cache import Cache
from ser_core.train.dataset import Dataset
from ser_core.train.feature_table import FeatureTable
from ser_core.train.folds import cross_validate
from ser_core.train.heads import fit_each, paper
from ser_core.train.scores import Answers
from ser_core.types import Mask


def tested(dataset: Dataset, rows: FeatureTable) -> Mask:
    """The rows that get an answer. The answers come in their order."""
    return np.asarray(np.any([fold.mask(rows) for fold in dataset.folds], axis=0))


def for_new_speakers(dataset: Dataset, rows: FeatureTable) -> Answers:
    return _answers(dataset, rows, None)


def for_new_sentences(dataset: Dataset, rows: FeatureTable, folds: int) -> Answers:
    """A head for fixed words can learn their sounds, which here is of no use to it."""
    sentences = np.unique([clip.text for clip in dataset.clips[dataset.recipe.cross_validated[0]]])
    if len(sentences) < folds or "" in sentences:
        raise InputError(f"selection.sentence_folds needs the text of every clip, and at least {folds} sentences.")
    splits = KFold(folds, shuffle=True, random_state=dataset.recipe.seed).split(sentences)
    masks = [mask for _, new in splits if (mask := np.isin(rows.column("text"), sentences[new])).any()]
    answers = Answers.joined([_answers(dataset, rows, is_new) for is_new in masks])
    return answers[np.argsort(np.concatenate([np.flatnonzero(is_new & tested(dataset, rows)) for is_new in masks]))]


def _answers(dataset: Dataset, rows: FeatureTable, is_new: Mask | None) -> Answers:
    """They are cached by content, so conditions that select the same words share them too."""
    training, test = (rows, rows) if is_new is None else (rows.where(~is_new), rows.where(is_new))
    recipe, folds = dataset.recipe, [fold for fold in dataset.folds if fold.mask(test).any()]
    fit = partial(paper.fit_validated if recipe.head.kind == "paper" else fit_each, recipe=recipe)

    def compute() -> bytes:
        file = io.BytesIO()
        np.savez(file, *astuple(Answers.of(cross_validate(training, test, folds, fit), dataset)))
        return file.getvalue()

    columns = rows.features, rows.labels(recipe.labels), rows.column("voice"), rows.column("part")
    content = hashlib.sha256(b"".join(column.tobytes() for column in columns))
    content.update(b"" if is_new is None else is_new.tobytes())
    settings = folds, recipe.head, recipe.labels, recipe.seed, hardware.trains_in_bfloat16(), paper.BATCH_WEIGHTS
    return Answers(*np.load(io.BytesIO(Cache().get(compute, "answers", content.hexdigest(), *settings))).values())
