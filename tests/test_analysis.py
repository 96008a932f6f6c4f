from dataclasses import replace

import numpy as np
import pytest
from media import COFFEE, KIDS, KIDS_WORDS, PENGUIN, silence, write

from ser_core import Analyzer, InputError
from ser_core.pipeline.audio import cut, load_audio

LABELS = ["neutral", "happy", "sad", "angry", "fearful", "disgusted", "surprised"]


def selected(result):
    return [word.text for word in result.words if word.selected]


def test_the_default_comparison(kids):
    result = kids.compare()
    assert (result.language, result.metric, result.n, result.mode) == ("en", "surprisal", 4, "top")
    assert [word.text for word in result.words] == KIDS_WORDS
    assert selected(result) == ["Kids", "talking", "by", "door"]
    for prediction in (result.prediction, result.baseline):
        assert list(prediction.probabilities) == LABELS
        assert sum(prediction.probabilities.values()) == pytest.approx(1)


def test_metrics_and_modes(kids):
    assert selected(kids.compare("unigram", 2)) == ["talking", "door"]
    assert selected(kids.compare("surprisal", 2, "independent")) == ["by"]
    assert selected(kids.compare("rank", 99)) == KIDS_WORDS


def test_no_nth_word(kids):
    result = kids.compare(n=7, mode="independent").to_dict()
    assert result["prediction"] is result["utterances"][0]["prediction"] is None
    assert "only 6" in result["utterances"][0]["reason"]
    assert result["baseline"] == kids.compare().baseline.to_dict()


@pytest.mark.parametrize("settings", [{"metric": "loudness"}, {"n": 0}, {"n": 1.5}, {"mode": "best"}])
def test_bad_settings(kids, settings):
    with pytest.raises(InputError, match=str(*settings.values())):
        kids.compare(**settings)


def test_the_prediction_hears_only_the_selected_words(kids):
    result = kids.compare(n=3)
    other = np.random.default_rng(0).normal(0, 0.5, kids.waveform.size).astype(np.float32)
    for word in result.words:
        if word.selected:
            cut(other, word.start, word.end)[:] = cut(kids.waveform, word.start, word.end)
    changed = replace(kids, waveform=other, encoded={}).compare(n=3)
    assert changed.prediction == result.prediction
    assert np.array_equal(changed.selected_audio, result.selected_audio)
    assert changed.baseline != result.baseline


def test_a_selection_seen_before_runs_no_network(kids, monkeypatch):
    first = kids.compare("surprisal", 1)
    monkeypatch.setattr("ser_core.analysis.extract", None)
    assert kids.compare("rank", 1, "independent").prediction == first.prediction


def test_a_file_averages_the_utterances_that_have_a_prediction(analyzer, tmp_path):
    parts = [load_audio(KIDS), silence(15), load_audio(PENGUIN), silence(15), load_audio(COFFEE)]
    result = analyzer.analyze(write(tmp_path / "three.wav", np.concatenate(parts))).compare(n=7, mode="independent")
    short, *longer = result.utterances
    assert short.prediction is None
    assert len(longer) == 2
    for name in ("prediction", "baseline"):
        values = [getattr(part, name).probabilities["neutral"] for part in longer]
        mean = np.average(values, weights=[part.end - part.start for part in longer])
        assert getattr(result, name).probabilities["neutral"] == pytest.approx(mean)


def test_calibration_moves_a_voice_towards_neutral_and_can_be_undone(analyzer, kids):
    adapted = kids.with_voice(analyzer.calibrate(PENGUIN))
    assert adapted.compare().baseline != kids.compare().baseline
    assert adapted.compare().baseline.label == "neutral"
    assert adapted.with_voice(None).compare().baseline == kids.compare().baseline


def test_unknown_model_and_language(analyzer):
    with pytest.raises(InputError, match="Choose default"):
        Analyzer("best")
    with pytest.raises(InputError, match="'klingon' is not supported"):
        analyzer.analyze(KIDS, language="klingon")
