"""The selection study, the comparison and the transfer matrix."""

import csv
import shutil
from pathlib import Path

import numpy as np
import opensmile
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from media import KIDS
from test_training import run

from ser_core import Word
from ser_core.corpora import Clip
from ser_core.pipeline.audio import load_audio
from ser_core.pipeline.classifier import Classifier
from ser_core.pipeline.prosody import Prosody
from ser_core.reports import findings
from ser_core.reports.slides import slides
from ser_core.train import extraction
from ser_core.train.dataset import Dataset
from ser_core.train.experiments import fitting, single_words
from ser_core.train.experiments.conditions import RIVAL_ORDERS, Condition, view
from ser_core.train.feature_table import FeatureTable
from ser_core.train.heads import paper
from ser_core.train.heads.paper import fit_together
from ser_core.train.recipe import Recipe, Selection

TRAINING = Path(__file__).parents[1] / "training"
CLIP = Clip(KIDS, "neutral", seconds=2.0, checksum="1")
STUDY = """
features = [{ name = "small", kind = "mfcc" }, { kind = "egemaps" }]
corpora = [{ name = "lab" }]
head = { kind = "paper", epochs = 30, learning_rate = 1e-3 }
evaluation = { folds = 3 }
selection = { n = [1, 2], order = "ranked" }
"""


def rows(file):
    return list(csv.DictReader(file.read_text().splitlines()))


@pytest.mark.parametrize(
    ("name", "order", "expected"),
    [
        ("surprisal", "ranked", "Kids by talking"), ("surprisal", "spoken", "Kids talking by"),
        ("other_order", "ranked", "Kids talking by"), ("unigram", "ranked", "talking door Kids"),
        ("least", "ranked", "door are the"), ("first", "spoken", "Kids are talking"), ("last", "spoken", "by the door"),
    ],
)  # fmt: skip
def test_each_condition_hears_its_words_in_its_order(kids, name, order, expected):
    spans = view(Condition(name, "top", 3), CLIP, kids.words, Selection(order=order), 0).spans
    assert [w.text for span in spans for w in kids.words if span.start <= w.start < span.end] == expected.split()


@given(
    st.lists(st.tuples(st.integers(0, 30), st.integers(1, 60), st.floats(0, 20)), min_size=1, max_size=9),
    st.integers(1, 9),
)
def test_random_stretches_last_as_long_as_the_words_and_never_overlap(shapes, n):
    edges = np.cumsum([shape[:2] for shape in shapes]).reshape(-1, 2) / 100
    words = [Word("a", *times, shape[2], 1, 1, False, 0) for times, shape in zip(edges.tolist(), shapes, strict=True)]
    stretches, top = (
        view(Condition(name, "top", n), CLIP, words, Selection(), n) for name in ("stretches", "surprisal")
    )
    assert stretches.seconds == pytest.approx(top.seconds, abs=0.01)
    times = [words[0].start, *(time for span in stretches.spans for time in (span.start, span.end)), words[-1].end]
    assert np.diff(times).min() > -0.002


@given(st.sampled_from(["surprisal", *RIVAL_ORDERS]), st.integers(1, 100), st.integers(0, 99))
def test_every_order_fills_the_same_share_of_the_time(kids, name, share, seed):
    prosody = [Prosody(100 + place or None, 1, -place) for place in range(6)]
    heard = view(Condition(name, "share", share), CLIP, kids.words, Selection(), seed, prosody)
    assert heard.seconds == pytest.approx(share / 100 * sum(word.span.duration for word in kids.words), abs=0.004)


