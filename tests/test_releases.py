"""What users stored with an earlier release still opens and gives the same answers."""

import json

import pytest
from media import DATA, KIDS, PENGUIN

from ser_core import Analyzer
from ser_core.cli import main
from ser_core.ui.models import model_summary

RELEASE = DATA / "release-0.1.0"


@pytest.fixture(autouse=True)
def float32(monkeypatch):
    """Processors round int8 differently, which can move a word's edge, and these tiny models' answers with it."""
    monkeypatch.setenv("SER_RUNTIME", "torch")


def assert_same_answers(model, lab, tolerance):
    analyzer = Analyzer(model)
    voice, expected = analyzer.calibrate(lab / "0-0-neutral.wav"), json.loads((RELEASE / "answers.json").read_text())
    for clip in (KIDS, PENGUIN):
        analysis = analyzer.analyze(clip)
        answers = {
            "prediction": analysis.compare(n=2).prediction,
            "baseline": analysis.compare().baseline,
            "calibrated": analysis.with_voice(voice).compare().baseline,
        }
        for name, answer in answers.items():
            stored = expected[clip.name][name]
            assert (answer.label, answer.confident) == (stored["label"], stored["confident"])
            assert answer.probabilities == pytest.approx(stored["probabilities"], abs=tolerance)


def test_a_model_folder(lab):
    assert_same_answers(RELEASE / "model", lab, 0.01)
    assert "<b>100%</b> (whole utterance)" in model_summary(Analyzer(RELEASE / "model"))


@pytest.mark.usefixtures("own_cache")
def test_a_recipe(lab, tmp_path):
    assert main(["train", str(RELEASE / "recipe.toml"), "--data", str(lab), "--out", str(tmp_path / "model")]) == 0
    assert_same_answers(tmp_path / "model", lab, 0.05)
