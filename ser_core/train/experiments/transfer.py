"""Train on each corpus and test on every other, over the classes that the two share."""

from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ser_core.reports.documents import Table
from ser_core.reports.experiment import Report
from ser_core.reports.scores import SPREAD
from ser_core.train.dataset import Dataset
from ser_core.train.dataset_features import DatasetFeatures
from ser_core.train.experiments.comparison import figures, table
from ser_core.train.folds import Fold, cross_validate
from ser_core.train.heads import fit_each
from ser_core.train.recipe import Recipe
from ser_core.train.scores import Answers


def run(recipe: Recipe, data: Path) -> Report:
    dataset = Dataset.read(recipe, data)
    corpora = DatasetFeatures.extract(dataset).training.by_corpus()
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    for source, target in tqdm(list(permutations(corpora, 2)), desc="Transfer", unit="pair"):
        training, test = corpora[source], corpora[target]
        both = set(training.column("emotion")) & set(test.column("emotion"))
        shared = [label for label in dataset.recipe.labels if label in both]
        if len(shared) < 2:
            continue
        training = training.where(np.isin(training.column("emotion"), shared))
        test = test.where(np.isin(test.column("emotion"), shared) & (test.view == 0))
        pair = dataset.changed({"labels": shared})
        held_out = cross_validate(training, test, [Fold((target,))], partial(fit_each, recipe=pair.recipe))
        scores = figures(Answers.of(held_out, pair), shared)
        rows[source, target] = {"train": source, "test": target, "classes": len(shared), **scores}

    def cell(row: dict[str, Any] | None) -> str:
        return f"{row['mean_recall']:.1f} ({100 / row['classes']:.0f})" if row else ""

    lines = [[source, *(cell(rows.get((source, target))) for target in corpora)] for source in corpora]
    parts = [
        Table("Mean recall, with chance in brackets", [["train \\ test", *corpora], *lines]),
        table("Each pair", list(rows.values()), {"train": "Train", "test": "Test", "classes": "Classes"}),
    ]
    return Report(list(rows.values()), [SPREAD, *dataset.notes], parts)
