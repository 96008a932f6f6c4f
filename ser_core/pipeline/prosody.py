"""Pitch and loudness, frame by frame and word by word, from openSMILE."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ser_core.pipeline.audio import cut
from ser_core.types import SAMPLE_RATE, Floats, Span, Waveform, Word, by_utterance, extent

PITCH, LOUDNESS = "F0semitoneFrom27.5Hz_sma3nz", "Loudness_sma3"
ZERO_SEMITONES_HZ = 27.5
STEP_SECONDS = 0.01
PITCH_CENTRE_SECONDS, LOUDNESS_CENTRE_SECONDS = 0.03, 0.01  # a frame is stamped with the start of its window
MARGIN_SECONDS = 0.1
PEAK = 0.9  # the level that openSMILE hears, since it finds no pitch in a quiet recording
LOUDNESS_EXPONENT = 0.66  # its loudness grows as this power of the amplitude
MIN_VOICED_FRAMES = 3
STRAY_SEMITONES = 9  # further from a word's median lie the tracker's octave errors
RANGE_PERCENTILES = (5, 95)


class Prosody(NamedTuple):
    """Of one word. The pitch is None where it is unvoiced."""

    f0_mean: float | None  # Hz
    f0_range: float | None  # semitones
    loudness: float  # on eGeMAPS's scale, at the recording's own level


@dataclass(frozen=True)
class Contours:
    times: Floats
    semitones: Floats  # NaN where unvoiced
    loudness: Floats

    @property
    def hertz(self) -> Floats:
        return _hertz(self.semitones)

    def of(self, word: Span) -> Prosody:
        first, end = np.searchsorted(self.times, [word.start, word.end]).clip(max=len(self.times) - 1)
        frames = slice(first, max(end, first + 1))
        loudness = round(float(self.loudness[frames].mean()), 4)
        voiced = self.semitones[frames][np.isfinite(self.semitones[frames])]
        if len(voiced) < MIN_VOICED_FRAMES:
            return Prosody(None, None, loudness)
        voiced = voiced[np.abs(voiced - np.percentile(voiced, 50, method="lower")) < STRAY_SEMITONES]
        low, high = np.percentile(voiced, RANGE_PERCENTILES)
        return Prosody(round(float(_hertz(voiced).mean()), 1), round(float(high - low), 2), loudness)


def contours(waveform: Waveform, utterance: Span) -> Contours:
    start = max(0.0, utterance.start - MARGIN_SECONDS)
    speech = cut(waveform, start, utterance.end + MARGIN_SECONDS)
    speech = np.pad(speech - speech.mean(), (0, round(MARGIN_SECONDS * SAMPLE_RATE)))
    gain = PEAK / max(float(np.abs(speech).max()), 1e-9)
    frames = dict(zip(_smile().feature_names, _smile()(speech * np.float32(gain), SAMPLE_RATE)[0], strict=True))
    starts = start + STEP_SECONDS * np.arange(len(frames[PITCH]))
    times = starts + PITCH_CENTRE_SECONDS
    loudness = np.interp(times, starts + LOUDNESS_CENTRE_SECONDS, frames[LOUDNESS]) / gain**LOUDNESS_EXPONENT
    semitones = np.where(frames[PITCH] > 0, frames[PITCH], np.nan)
    return Contours(*(values.astype(np.float32) for values in (times, semitones, loudness)))


def word_prosody(waveform: Waveform, words: Sequence[Word]) -> list[Prosody]:
    measured = []
    for utterance in by_utterance(words):
        own = contours(waveform, extent(utterance))
        measured += [own.of(word.span) for word in utterance]
    return measured


def _hertz(semitones: Floats) -> Floats:
    return np.asarray(ZERO_SEMITONES_HZ * 2 ** (semitones / 12), np.float32)


@cache
def _smile() -> Any:
    import opensmile

    return opensmile.Smile(opensmile.FeatureSet.GeMAPSv01b, opensmile.FeatureLevel.LowLevelDescriptors)
