"""Audio -> one fixed-length vector. Training and the app both come through `extract`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ser_core.errors import InputError
from ser_core.inference import runtime
from ser_core.inference.specs import AudioClassifierSpec
from ser_core.pipeline.audio import normalised
from ser_core.pipeline.features.egemaps import egemaps
from ser_core.pipeline.features.encoder import encoder_frames
from ser_core.pipeline.features.mfcc import mfcc_frames
from ser_core.types import SAMPLE_RATE, Features, Floats, Waveform

KINDS = ("encoder", "egemaps", "mfcc", "classifier")
MIN_SAMPLES = SAMPLE_RATE // 10  # openSMILE gives NaN below 60 ms, and an encoder needs a few frames


@dataclass(frozen=True)
class FeatureSet:
    """One block of the vector, as a recipe or a model card names it."""

    kind: str
    checkpoint: str = ""  # for an encoder or a classifier: a Hub name or a folder
    revision: str | None = None
    layers: tuple[int, ...] = ()  # 0 is the input of the first layer
    deviation: bool = True  # each layer's standard deviation over time, besides its mean
    keep_level: bool = False

    @classmethod
    def parse(cls, settings: dict[str, Any]) -> "FeatureSet":
        try:
            parsed = cls(**{**settings, "layers": tuple(map(int, settings.get("layers", ())))})
        except (TypeError, ValueError) as error:
            raise InputError(f"The feature settings {settings} are not valid: {error}") from error
        if parsed.kind not in KINDS:
            raise InputError(f"There are no features of kind {parsed.kind!r}. Choose {', '.join(KINDS)}.")
        if parsed.kind == "encoder" and not (parsed.checkpoint and parsed.layers):
            raise InputError("Encoder features need a checkpoint and a list of layers.")
        if parsed.kind == "classifier" and not parsed.checkpoint:
            raise InputError("Classifier features need a checkpoint.")
        return parsed

    def __call__(self, waveform: Waveform) -> Features:
        if self.has_frames:
            return self.pooled(self.frames(waveform))
        if self.kind == "egemaps":
            return egemaps(self.prepared(waveform))
        [logits] = runtime.load(AudioClassifierSpec(self.checkpoint, revision=self.revision))(
            self.prepared(waveform)[None]
        )
        return logits

    @property
    def has_frames(self) -> bool:
        return self.kind in ("encoder", "mfcc")

    def prepared(self, waveform: Waveform) -> Waveform:
        waveform = waveform if self.keep_level else normalised(waveform)
        # Short audio is repeated, which keeps its spectrum where silence would not.
        return np.resize(waveform, MIN_SAMPLES) if waveform.size < MIN_SAMPLES else waveform

    def frames(self, waveform: Waveform) -> Floats:
        """(layer, frame, channel)."""
        if self.kind == "mfcc":
            return mfcc_frames(self.prepared(waveform))
        return encoder_frames(self.prepared(waveform), self.checkpoint, self.revision, self.layers)

    def pooled(self, frames: Floats) -> Features:
        """One frame has a deviation of 0, not NaN."""
        means = frames.mean(axis=1)
        return np.stack([means, frames.std(axis=1)] if self.deviation else [means], axis=1).ravel()


def extract(waveform: Waveform, feature_sets: Sequence[FeatureSet]) -> Features:
    return finite(np.concatenate([feature_set(waveform) for feature_set in feature_sets]))


def finite(vector: Features) -> Features:
    if not np.isfinite(vector).all():
        raise InputError("The audio gave features that are not finite. Check that it is a normal recording.")
    return vector
