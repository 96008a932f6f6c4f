"""A model's tests, on speakers and corpora that its head never saw."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ser_core.pipeline.classifier import Classifier, Weights, calibrated
from ser_core.train import scores
from ser_core.train.calibration import fit_calibration, fit_threshold
from ser_core.train.dataset import Dataset
from ser_core.train.feature_table import FeatureTable
from ser_core.train.folds import Fold, HeldOut, cross_validate
from ser_core.train.heads import fit_each
from ser_core.train.scores import Answers, Measure
from ser_core.train.views import Probe

TITLES = {
    Probe.WHOLE: "Whole utterance",
    Probe.TOP_4: "Top 4 words",
    Probe.TOP_1: "Top word",
    Probe.TRANSCRIBED_WHOLE: "Whole utterance, Whisper's transcript",
    Probe.TRANSCRIBED_TOP_4: "Top 4 words, Whisper's transcript",
}
PLAIN = [Probe.WHOLE, Probe.TOP_4, Probe.TOP_1]
VOICE_DRAWS = 5


@dataclass(frozen=True)
class Calibration:
    scales: dict[str, list[float]]
    confident_from: float | None


def evaluate(dataset: Dataset, training: FeatureTable, probes: FeatureTable) -> tuple[dict[str, Any], Weights]:
    """The results, and the head trained on everything, which the test-only corpora are scored with."""
    recipe = dataset.recipe
    fit = partial(fit_each, recipe=recipe, ordinary=_ordinary(dataset, probes))
    held_out = partial(cross_validate, training, probes, fit=fit)
    unseen = {name: held_out(dataset.folds_of(name)) for name in recipe.cross_validated}
    left_out = {name: held_out([Fold((name,))]) for name in recipe.evaluation.leave_out}
    never_trained_on = held_out([Fold(dataset.test_only)])
    calibration = _calibration(dataset, list(left_out.values()), list(unseen.values()))

    tests = {}
    for name, own in unseen.items():
        tests[f"{_title(dataset, name)}: accuracy"] = _test(dataset, own, scores.accuracy, calibration)
    for name, own in left_out.items():
        tests[f"{name} left out: mean recall"] = _test(dataset, own, scores.mean_recall, calibration, left_out=True)
    for name in dataset.test_only:
        own = never_trained_on.where(never_trained_on.rows.column("corpus") == name)
        tests[f"{name}, never trained on: accuracy"] = _test(dataset, own, scores.accuracy, calibration)
    [final] = never_trained_on.heads
    assert isinstance(final, Classifier)
    chosen = {"calibration": calibration.scales, "confident_from": calibration.confident_from}
    return {"notes": dataset.notes, **chosen, "tests": tests}, final.weights


def _title(dataset: Dataset, name: str) -> str:
    count = len(dataset.folds_of(name))
    if dataset.recipe.evaluation.folds == "official":
        return f"The official test set of {name}"
    return f"Unseen speakers of {name}, {count} {'fold' if count == 1 else 'folds'}"


def _ordinary(dataset: Dataset, probes: FeatureTable) -> FeatureTable:
    """The neutral whole utterances of the test-only corpora's development speakers."""
    is_neutral = (probes.view == Probe.WHOLE) & (probes.column("emotion") == "neutral")
    return probes.where(is_neutral & Fold(dataset.test_only).mask(probes) & dataset.is_development(probes.clips))