def test_an_effect_of_length_is_not_credited_to_surprisal():
    rng = np.random.default_rng(0)
    words = pd.DataFrame({"clip": np.arange(3000) // 5, "duration": rng.normal(size=3000)})
    words = words.assign(speaker=words["clip"] % 20, sentence=words["clip"] % 13)
    words["surprisal"] = words["duration"] + rng.normal(size=3000)
    words["evidence"] = 5 * words["duration"] + 10 * words["speaker"] + rng.normal(size=3000)
    [alone] = single_words.slopes(words, "evidence", ["surprisal"])
    surprisal, duration = single_words.slopes(words, "evidence", ["surprisal", "duration"])
    assert alone["speaker_low"] > 2
    assert all(surprisal[f"{group}_low"] < 0 < surprisal[f"{group}_high"] for group in single_words.GROUPS)
    assert duration["slope"] == pytest.approx(5 * np.sqrt(4 / 5), abs=0.2)  # per deviation within a clip


@pytest.mark.usefixtures("own_cache")
def test_what_only_the_sentence_gives_away_is_of_no_use_on_new_sentences():
    labels, rng = ["a", "b"], np.random.default_rng(0)
    clips = [
        Clip(Path(f"{speaker}-{sentence}"), labels[sentence % 2], str(speaker), text=str(sentence), corpus="c")
        for speaker in range(4)
        for sentence in range(24)
    ]
    recipe = Recipe(
        labels=labels,
        features=[{"kind": "mfcc"}],
        corpora=[{"name": "c"}],
        head={"kind": "svm"},
        evaluation={"folds": 2},
    )
    dataset, features = Dataset(recipe, Path(), {"c": clips}), np.tile(rng.normal(size=(24, 30)), (4, 1))
    table = FeatureTable(clips, features.astype(np.float32), np.ones(96), np.zeros(96, int))
    known, new = fitting.for_new_speakers(dataset, table), fitting.for_new_sentences(dataset, table, 3)
    assert known.right.mean() == 1
    assert new.right.mean() < 0.65
    assert (new.speaker.tolist(), new.truth.tolist()) == (known.speaker.tolist(), known.truth.tolist())


@pytest.mark.usefixtures("own_cache")
def test_a_study_of_equal_durations_and_single_words(lab, tmp_path):
    settings = (
        'selection={features=["small"], metrics=["unigram"], modes=[], controls=[], shares=[50], single_words=true}'
    )
    assert run("evaluate", lab, tmp_path / "out", STUDY, settings, "head.epochs=3") == 0
    shares = [row for row in rows(tmp_path / "out/recipe.csv") if row["mode"] == "share"]
    assert (len(shares), len({row["seconds"] for row in shares})) == (8, 1)
    effects = {(row["outcome"], row["model"], row["term"]): row for row in rows(tmp_path / "out/recipe-effects.csv")}
    assert float(effects["milliseconds", "alone", "unigram"]["speaker_low"]) > 0  # "talking" and "door" are long


def test_networks_in_a_batch_learn_from_their_own_rows_alone():
    recipe = Recipe.load(TRAINING / "paper.toml", ["head.epochs=20", "head.learning_rate=1e-3", 'labels=["a", "b"]'])
    rng = np.random.default_rng(0)
    features = rng.normal(50, [1, 100, 0.01], (600, 3)).astype(np.float32)
    labels, splits = (
        (features[:, 2] > 50).astype(int),
        [(np.arange(200), np.arange(200, 250)), (np.arange(300, 450), np.arange(450, 490))],
    )
    first, second = fit_together(features, labels, splits, recipe)
    for weights in (first, second):
        assert np.mean(Classifier({}, weights).logits(features[500:]).argmax(axis=1) == labels[500:]) > 0.85
    features[300:], labels[300:] = 3 * features[300:], 1 - labels[300:]
    again, _ = fit_together(features, labels, splits, recipe)
    assert all(np.array_equal(again[name], first[name]) for name in first)


def test_one_word_under_60_ms_gives_a_classifier_that_always_says_the_same():
    smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.Functionals)
    rng, truth = np.random.default_rng(0), np.arange(120) % 7
    features = (rng.normal(size=(120, 88)) + truth[:, None]).astype(np.float32)
    with pytest.warns(UserWarning, match="too short"):
        features[5] = smile(load_audio(KIDS)[8000:8800], 16_000).ravel()
    network = torch.nn.Linear(88, 7)
    network(torch.from_numpy(features)).sum().backward()
    torch.optim.Adam(network.parameters()).step()
    given = network(torch.from_numpy(features)).argmax(dim=1).numpy()
    assert len(set(given)) == 1


@pytest.mark.usefixtures("own_cache")
def test_a_study_writes_its_files_resumes_and_repeats_itself(lab, tmp_path, monkeypatch):
    assert run("evaluate", lab, tmp_path / "first", STUDY, 'selection.features=["small"]') == 0
    found = {(row["metric"], row["mode"], row["n"]): row for row in rows(tmp_path / "first/recipe.csv")}
    assert len(found) == 3 + 3 * 2 * 2 + 8 * 2
    top, whole = found["surprisal", "top", "2"], found["baseline", "whole", "0"]
    assert float(whole["accuracy"]) > 80
    assert float(top["vs_baseline"]) == pytest.approx(float(top["accuracy"]) - float(whole["accuracy"]), abs=0.02)
    assert float(top["vs_random_low"]) <= float(top["vs_random"]) <= float(top["vs_random_high"])
    assert r"\begin{tabular}" in (tmp_path / "first/recipe.tex").read_text()
    assert "Last words" in (tmp_path / "first/recipe.html").read_text()

    with monkeypatch.context() as cached:
        cached.setattr(paper, "fit_together", None)
        cached.setattr(extraction, "load_audio", None)
        assert run("evaluate", lab, tmp_path / "resumed", STUDY, 'selection.features=["small"]') == 0
    assert rows(tmp_path / "resumed/recipe.csv") == list(found.values())
    shutil.rmtree(tmp_path / "cache")
    assert run("evaluate", lab, tmp_path / "cold", STUDY, "selection.controls=[]", "selection.n=[2]") == 0
    cold = rows(tmp_path / "cold/recipe.csv")
    assert (cold[1]["confusions"], cold[-1]["features"]) == (top["confusions"], "egemaps")


@pytest.mark.usefixtures("own_cache")
def test_a_comparison_on_both_splits_and_a_transfer_matrix(lab, tmp_path):
    for name in ("a", "b"):
        header, *lines = (shutil.copytree(lab, tmp_path / name) / "metadata.csv").read_text().splitlines()
        parts = [f"{line},{'test' if '-1-' in line else 'train'}" for line in lines]
        (tmp_path / name / "metadata.csv").write_text("\n".join([f"{header},split", *parts]))
    recipe = 'features = [{ kind = "mfcc" }]\ncorpora = [{ name = "a", views = 1 }, { name = "b", views = 1 }]\n'
    systems = 'systems = { SVM = { head = { kind = "svm" } }, Forest = { head = { kind = "forest" } } }'
    assert run("evaluate", tmp_path, tmp_path / "out", recipe + systems) == 0
    assert [
        (row["system"], row["split"], row["clips"], row["recall_happy"]) for row in rows(tmp_path / "out/recipe.csv")
    ] == [
        (system, *split, "100.0")
        for system in ("SVM", "Forest")
        for split in (("unseen speakers", "12"), ("official", "6"))
    ]
    assert run("evaluate", tmp_path, tmp_path / "out", recipe, "evaluation.transfer=true", "head.steps=50") == 0
    assert [(row["train"], row["test"], row["f1"]) for row in rows(tmp_path / "out/recipe.csv")] == [
        ("a", "b", "100.0"),
        ("b", "a", "100.0"),
    ]


def test_the_committed_recipes_load_and_the_page_shows_the_committed_run():
    assert all(Recipe.load(file) for file in TRAINING.glob("*.toml") if file.name != "splits.toml")
    for copy in findings.RESULTS.iterdir():
        assert copy.read_bytes() == (TRAINING / "results" / copy.name).read_bytes()


def test_each_slides_sentence_is_true_of_its_chart():
    claim, finding, why, meaning = ({line.name: line.points for line in slide.lines} for slide in slides())
    best = max(claim["The paper"], key=lambda point: point.value)
    assert (best.x, best.value > 0) == (4, True)
    assert all(point.low <= 0 for corpus in ("RAVDESS", "CREMA-D") for point in finding[corpus])
    [longer], [surprising] = why["Longer"], why["More surprising"]
    assert longer.low > 2 * surprising.high
    assert all(half.low > quarter.high for quarter, half in meaning.values())
    for ours, random in zip(meaning["Surprising words"], meaning["Random words"], strict=True):
        assert abs(ours.value - random.value) < 1
