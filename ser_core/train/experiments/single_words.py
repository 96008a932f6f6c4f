"""What sets a word apart from the others in its clip: its evidence for the emotion, and its prosody."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from ser_core.corpora import Clip
from ser_core.pipeline.features import FeatureSet
from ser_core.pipeline.prosody import LOUDNESS_EXPONENT
from ser_core.reports.documents import Table
from ser_core.reports.scores import interval
from ser_core.train.dataset import Dataset
from ser_core.train.experiments import fitting
from ser_core.train.extraction import features_of, measured_prosody, timed_words
from ser_core.train.recipe import Selection
from ser_core.train.views import View
from ser_core.types import Word

RESAMPLES = 2000
GROUPS = ("speaker", "sentence")
OUTCOMES = {
    "evidence": "Probability of the true emotion, points",
    "evidence_new_sentences": "The same for new sentences",
    "milliseconds": "Duration, ms",
    "pitch": "Pitch, semitones",
    "f0_range": "Pitch range, semitones",
    "decibels": "Loudness, dB",
    "pitch_change": "Change of pitch with emotion, semitones",
    "decibels_change": "Change of loudness with emotion, dB",
}


def effects(dataset: Dataset, study: Selection, features: FeatureSet) -> list[dict[str, Any]]:
    """Each outcome by the first metric alone, and by that together with duration and position."""
    metric, rows = str(study.metrics[0]), list[dict[str, Any]]()
    for words in (_evidence(dataset, study, features), _prosody(dataset)):
        for outcome in [name for name in OUTCOMES if name in words]:
            others = ["position"] if outcome == "milliseconds" else ["duration", "position"]
            for model, terms in (("alone", [metric]), ("together", [metric, *others])):
                rows += [{"outcome": outcome, "model": model, **slope} for slope in slopes(words, outcome, terms)]
    return rows


def slopes(words: pd.DataFrame, outcome: str, terms: list[str]) -> Iterator[dict[str, Any]]:
    """Least squares within clips, for one standard deviation of each term, with intervals from resampled groups."""
    words = words.dropna(subset=[outcome, *terms])
    if words.empty:
        return
    columns = words[[outcome, *terms]].astype(float)
    centred = (columns - columns.groupby(words["clip"]).transform("mean")).to_numpy()
    centred = centred / np.array([1, *centred[:, 1:].std(axis=0).clip(min=1e-9)])
    products = centred[:, 1:, None] * centred[:, None, :]  # their sums are the normal equations

    def solve(sums: Any) -> Any:
        return (np.linalg.pinv(sums[..., 1:]) @ sums[..., :1])[..., 0]

    figures, rng = {"slope": solve(products.sum(axis=0))}, np.random.default_rng(0)
    for group in GROUPS:
        sums = np.stack([products[rows].sum(axis=0) for rows in words.groupby(group).indices.values()])
        draws = rng.multinomial(len(sums), np.full(len(sums), 1 / len(sums)), RESAMPLES)
        ends = np.percentile(solve(np.tensordot(draws, sums, 1)), [2.5, 97.5], axis=0)
        figures |= {f"{group}_low": ends[0], f"{group}_high": ends[1]}
    for place, term in enumerate(terms):
        yield {"term": term, "words": len(words), **{name: float(own[place]) for name, own in figures.items()}}


def table(rows: Sequence[Mapping[str, Any]]) -> Table:
    lines = [["", "Term", "Fitted", "Over speakers", "Over sentences"]]
    for row in rows:
        intervals = [interval(row["slope"], row[f"{group}_low"], row[f"{group}_high"], 2) for group in GROUPS]
        lines.append([OUTCOMES[row["outcome"]], row["term"], row["model"], *intervals])
    return Table("Single words: the change for one standard deviation within a clip, with 95% intervals", lines)


def _evidence(dataset: Dataset, study: Selection, features: FeatureSet) -> pd.DataFrame:
    """From one head that is trained on every word alone."""
    timed = timed_words(
        dataset.clips[dataset.recipe.cross_validated[0]], dataset.recipe.language_models, "Single words"
    )
    rows = features_of(timed, lambda _, words: [View((word.span,)) for word in words], [features], "Single words")
    words = _frame(timed)[fitting.tested(dataset, rows)]
    outcomes = {"evidence": fitting.for_new_speakers(dataset, rows)}
    if study.sentence_folds:
        outcomes["evidence_new_sentences"] = fitting.for_new_sentences(dataset, rows, study.sentence_folds)
    for name, answers in outcomes.items():
        words[name] = 100 * softmax(answers.probabilities, axis=1)[np.arange(len(answers)), answers.truth]
    return words


def _prosody(dataset: Dataset) -> pd.DataFrame:
    """Of the corpus unthinned, since each word is compared with the same speaker's neutral reading of it."""
    recipe = dataset.recipe
    unthinned = recipe.changed({"corpora": [corpus.model_dump() | {"every": 1} for corpus in recipe.corpora]})
    clips = Dataset.read(unthinned, dataset.data).clips[recipe.cross_validated[0]]
    timed = timed_words(clips, recipe.language_models, "Prosody: timing the words")
    measured = pd.DataFrame([own for clip in measured_prosody(timed, "Prosody").values() for own in clip], dtype=float)
    words = _frame(timed).assign(
        pitch=12 * np.log2(measured["f0_mean"]),
        f0_range=measured["f0_range"],
        decibels=20 / LOUDNESS_EXPONENT * np.log10(measured["loudness"].clip(lower=1e-4)),
    )
    words["milliseconds"] = 1000 * np.exp(words["duration"])
    is_neutral, same_word = words["emotion"] == "neutral", [words[name] for name in (*GROUPS, "position")]
    for name in ("pitch", "decibels"):
        usual = words[name].where(is_neutral).groupby(same_word).transform("mean")
        words[f"{name}_change"] = (words[name] - usual).abs().mask(is_neutral)
    return words


def _frame(timed: Mapping[Clip, list[Word]]) -> pd.DataFrame:
    """A row for each word. Duration and rank are logarithms, and position runs from 0 to 1."""
    return pd.DataFrame(
        {
            "clip": number,
            "speaker": clip.voice,
            "sentence": " ".join(own.text.lower() for own in words),
            "emotion": clip.emotion,
            "surprisal": word.surprisal,
            "unigram": word.unigram,
            "rank": word.rank and np.log(word.rank),
            "duration": np.log(word.span.duration),
            "position": place / max(1, len(words) - 1),
        }
        for number, (clip, words) in enumerate(timed.items())
        for place, word in enumerate(words)
    )
