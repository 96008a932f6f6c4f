"""Does it matter which words the classifier hears? One head for each condition and fold, as in the paper."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ser_core.corpora import Clip
from ser_core.corpora.tables import rows as table_rows
from ser_core.errors import InputError
from ser_core.pipeline.features import FeatureSet
from ser_core.reports.documents import Figure, Table
from ser_core.reports.experiment import Report
from ser_core.reports.findings import NEW_SENTENCES, Findings
from ser_core.train import scores
from ser_core.train.dataset import Dataset
from ser_core.train.experiments import fitting, single_words
from ser_core.train.experiments.conditions import BASELINE, UTTERANCE, Condition, conditions, is_decisive, view
from ser_core.train.extraction import features_of, measured_prosody, timed_words
from ser_core.train.feature_table import FeatureTable
from ser_core.train.recipe import Selection, pinned
from ser_core.train.scores import Answers
from ser_core.train.views import View
from ser_core.types import Word

KEY = ("features", "metric", "mode", "n")
# Below these, openSMILE gives NaN, and wav2vec2 a single frame, whose sample deviation is NaN.
SHORT_MS = (60, 45)
MAX_NAMED_SPEAKERS = 60


def run(dataset: Dataset, study: Selection, recipe_folder: Path) -> Report:
    named = {settings.get("name", settings.get("kind")): settings for settings in dataset.recipe.features}
    if len(named) < len(dataset.recipe.features) or not set(study.features) <= set(named):
        raise InputError(
            f"Each block of features needs a name of its own, and selection.features may list only {list(named)}."
        )
    chosen = {name: pinned(named[name]) for name in study.features or named}
    published = list(table_rows(recipe_folder / study.published, *KEY, "accuracy")) if study.published else []
    beside = {tuple(row[column] for column in KEY): row for row in published}
    rows = [row for name, features in chosen.items() for row in _grid(dataset, study, str(name), features)]
    for row in rows:
        theirs = beside.get(tuple(str(row[column]) for column in KEY), {})
        row |= {f"paper_{name}": theirs.get(name, "") for name in ("accuracy", "f1") if published}
    report = _report(dataset, study, rows)
    if not study.single_words:
        return report
    effects = single_words.effects(dataset, study, next(iter(chosen.values())))
    return replace(report, parts=[*report.parts, single_words.table(effects)], further_rows={"effects": effects})


def _report(dataset: Dataset, study: Selection, rows: list[dict[str, Any]]) -> Report:
    folds, found = dataset.folds, Findings.each(list(rows)).values()
    tested = "; ".join(" ".join(fold.speakers) or fold.part for fold in folds)
    if sum(len(fold.speakers) for fold in folds) > MAX_NAMED_SPEAKERS:
        tested = "drawn with the recipe's seed"
    notes = [f"{len(folds)} folds. Their test speakers: {tested}.", *dataset.notes]
    if dataset.recipe.head.kind == "paper" and len(folds) > 2:
        notes.append("The next fold's speakers validate: they are not trained on, and choose the epoch.")
    notes.append(f"Words are joined in {study.order} order, those of the controls as by {study.metrics[0]}.")
    parts: list[Table | Figure] = []
    for findings in found:
        figures = [figure for figure in (findings.figure(), findings.figure("paper_")) if figure["data"]]
        parts += [*figures, *findings.tables()]
    appendix = [findings.confusions(BASELINE) for findings in found]
    return Report(rows, notes, parts, appendix, study.questions)


def _grid(dataset: Dataset, study: Selection, name: str, features: FeatureSet) -> Iterator[dict[str, Any]]:
    recipe, grid = dataset.recipe, conditions(study, name, features.has_frames)
    timed = timed_words(dataset.clips[recipe.cross_validated[0]], recipe.language_models, f"{name}: timing the words")
    prosody = measured_prosody(timed, "Prosody") if study.shares else {}

    def viewer(clip: Clip, words: list[Word]) -> list[View | None]:
        return [view(condition, clip, words, study, recipe.seed, prosody.get(clip, ())) for condition in grid]

    rows = features_of(timed, viewer, [features], name)
    tests: dict[str, dict[Condition, Answers]] = {name: {}, name + NEW_SENTENCES: {}}
    heard = {}
    for index, condition in enumerate(tqdm(grid, desc=f"{name}: fitting", unit="condition")):
        if not len(own := rows.where(rows.view == index)):
            continue
        heard[condition] = replace(own, features=own.features[:, :0].copy())
        tests[name][condition] = fitting.for_new_speakers(dataset, own)
        if study.sentence_folds and is_decisive(condition, study):
            tests[name + NEW_SENTENCES][condition] = fitting.for_new_sentences(dataset, own, study.sentence_folds)
    for title, outcomes in tests.items():
        for condition, outcome in outcomes.items():
            seconds = heard[condition].seconds
            yield {
                "features": title,
                **condition._asdict(),
                **_figures(outcome, recipe.labels),
                **_differences(dataset, study, condition, outcomes, heard),
                **{f"under_{limit}_ms": int((seconds < limit / 1000 - 1e-6).sum()) for limit in SHORT_MS},
                "seconds": float(seconds.mean()),
                "shortest_ms": round(1000 * float(seconds.min())),
                "checkpoint": features.checkpoint,
                "confusions": json.dumps(scores.confusions(outcome, recipe.labels), separators=(",", ":")),
            }


def _figures(answers: Answers, labels: list[str]) -> dict[str, float]:
    """Accuracy and F1 are means over the folds, with their standard deviation. Recall is over all clips."""
    folds = [scores.summary(answers[answers.fold == fold], labels) for fold in np.unique(answers.fold)]
    figures: dict[str, float] = {}
    for name in ("accuracy", "f1"):
        values = [fold[name] for fold in folds]
        figures |= {name: float(np.mean(values)), f"{name}_sd": float(np.std(values, ddof=min(1, len(values) - 1)))}
    return figures | {name: value for name, value in scores.summary(answers, labels).items() if name not in figures}


def _differences(
    dataset: Dataset,
    study: Selection,
    condition: Condition,
    outcomes: Mapping[Condition, Answers],
    heard: Mapping[Condition, FeatureTable],
) -> dict[str, float]:
    """From each rival, paired by speaker. At equal duration they are paired by sentence too."""
    metric, mode, n = condition
    rivals = {"baseline": BASELINE, "utterance": UTTERANCE}
    if n:
        rivals["random"] = Condition("random", "top", 1) if mode == "independent" else Condition("random", mode, n)
    if mode == "share" or (n and metric not in study.metrics):
        rivals["selected"] = Condition(study.metrics[0], mode, n)

    def by_sentence(own: Condition) -> Answers:
        return replace(outcomes[own], speaker=heard[own].column("text")[fitting.tested(dataset, heard[own])])

    intervals = {}
    for title, rival in rivals.items():
        if rival in outcomes and rival != condition:
            intervals[f"vs_{title}"] = scores.difference(outcomes[condition], outcomes[rival])
            if rival.mode == "share" and study.sentence_folds:
                intervals[f"vs_{title}_by_sentence"] = scores.difference(by_sentence(condition), by_sentence(rival))
    return {
        name + end: value
        for name, interval in intervals.items()
        for end, value in zip(("", "_low", "_high"), interval, strict=True)
    }
