"""Audio as a notebook holds it, and a result as a notebook shows it."""

import io

import numpy as np
import pandas as pd
import plotly.graph_objects
import pytest
import torch
from media import KIDS, KIDS_WORDS
from scipy.signal import resample_poly

from ser_core import InputError
from ser_core.pipeline.audio import load_audio
from ser_core.pipeline.audio_sources import named_waveform

SPEECH = load_audio(KIDS)
PCM = np.round(SPEECH * 32768).astype(np.int16)
FORMS = {
    "array": (SPEECH.astype(float), 16_000),
    "rate first": (np.int64(16_000), PCM),
    "list": (PCM.tolist(), 16_000.0),
    "32 bits": (PCM.astype(np.int32) << 16, 16_000),
    "channels last": (np.stack([SPEECH, SPEECH], axis=1), 16_000),
    "one channel inverted": (np.stack([SPEECH, -SPEECH]), 16_000),
    "tensor": (torch.tensor(SPEECH[None], requires_grad=True), 16_000),
    "row": {"array": SPEECH, "sampling_rate": 16_000, "path": None},
    "whole row": {"audio": {"bytes": KIDS.read_bytes(), "path": "a.flac"}, "label": 3},
    "bytes": KIDS.read_bytes(),
    "file": io.BytesIO(KIDS.read_bytes()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_files_samples_each_time(form):
    for _ in range(2):
        assert np.allclose(named_waveform(FORMS[form])[1], SPEECH, atol=1e-4)


def test_samples_at_another_rate_and_an_open_file_are_analysed_as_the_file_is(analyzer, kids):
    resampled = analyzer.analyze((resample_poly(SPEECH, 441, 160), 44_100))
    assert [word.start for word in resampled.words] == pytest.approx([word.start for word in kids.words], abs=0.04)
    with KIDS.open("rb") as file:
        assert analyzer.analyze(file).compare().to_dict() == kids.compare().to_dict()


@pytest.mark.parametrize(
    ("audio", "message"),
    [
        (None, "NoneType cannot be used"),
        (SPEECH, r"ndarray cannot be used.*\(samples, rate\)"),
        ({"array": SPEECH}, "sampling_rate"),
        ((SPEECH, 16), "The rate must be"),
        ((SPEECH, float("nan")), "The rate must be"),
        ((SPEECH, "16000"), "The rate must be"),
        (["a.wav", "b.wav"], "The rate must be"),
        (([], 16_000), "no samples"),
        (("a.wav", 16_000), "real numbers"),
        (([[0.1, 0.2], [0.1]], 16_000), "differ in length"),
        ((np.zeros((80, 3000)), 16_000), r"shape \(80, 3000\)"),
        ((np.zeros(31 * 60_000, np.int16), 1000), "limit of 30 minutes"),
        (b"", "empty"),
        (io.StringIO("text"), "open as text"),
    ],
)
def test_anything_else_is_refused_with_the_cause(analyzer, audio, message):
    with pytest.raises(InputError, match=message):
        analyzer.analyze(audio)


def test_a_result_as_a_frame_a_figure_and_html(kids):
    result = kids.compare()
    frame = result.to_frame()
    assert isinstance(frame, pd.DataFrame)
    assert frame["text"].tolist() == KIDS_WORDS
    assert frame["selected"].tolist() == [word.selected for word in result.words]
    assert frame["prediction_p_neutral"].tolist() == pytest.approx(
        [result.prediction.probabilities["neutral"]] * 6, abs=1e-6
    )
    assert kids.compare(n=9, mode="independent").to_frame()["prediction_p_sad"].dtype == float
    assert isinstance(result.figure(), plotly.graph_objects.Figure)
    assert list(kids.compare("rank").figure().data[0].y) == [word.rank for word in kids.words]
    assert all(part in result._repr_html_() for part in ("talking</span>", "From the whole utterance", "<audio"))
