"""wav2vec2 and its relatives: as a feature encoder, and as the aligner's CTC model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn.functional import gelu

from ser_core.inference.networks.base import Network, from_hub, linear, pretrained
from ser_core.inference.networks.convolutions import windows


class Wav2Vec2Front(nn.Module):
    """wav2vec2's convolutions as matrix products over (time, channel), which int8 kernels run far faster."""

    def __init__(self, original: Any) -> None:
        super().__init__()
        first, *rest = original.conv_layers
        self.filters, self.norm = first.conv.weight, first.layer_norm
        self.shapes = [(layer.conv.kernel_size[0], layer.conv.stride[0]) for layer in original.conv_layers]
        self.products = nn.ModuleList(linear(layer.conv.weight.transpose(1, 2).flatten(1), None) for layer in rest)

    def forward(self, waveform: Tensor) -> Tensor:
        # The first layer's normalisation over time follows from the covariance of its ten taps,
        # so it folds into the filters instead of passing over the network's largest tensor three times.
        taps = windows(waveform[..., None], *self.shapes[0])
        taps = taps - taps.mean(dim=1, keepdim=True)
        filters = self.filters[:, 0]
        variance = (filters @ (taps[0].T @ taps[0] / taps.shape[1]) * filters).sum(dim=1)
        frames = gelu(taps @ (filters.T * self.norm.weight / (variance + self.norm.eps).sqrt()) + self.norm.bias)
        for product, shape in zip(self.products, self.shapes[1:], strict=True):
            frames = gelu(product(windows(frames, *shape)))
        return frames.transpose(1, 2)


def streamlined(model: Any) -> Any:
    """The same wav2vec2, HuBERT or WavLM, arranged for inference."""
    base = model.base_model
    if base.config.feat_extract_norm == "group" and not base.config.conv_bias:
        base.feature_extractor = Wav2Vec2Front(base.feature_extractor)
    if nn.utils.parametrize.is_parametrized(convolution := base.encoder.pos_conv_embed.conv):
        nn.utils.parametrize.remove_parametrizations(convolution, "weight")
    return model


class Wav2Vec2Layers(Network):
    """Waveform -> (layer, frame, channel) for the chosen layers of a wav2vec2, HuBERT or WavLM."""

    exact = ("layers.11.attention.q_proj", "layers.11.attention.k_proj")  # scores too large for 8 bits
    by_frame = ("feature_extractor",)  # silent frames are normalised afterwards, and their rounding errors with them

    def __init__(self, checkpoint: str, revision: str | None, layers: Sequence[int], trainable: bool) -> None:
        super().__init__()
        config = from_hub(transformers.AutoConfig, checkpoint, revision)
        # Large models normalise whichever layer comes last, so they keep one more.
        spare = 1 if config.do_stable_layer_norm else 0
        depth = min(config.num_hidden_layers, max(1, max(layers) + spare))
        settings = {"num_hidden_layers": depth, "layerdrop": 0.0, "apply_spec_augment": False}
        self.model, self.wanted = pretrained(transformers.AutoModel, checkpoint, revision, **settings), layers
        self.extractor = from_hub(transformers.AutoFeatureExtractor, checkpoint, revision)
        if trainable:
            self.model.feature_extractor._freeze_parameters()
        else:
            streamlined(self.model)

    def forward(self, waveform: Tensor) -> Tensor:
        waveform = unit_variance(waveform) if self.extractor.do_normalize else waveform
        states = self.model(waveform, output_hidden_states=True).hidden_states
        return torch.cat([states[index] for index in self.wanted])

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self.extractor.save_pretrained(folder)


class Wav2Vec2Ctc(Network):
    """Waveform -> the log-probability of each letter in each 20 ms frame."""

    def __init__(self, checkpoint: str, revision: str | None, depth: int) -> None:
        super().__init__()
        self.model = streamlined(
            pretrained(transformers.AutoModelForCTC, checkpoint, revision, num_hidden_layers=depth)
        )

    def forward(self, waveform: Tensor) -> Tensor:
        logits: Tensor = self.model(unit_variance(waveform)).logits
        return logits[0].log_softmax(dim=-1)


def unit_variance(waveform: Tensor) -> Tensor:
    centred = waveform - waveform.mean()
    return centred / (centred.square().mean() + 1e-7).sqrt()
