"""That no score leaks, on planted features whose right scores are known."""

from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from ser_core.corpora import Clip, trained_on
from ser_core.corpora.clips import thinned
from ser_core.reports.scores import headline
from ser_core.train import evaluation, heads, scores
from ser_core.train.dataset import Dataset
from ser_core.train.feature_table import FeatureTable
from ser_core.train.folds import cross_validate
from ser_core.train.heads import fit_each, paper
from ser_core.train.recipe import Recipe

LABELS = ["neutral", "happy"]
WIDTH = 64


def planted(name, speakers, signal=0.0, emotions=None, voice=0.0, seed=0):
    """Each speaker has a voice, and happiness moves it by `signal`."""
    rng, clips, rows = np.random.default_rng([seed, *name.encode()]), [], []
    for speaker in range(speakers):
        own = voice * rng.normal(size=WIDTH)
        for take in range(12):
            label = emotions(speaker) if emotions else take % 2
            clips.append(Clip(Path(name, f"{speaker}-{take}"), LABELS[label], f"{speaker:02}", corpus=name))
            rows.append(own + rng.normal(size=WIDTH) + signal * (label - 0.5) / np.sqrt(WIDTH))
    return FeatureTable(clips, np.float32(rows), np.ones(len(clips), np.float32), np.zeros(len(clips), int))


def dataset_of(tables, test_only=(), **settings):
    clips = {table.clips[0].corpus: table.clips for table in tables}
    corpora = [{"name": name, "views": int(name not in test_only)} for name in clips]
    head = {"steps": 60, "hidden": 32, "epochs": 40, "learning_rate": 1e-2} | settings.pop("head", {})
    basics = {"labels": LABELS, "features": [{"kind": "mfcc"}], "corpora": corpora, "head": head}
    return Dataset(Recipe.checked(basics | {"evaluation": {"folds": 3}} | settings, "test"), Path(), clips)


def evaluate(tables, test_only=(), **settings):
    training = FeatureTable.joined([table for table in tables if table.clips[0].corpus not in test_only])
    dataset = dataset_of(tables, test_only, **settings)
    results, weights = evaluation.evaluate(dataset, training, FeatureTable.joined(tables))
    figures = {title.split()[0].strip(","): test["figures"] for title, test in results["tests"].items()}
    return figures, results["calibration"], weights


@pytest.mark.parametrize(
    ("kind", "fit"), [("ensemble", fit_each), ("svm", fit_each), ("paper", fit_each), ("paper", paper.fit_validated)]
)
def test_where_only_the_speaker_predicts_the_label_the_score_is_chance(kind, fit):
    table = planted("a", 60, emotions=lambda speaker: speaker % 2, voice=3)
    dataset = dataset_of([table], head={"kind": kind})
    held_out = cross_validate(table, table, dataset.folds, partial(fit, recipe=dataset.recipe))
    assert held_out.rows.clips == table.clips
    assert scores.accuracy(scores.Answers.of(held_out, dataset)) == pytest.approx(0.5, abs=0.17)
    # The control: a head does know the speakers that it was trained on. Fold 1 may have chosen its epoch.
    seen = table.where(held_out.fold == 2)
    assert np.mean(held_out.heads[0].logits(seen.features).argmax(axis=1) == seen.labels(LABELS)) > 0.75


def test_a_corpus_left_out_is_scored_by_a_head_that_never_saw_it():
    usual, reversed_ = planted("a", 6, signal=8), planted("b", 18, signal=-8)
    figures, *_ = evaluate([reversed_, usual], evaluation={"folds": 3, "leave_out": ["b"]})
    assert figures["b"]["Whole utterance"]["final"] < 15


def test_nothing_is_chosen_on_the_final_speakers():
    """Without `splits`, every other speaker is a development one. The others' features can then be anything."""
    settings = {"evaluation": {"folds": 3, "leave_out": ["b"]}, "head": {"ordinary_neutral": 0.9}}
    a, b, plain = planted("a", 6, signal=3), planted("b", 6, signal=3), planted("plain", 6, emotions=lambda _: 0)

    def scrambled(table, speakers):
        noise = np.random.default_rng(1).normal(0, 5, table.features.shape).astype(np.float32)
        return replace(table, features=table.features + noise * np.isin(table.column("speaker"), speakers)[:, None])

    def chosen(b, plain):
        return evaluate([a, b, plain], ["plain"], **settings)[1:]

    calibration, weights = chosen(b, plain)
    final, development = ["00", "02", "04"], ["01", "03", "05"]
    assert chosen(scrambled(b, final), plain)[0] == calibration
    assert chosen(scrambled(b, development), plain)[0] != calibration
    assert np.array_equal(chosen(b, scrambled(plain, final))[1]["layer1.bias"], weights["layer1.bias"])
    assert not np.array_equal(chosen(b, scrambled(plain, development))[1]["layer1.bias"], weights["layer1.bias"])


@pytest.mark.parametrize("share", [0.3, 0.9])
def test_ordinary_neutral_sets_the_share_of_ordinary_speech_that_is_called_neutral(share):
    tables = [planted("a", 6, signal=3), planted("plain", 60, emotions=lambda _: 0)]
    figure = evaluate(tables, ["plain"], head={"ordinary_neutral": share})[0]["plain"]["Whole utterance"]
    assert (figure["development"], figure["final"]) == pytest.approx((100 * share,) * 2, abs=8)


