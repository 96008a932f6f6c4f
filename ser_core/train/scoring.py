"""`ser evaluate --model`: a finished model on a folder of labelled recordings, with nothing trained."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ser_core.analysis import Analyzer
from ser_core.corpora import Clip, ReadOptions, trained_on
from ser_core.errors import InputError
from ser_core.files import make_folder, write_whole
from ser_core.output import show, some, tell
from ser_core.pipeline.informativeness import why_unavailable
from ser_core.pipeline.languages import chosen_language
from ser_core.pipeline.selection import preferences, select
from ser_core.reports.documents import Table
from ser_core.reports.experiment import Report
from ser_core.reports.scores import interval
from ser_core.reports.word_table import answer_columns, table_content
from ser_core.train import scores
from ser_core.train.dataset import checked, labelled_clips
from ser_core.train.extraction import features_of, timed_words
from ser_core.train.scores import Answers
from ser_core.train.views import View, clip_rng, top, whole
from ser_core.types import Prediction, Word

# By their columns' names.
CONDITIONS = {"prediction": "Selected words", "baseline": "Whole utterance", "random": "Random words"}


@dataclass(frozen=True)
class ScoredClip:
    clip: Clip
    words: list[Word]  # none where no speech was found
    predictions: dict[str, Prediction]


def score_model(
    analyzer: Analyzer, data: Path, out: Path, options: ReadOptions, metric: str, n: int, language: str | None
) -> None:
    """Writes `predictions.csv`, `report.md` and `report.html`."""
    labels = analyzer.classifier.labels
    layout, clips = labelled_clips(data, replace(options, spellings=labels))
    clips = [replace(clip, language=language or clip.language) for clip in clips]
    warnings = [*_lacking(clips, labels), *_seen(analyzer, layout, data, clips)]
    for warning in warnings:
        tell(warning)
    make_folder(out)
    scored = _score(analyzer, checked(clips), metric, n)
    write_whole(out / "predictions.csv", table_content([_row(own, labels) for own in scored]))
    report = _report(scored, labels, metric, n, warnings)
    title = f"{analyzer.name} on {data.resolve().name}"
    write_whole(out / "report.md", report.markdown(title))
    write_whole(out / "report.html", report.html(title))
    show(report.markdown(title))
    tell(f"Wrote predictions.csv, report.md and report.html in {out}")


def _lacking(clips: Sequence[Clip], labels: list[str]) -> Iterator[str]:
    lacking = Counter(clip.emotion for clip in clips if clip.emotion not in labels)
    if lacking:
        named = some([f"{label} ({count} clips)" for label, count in sorted(lacking.items())], len(labels) + 5)
        message = (
            f"The model has no class for {named}. Its classes are {', '.join(labels)}. "
            f"Say which is meant, as in --map {min(lacking)}={labels[0]}."
        )
        if lacking.total() == len(clips):
            raise InputError(message)
        yield f"{message} Until then these clips are in predictions.csv, and in no score."


def _seen(analyzer: Analyzer, layout: str, data: Path, clips: Sequence[Clip]) -> Iterator[str]:
    card = analyzer.classifier.card
    if "data" not in card:
        yield "What this model was trained on is not known. If it heard these speakers, its scores are too high."
        return
    known = {
        own: trained_on(card, layout, data.resolve().name, own) for own in sorted({clip.speaker for clip in clips})
    }
    for answer, verb in ((True, "was"), (None, "may have been")):
        if speakers := [speaker or "unnamed ones" for speaker, trained in known.items() if trained is answer]:
            yield f"Warning: the model {verb} trained on speakers here, which raises its scores: {some(speakers)}."


def _score(analyzer: Analyzer, clips: list[Clip], metric: str, n: int) -> list[ScoredClip]:
    def views(clip: Clip, words: list[Word]) -> list[View]:
        at_random = clip_rng(clip, 0).random(len(words)).tolist()
        return [View(top(words, preferences(words, metric), n)), View(whole(words)), View(top(words, at_random, n))]

    # Only those that the clips name, since each is a large download.
    languages = {chosen_language(clip.language) or "en" for clip in clips}
    models = {
        code: own for code, own in analyzer.language_models.items() if code in languages and not why_unavailable(own)
    }
    timed = timed_words(clips, models, "Timing the words")
    rows = features_of(timed, views, analyzer.classifier.feature_sets, "Scoring")
    predictions: dict[Clip, dict[str, Prediction]] = {clip: {} for clip in clips}
    for clip, view, features, seconds in zip(rows.clips, rows.view, rows.features, rows.seconds, strict=True):
        predictions[clip][list(CONDITIONS)[view]] = analyzer.classifier.predict(features, float(seconds))
    scored = []
    for clip, words in timed.items():
        chosen = select(preferences(words, metric), n, "top")
        marked = [replace(word, selected=position in chosen) for position, word in enumerate(words)]
        scored.append(ScoredClip(clip, marked, predictions[clip]))
    return scored


def _row(scored: ScoredClip, labels: list[str]) -> dict[str, Any]:
    row = {
        "file": str(scored.clip.path),
        "speaker": scored.clip.speaker,
        "true_label": scored.clip.emotion,
        "words": " ".join(word.text for word in scored.words),
        "selected": " ".join(word.text for word in scored.words if word.selected),
    }
    for name in CONDITIONS:
        row |= answer_columns(name, scored.predictions.get(name), labels)
    return row | {"error": "" if scored.words else "No speech found."}


def _report(scored: list[ScoredClip], labels: list[str], metric: str, n: int, warnings: list[str]) -> Report:
    kept = [own for own in scored if own.words and own.clip.emotion in labels]
    if not kept:
        raise InputError("No speech was found in any clip that has one of the model's labels.")
    has_speakers = len({own.clip.speaker for own in kept} - {""}) > 1
    unit = "speaker" if has_speakers else "clip"
    answers = {name: _answers(kept, name, labels, has_speakers) for name in CONDITIONS}
    notes = [
        *warnings,
        f"{len(kept)} clips, each heard as one utterance. The model chooses among all its {len(labels)} classes.",
        f"The selected words are the top {n} by {metric}, and the random ones are as many, drawn once for each clip.",
        f"Figures are in percent, with 95% intervals by {unit}. A difference is a mean over {unit}s.",
    ]
    for count, what in (
        (sum(getattr(own.words[0], metric) is None for own in kept), f"have no {metric} and go by unigram surprisal"),
        (sum(len(own.words) <= n for own in kept), f"have at most {n} words, so selecting changes nothing (see --n)"),
        (sum(not own.words for own in scored), "have no speech that could be found, and are in no score"),
    ):
        if count:
            notes.append(f"{count} clips {what}.")
    if not has_speakers:
        notes.append("With fewer than two known speakers, the intervals say nothing about other voices.")
    return Report([], notes, [_scores(answers), _differences(answers), *_confusions(answers, labels)])


def _answers(scored: Sequence[ScoredClip], condition: str, labels: list[str], by_speaker: bool) -> Answers:
    probabilities = np.array([list(own.predictions[condition].probabilities.values()) for own in scored], np.float32)
    groups = np.array([own.clip.voice if by_speaker else own.clip.checksum for own in scored])
    truth, none = np.array([labels.index(own.clip.emotion) for own in scored]), np.zeros(len(scored), np.int64)
    return Answers(probabilities, truth, truth, groups, none.astype(str), none.astype(bool), none)


def _scores(answers: dict[str, Answers]) -> Table:
    lines = [["", "Accuracy", "Mean recall"]]
    for name, own in answers.items():
        figures = (scores.confidence_interval(measure, own) for measure in (scores.accuracy, scores.mean_recall))
        lines.append([CONDITIONS[name], *(f"{value:.1f} [{low:.1f}, {high:.1f}]" for value, low, high in figures)])
    return Table("Scores", lines)


def _differences(answers: dict[str, Answers]) -> Table:
    lines = [["Against", "Points of accuracy", "The selected words are"]]
    for rival in ("baseline", "random"):
        points, low, high = scores.difference(answers["prediction"], answers[rival])
        verdict = "better" if low > 0 else "worse" if high < 0 else "not clearly different"
        lines.append([CONDITIONS[rival], interval(points, low, high), verdict])
    return Table("What selecting gains", lines)


def _confusions(answers: dict[str, Answers], labels: list[str]) -> Iterator[Table]:
    for name in ("baseline", "prediction"):
        lines = [[label, *row] for label, row in scores.confusions(answers[name], labels).items() if any(row)]
        yield Table(f"Confusion matrix, {CONDITIONS[name].lower()}, in clips", [["true \\ given", *labels], *lines])
