"""Mel-frequency cepstral coefficients, for the classic baselines."""

from functools import cache
from typing import Any

import numpy as np

from ser_core.types import SAMPLE_RATE, Floats, Waveform


def mfcc_frames(waveform: Waveform) -> Floats:
    """(coefficients or their deltas, frame, 20), with a 25 ms frame every 10 ms."""
    import torch
    from torchaudio import functional

    coefficients = _transform()(torch.from_numpy(waveform))
    return np.stack([coefficients.T, functional.compute_deltas(coefficients).T])


@cache
def _transform() -> Any:
    from torchaudio import transforms

    return transforms.MFCC(SAMPLE_RATE, n_mfcc=20, melkwargs={"n_fft": 400, "hop_length": 160, "n_mels": 40})