def test_the_two_halves_are_scored_apart_and_the_final_one_is_the_headline():
    agrees, disagrees = planted("new", 4, signal=12), planted("new", 4, signal=12)
    flipped = [
        replace(clip, speaker=f"x{clip.speaker}", emotion=LABELS[clip.emotion == "neutral"]) for clip in disagrees.clips
    ]
    tables = [planted("a", 6, signal=12), FeatureTable.joined([agrees, replace(disagrees, clips=flipped)])]
    figures, *_ = evaluate(tables, ["new"], splits={"development": {"new": ["00", "01", "02", "03"]}})
    assert figures["new"]["Whole utterance"] == {"development": 100, "final": 0, "final_spread": 0}
    assert (headline(figures["new"]["Whole utterance"]), headline(figures["Unseen"]["Whole utterance"])) == (
        "0 ± 0",
        "100 ± 0",
    )


def test_answers_are_as_often_right_when_confident_as_the_recipe_asks():
    tables = [planted("a", 20, signal=2), planted("b", 120, signal=2)]
    settings = {"evaluation": {"folds": 2, "leave_out": ["b"]}, "head": {"confident_accuracy": 0.9}}
    figures = evaluate(tables, **settings)[0]["b"]
    assert figures["Right when confident"]["development"] == pytest.approx(90, abs=0.5)
    assert figures["Right when confident"]["final"] == pytest.approx(90, abs=5)
    assert figures["Right when unsure"]["final"] < figures["Whole utterance"]["final"] < 87


def test_listeners_votes_take_their_share_of_the_label():
    table = planted("a", 12, signal=12)
    table = replace(table, clips=[replace(clip, votes=(("neutral", 9),)) for clip in table.clips])

    def neutral_odds(votes):
        head = {"votes": votes, "discriminant_weight": 0, "networks": 2}
        logits = heads.fit(table, dataset_of([table], head=head).recipe).logits(table.features)
        return np.diff(logits[table.labels(LABELS) == 1]).mean() - np.diff(logits[table.labels(LABELS) == 0]).mean()

    assert neutral_odds(1) == pytest.approx(0, abs=0.5)
    assert 0.5 < neutral_odds(0.5) < neutral_odds(0)


def test_speakers_that_are_held_out_are_tested_and_never_trained_on():
    table = planted("a", 6)
    dataset = dataset_of([table], corpora=[{"name": "a", "held_out": ["02"]}])
    assert {clip.speaker for clip in dataset.training_clips(dataset.recipe.corpora[0])} == {
        "00",
        "01",
        "03",
        "04",
        "05",
    }
    assert all(any(fold.holds(clip) for fold in dataset.folds) for clip in table.clips)


def test_measures():
    probabilities = np.array([[0.9, 0.1]] * 3 + [[0.6, 0.4]])
    answers = scores.Answers(probabilities, *np.array([[0, 0, 0, 1]] * 6))
    assert (scores.accuracy(answers), scores.same_label(answers)) == (0.75, 0.75)
    assert (scores.mean_recall(answers), scores.recall_change(answers)) == pytest.approx((0.5, -0.5))
    assert scores.commonest_answer(answers) == pytest.approx(1)
    assert scores.calibration_error(answers) == pytest.approx((3 * 0.1 + 0.6) / 4)
    # Two speakers, one always right and one never: a draw holds 3 of 3, 3 of 4 or 0 of 1, in the odds 1 : 2 : 1.
    assert scores.spread(scores.accuracy, answers) == pytest.approx(np.std([1, 0.75, 0.75, 0]), abs=0.04)


@pytest.mark.parametrize(
    ("layout", "folder", "speaker", "expected"),
    [
        ("ravdess", "anywhere", "03", True), ("ravdess", "ravdess", "04", False), ("table", "mine", "anna", True),
        ("table", "mine", "", None), ("table", "theirs", "", False), ("table", "theirs", "anna", None),
        ("table", "theirs", "03", False),
    ],
)  # fmt: skip
def test_whether_a_model_was_trained_on_a_speaker(layout, folder, speaker, expected):
    data = [
        {"name": "ravdess", "format": "ravdess", "speakers": ["03"]},
        {"name": "lab", "folder": "mine", "format": "table", "speakers": ["", "anna"]},
    ]
    assert trained_on({"data": data}, layout, folder, speaker) is expected


@pytest.mark.parametrize("every", [1, 2, 3, 6])
def test_thinning_keeps_each_speakers_emotions_and_every_sentence_whatever_the_files_order(every):
    cells = product("abcd", "ABCDEFGHIJKL", "uvwxyz")
    clips = [Clip(Path(speaker + text + emotion), emotion, speaker, text=text) for speaker, text, emotion in cells]
    kept = thinned(clips, every)
    counts = Counter((clip.speaker, clip.emotion) for clip in kept)
    assert list(counts.values()) == [12 // every] * 24
    assert len({clip.text for clip in kept}) == 12
    assert kept == [clip for clip in clips if clip in kept]