def _calibration(dataset: Dataset, left_out: list[HeldOut], unseen: list[HeldOut]) -> Calibration:
    """Fitted on the development speakers of the corpora left out, or else on the cross-validation.

    Only the corpora left out report on it, so nothing is measured on rows that it was fitted on.
    """

    def development(parts: list[HeldOut]) -> list[HeldOut]:
        halves = (part.where(dataset.is_development(part.rows.clips)) for part in parts)
        return [half for half in halves if len(half.rows)]

    parts = development(left_out) or development(unseen) or unseen
    parts = [part.where(np.isin(part.rows.view, PLAIN)) for part in parts]
    rows, logits = FeatureTable.joined([part.rows for part in parts]), np.concatenate([part.logits for part in parts])
    weights = np.concatenate([np.full(len(part.rows), 1 / len(part.rows)) for part in parts])  # each corpus the same
    labels, accuracy = rows.labels(dataset.recipe.labels), dataset.recipe.head.confident_accuracy
    scales = fit_calibration(logits, rows.seconds, labels, weights)
    probabilities = calibrated(logits, rows.seconds, scales)
    return Calibration(scales, fit_threshold(probabilities, labels, weights, accuracy) if accuracy else None)


def _test(
    dataset: Dataset, held_out: HeldOut, measure: Measure, calibration: Calibration, left_out: bool = False
) -> dict[str, Any]:
    probabilities = calibrated(held_out.logits, held_out.rows.seconds, calibration.scales)
    answers = replace(Answers.of(held_out, dataset), probabilities=probabilities)
    by_view = {view: answers[held_out.rows.view == view] for view in Probe}
    whole = by_view[Probe.WHOLE]
    measured = [(title, measure, by_view[view]) for view, title in TITLES.items()]
    measured += [(f"Whole utterance, {sex} speakers", measure, whole[whole.sex == sex]) for sex in ("female", "male")]
    if measure is scores.accuracy and len(set(whole.truth)) > 1:
        measured.append(("Whole utterance, mean recall", scores.mean_recall, whole))
    measured += [
        ("Change with a room, noise at 10 dB and a codec", scores.recall_change, by_view[Probe.DEGRADED]),
        ("Same label at 20 dB quieter", scores.same_label, by_view[Probe.QUIET]),
    ]
    if left_out and (threshold := calibration.confident_from):
        is_confident = whole.probabilities.max(axis=1) >= threshold
        measured += [
            ("Confident", scores.share_from(threshold), whole),
            ("Right when confident", scores.accuracy, whole[is_confident]),
            ("Right when unsure", scores.accuracy, whole[~is_confident]),
            ("One of the two named is right when unsure", scores.top_two_accuracy, whole[~is_confident]),
        ]
    if left_out:
        measured.append(("Recall of the weakest emotion", scores.weakest_recall, whole))
        measured.append(("Share of the commonest answer, classes balanced", scores.commonest_answer, whole))
        measured += [
            (f"Calibration error, {TITLES[view].lower()}", scores.calibration_error, by_view[view]) for view in PLAIN
        ]
        adapted = _with_voices(held_out.where(held_out.rows.view == Probe.WHOLE), whole)
        measured.append(("Change when calibrated to the voice", scores.recall_change, adapted))
    figures = {title: scores.figure(measure, part) for title, measure, part in measured}
    final = whole[~whole.development]
    return {
        "clips": len(final),
        "figures": {title: figure for title, figure in figures.items() if figure},
        "confusions": scores.confusions(final, dataset.recipe.labels) if len(final) else {},
    }


def _with_voices(held_out: HeldOut, answers: Answers) -> Answers:
    """Each speaker's other clips, after calibrating with one of their neutral ones, for several draws of it."""
    [head], features = held_out.heads, held_out.rows.features
    assert isinstance(head, Classifier)
    rng, tested, logits = np.random.default_rng(0), [np.zeros(0, np.int64)], [held_out.logits[:0]]
    is_neutral = held_out.rows.column("emotion") == "neutral"
    for speaker in np.unique(answers.speaker) if head.can_calibrate else []:
        own = np.flatnonzero(answers.speaker == speaker)
        for sample in rng.permutation(own[is_neutral[own]])[:VOICE_DRAWS]:
            tested.append(own[own != sample])
            logits.append(head.logits(features[tested[-1]] - head.voice_offset(features[sample])))
    return replace(answers[np.concatenate(tested)], probabilities=np.concatenate(logits))
