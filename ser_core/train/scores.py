"""Figures from predictions, each with its spread over speakers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray
from scipy.stats import t as student
from scipy.stats import ttest_rel
from sklearn.metrics import confusion_matrix, f1_score

from ser_core.train.dataset import Dataset
from ser_core.train.folds import HeldOut
from ser_core.types import Floats, Indices, Mask

RESAMPLES = 300
CONFIDENCE_BINS = 10


@dataclass(frozen=True)
class Answers:
    """A model's answers on clips that it never saw, one row for each."""

    probabilities: Floats  # or logits, for the measures that need only the label
    truth: Indices
    usual_label: Indices  # the one given to the same clip whole and as it was recorded, for comparison
    speaker: NDArray[np.str_]
    sex: NDArray[np.str_]
    development: Mask
    fold: Indices

    @classmethod
    def of(cls, held_out: HeldOut, dataset: Dataset) -> "Answers":
        rows, labels = held_out.rows, held_out.logits.argmax(axis=1)
        usual = {clip.path: label for clip, label, view in zip(rows.clips, labels, rows.view, strict=True) if view == 0}
        return cls(
            held_out.logits,
            rows.labels(dataset.recipe.labels),
            np.array([usual.get(clip.path, -1) for clip in rows.clips]),
            rows.column("voice"),
            rows.column("sex"),
            dataset.is_development(rows.clips),
            held_out.fold,
        )

    @classmethod
    def joined(cls, parts: Sequence["Answers"]) -> "Answers":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.truth)

    def __getitem__(self, rows: Mask | Indices) -> "Answers":
        return Answers(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def label(self) -> Indices:
        return np.asarray(self.probabilities.argmax(axis=1))

    @property
    def right(self) -> Mask:
        return np.asarray(self.label == self.truth)


type Measure = Callable[[Answers], float]


def by_class(truth: Indices, hits: Mask) -> dict[int, float]:
    """The share of hits in each class that occurs."""
    return {int(label): float(hits[truth == label].mean()) for label in np.unique(truth)}


def balanced_share(answers: Answers, hits: Mask) -> float:
    """The share of hits if every class were as common as the others."""
    return float(np.mean(list(by_class(answers.truth, hits).values())))


def accuracy(answers: Answers) -> float:
    return float(answers.right.mean())


def mean_recall(answers: Answers) -> float:
    return balanced_share(answers, answers.right)


def weakest_recall(answers: Answers) -> float:
    return min(by_class(answers.truth, answers.right).values())


def top_two_accuracy(answers: Answers) -> float:
    return float((answers.probabilities.argsort(axis=1)[:, -2:] == answers.truth[:, None]).any(axis=1).mean())


def share_from(probability: float) -> Measure:
    """The share of answers that are at least so probable."""
    return lambda answers: float(np.mean(answers.probabilities.max(axis=1) >= probability))


def macro_f1(answers: Answers) -> float:
    present = np.unique(answers.truth)
    return float(f1_score(answers.truth, answers.label, labels=present, average="macro", zero_division=0))


def recall_change(answers: Answers) -> float:
    return mean_recall(answers) - balanced_share(answers, answers.usual_label == answers.truth)


def same_label(answers: Answers) -> float:
    return float(np.mean(answers.label == answers.usual_label))


def commonest_answer(answers: Answers) -> float:
    given = answers.label
    return max(balanced_share(answers, given == label) for label in np.unique(given))


def calibration_error(answers: Answers) -> float:
    """Expected calibration error over equal bins of confidence."""
    confidence = answers.probabilities.max(axis=1)
    bins = np.minimum(confidence * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - answers.right)).sum() / len(confidence))


def spread(measure: Measure, answers: Answers) -> float:
    """The standard error when as many speakers again are drawn with replacement."""
    rng, values = np.random.default_rng(0), []
    names, owners = np.unique(answers.speaker, return_inverse=True)
    for _ in range(RESAMPLES):
        drawn = np.bincount(rng.integers(len(names), size=len(names)), minlength=len(names))
        values.append(measure(answers[np.repeat(np.arange(len(owners)), drawn[owners])]))
    return float(np.std(values))


def confidence_interval(measure: Measure, answers: Answers) -> tuple[float, float, float]:
    """In percent, with the ends of its 95% interval. Few speakers widen it, as in a t-test."""
    speakers, value = len(np.unique(answers.speaker)), measure(answers)
    if speakers < 2:
        return 100 * value, 0, 100
    reach = float(student.ppf(0.975, speakers - 1)) * spread(measure, answers) * (speakers / (speakers - 1)) ** 0.5
    return 100 * value, 100 * max(0, value - reach), 100 * min(1, value + reach)


def difference(answers: Answers, rival: Answers) -> tuple[float, float, float]:
    """In points of accuracy, with the ends of its 95% interval, paired by speaker."""
    speakers = np.intersect1d(answers.speaker, rival.speaker)
    ours, theirs = (
        100 * np.array([accuracy(side[side.speaker == speaker]) for speaker in speakers]) for side in (answers, rival)
    )
    differences = ours - theirs
    low, high = ttest_rel(ours, theirs).confidence_interval() if np.ptp(differences) else differences[[0, 0]]
    return float(differences.mean()), float(low), float(high)


def figure(measure: Measure, answers: Answers) -> dict[str, float]:
    """In percent. Where anything was chosen on development speakers, they are never pooled with the final ones."""
    development, final = answers[answers.development], answers[~answers.development]
    if not len(final):
        return {}
    if len(development):
        parts = {"final": measure(final), "final_spread": spread(measure, final), "development": measure(development)}
    else:
        parts = {"all": measure(final), "spread": spread(measure, final)}
    return {name: round(100 * value, 1) for name, value in parts.items()}


def summary(answers: Answers, labels: list[str]) -> dict[str, float]:
    """Accuracy, mean recall, macro F1 and the recall of each label, in percent, over the labels that occur."""
    figures = {"accuracy": accuracy(answers), "mean_recall": mean_recall(answers), "f1": macro_f1(answers)}
    figures |= {f"recall_{labels[label]}": value for label, value in by_class(answers.truth, answers.right).items()}
    return {name: 100 * value for name, value in figures.items()}


def confusions(answers: Answers, labels: list[str]) -> dict[str, list[int]]:
    """For each true label, how often each label was given."""
    counts = confusion_matrix(answers.truth, answers.label, labels=range(len(labels)))
    return {label: row.tolist() for label, row in zip(labels, counts, strict=True)}
