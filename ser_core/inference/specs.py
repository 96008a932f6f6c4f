"""Which network is meant. A spec imports torch only to build its module, so serving on a CPU never does."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ser_core.errors import CheckpointError
from ser_core.inference.checkpoints import REVISIONS

if TYPE_CHECKING:
    from ser_core.inference.networks.base import Network


@dataclass(frozen=True)
class Spec(ABC):
    checkpoint: str  # a name on the Hub, or a folder
    revision: str | None = field(default=None, kw_only=True)  # by default the pinned one, or else the latest

    def __post_init__(self) -> None:
        object.__setattr__(self, "revision", self.revision or REVISIONS.get(self.checkpoint))

    @abstractmethod
    def build(self) -> "Network":
        """The float32 torch module, with the checkpoint's weights."""


@dataclass(frozen=True)
class LanguageModelSpec(Spec):
    def build(self) -> "Network":
        from ser_core.inference.networks.language import CausalLanguageModel

        return CausalLanguageModel(self.checkpoint, self.revision)


@dataclass(frozen=True)
class AudioClassifierSpec(Spec):
    def build(self) -> "Network":
        from ser_core.inference.networks.audio_classifier import AudioClassifier

        return AudioClassifier(self.checkpoint, self.revision)


@dataclass(frozen=True)
class CtcSpec(Spec):
    depth: int  # the layer that the letters are read from

    def build(self) -> "Network":
        from ser_core.inference.networks.wav2vec2 import Wav2Vec2Ctc

        return Wav2Vec2Ctc(self.checkpoint, self.revision, self.depth)


@dataclass(frozen=True)
class WhisperEncoderSpec(Spec):
    def build(self) -> "Network":
        from ser_core.inference.networks.whisper import WhisperEncoder

        return WhisperEncoder(self.checkpoint, self.revision)


@dataclass(frozen=True)
class WhisperDecoderSpec(Spec):
    def build(self) -> "Network":
        from ser_core.inference.networks.whisper import WhisperDecoder

        return WhisperDecoder(self.checkpoint, self.revision)


@dataclass(frozen=True)
class LayersSpec(Spec):
    """A speech encoder that gives the frames of these layers."""

    layers: tuple[int, ...]
    trainable: bool = False


@dataclass(frozen=True)
class WhisperLayersSpec(LayersSpec):
    def build(self) -> "Network":
        from ser_core.inference.networks.whisper import WhisperLayers

        return WhisperLayers(self.checkpoint, self.revision, self.layers, self.trainable)


@dataclass(frozen=True)
class Wav2Vec2LayersSpec(LayersSpec):
    def build(self) -> "Network":
        from ser_core.inference.networks.wav2vec2 import Wav2Vec2Layers

        return Wav2Vec2Layers(self.checkpoint, self.revision, self.layers, self.trainable)


@dataclass(frozen=True)
class W2vBertLayersSpec(LayersSpec):
    def build(self) -> "Network":
        from ser_core.inference.networks.w2v_bert import W2vBertLayers

        if self.trainable:
            raise CheckpointError("w2v-BERT cannot be fine-tuned here. Choose a Whisper, wav2vec2, HuBERT or WavLM.")
        return W2vBertLayers(self.checkpoint, self.revision, self.layers)
