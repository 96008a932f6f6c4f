"""Several systems on one corpus: on its official split, where it has one, and on unseen speakers."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ser_core.reports.documents import Table
from ser_core.reports.experiment import Report
from ser_core.reports.scores import SPREAD
from ser_core.train import scores
from ser_core.train.dataset import Dataset
from ser_core.train.dataset_features import DatasetFeatures
from ser_core.train.folds import cross_validate
from ser_core.train.heads import fit_each
from ser_core.train.recipe import Recipe
from ser_core.train.scores import Answers


def run(recipe: Recipe, data: Path) -> Report:
    systems = {
        name: Dataset.read(recipe.changed({"systems": {}, **changes}, f"The system {name!r}"), data)
        for name, changes in (recipe.systems or {recipe.head.kind: {}}).items()
    }
    rows = []
    for name, dataset in systems.items():
        splits = {"unseen speakers": dataset} if dataset.recipe.evaluation.folds != "official" else {}
        if {"train", "test"} <= {clip.part for clip in dataset.clips[dataset.recipe.cross_validated[0]]}:
            splits["official"] = dataset.changed({"evaluation": {"folds": "official"}})
        rows += [{"system": name, "split": split, **_test(own)} for split, own in splits.items()]
    first = next(iter(systems.values()))
    halves = {"development": "Accuracy, development half"} if any("development" in row for row in rows) else {}
    parts = [side_by_side(rows)]
    for split in dict.fromkeys(row["split"] for row in rows):
        own_rows = [row for row in rows if row["split"] == split]
        parts.append(table(f"Split: {split}", own_rows, {"system": "", "folds": "Folds", **halves}))
    return Report(rows, [SPREAD, *first.notes], parts)


def _test(dataset: Dataset) -> dict[str, Any]:
    training = DatasetFeatures.extract(dataset).training
    fit = partial(fit_each, recipe=dataset.recipe)
    answers = Answers.of(cross_validate(training, training.where(training.view == 0), dataset.folds, fit), dataset)
    return {"folds": len(dataset.folds), **figures(answers, dataset.recipe.labels)}


def figures(answers: Answers, labels: list[str]) -> dict[str, Any]:
    """Of the final speakers alone, where some of those tested are development speakers."""
    development = {}
    if 0 < answers.development.mean() < 1:
        development["development"] = 100 * scores.accuracy(answers[answers.development])
        answers = answers[~answers.development]
    spread = 100 * scores.spread(scores.accuracy, answers)
    return {"clips": len(answers), "accuracy_se": spread, **scores.summary(answers, labels), **development}


def side_by_side(rows: Sequence[dict[str, Any]]) -> Table:
    splits = sorted({row["split"] for row in rows})
    cells = {(row["system"], row["split"]): _headline(row) for row in rows}
    lines = [
        [system, *(cell for split in splits for cell in cells.get((system, split), [""] * 3))]
        for system in dict.fromkeys(row["system"] for row in rows)
    ]
    header = [f"{split.capitalize()}: {name}" for split in splits for name in ("accuracy", "mean recall", "F1")]
    return Table("All systems", [["", *header], *lines])


def table(title: str, rows: Sequence[dict[str, Any]], leading: dict[str, str]) -> Table:
    """`leading` names the columns that come before the scores."""
    recalls = list(dict.fromkeys(name for row in rows for name in row if name.startswith("recall_")))
    header = [
        *leading.values(),
        "Clips",
        "Accuracy",
        "Mean recall",
        "F1",
        *(name.partition("_")[2] for name in recalls),
    ]

    def cells(row: dict[str, Any], names: Sequence[str]) -> list[object]:
        return [f"{row[name]:.1f}" if isinstance(row.get(name), float) else row.get(name, "") for name in names]

    lines = [[*cells(row, [*leading, "clips"]), *_headline(row), *cells(row, recalls)] for row in rows]
    return Table(f"{title}. The last columns are each emotion's recall", [header, *lines])


def _headline(row: dict[str, Any]) -> list[str]:
    return [f"{row['accuracy']:.1f} ± {row['accuracy_se']:.1f}", f"{row['mean_recall']:.1f}", f"{row['f1']:.1f}"]
