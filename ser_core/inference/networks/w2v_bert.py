"""w2v-BERT 2.0 as a feature encoder."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from ser_core.inference.networks.base import Network, linear, pretrained
from ser_core.inference.networks.convolutions import LogMel

# Kaldi's filter bank, which the model was trained on.
WINDOW, HOP, FFT_SIZE = 400, 160, 512
PRE_EMPHASIS = 0.97
FULL_SCALE = 2**15


class FilterBank(nn.Module):
    """Waveform -> log mel energies, standardised over time and stacked in pairs."""

    def __init__(self) -> None:
        super().__init__()
        settings = transformers.SeamlessM4TFeatureExtractor()  # type: ignore[no-untyped-call]
        # Every step up to the spectrum is linear, so what they do to each sample alone gives the filters.
        centred = torch.eye(WINDOW, dtype=torch.float64) - 1 / WINDOW
        emphasised = centred - PRE_EMPHASIS * torch.cat([centred[:, :1], centred[:, :-1]], dim=1)
        basis = torch.fft.rfft(FULL_SCALE * emphasised * torch.from_numpy(settings.window), FFT_SIZE)
        self.log_mel = LogMel(basis, HOP, settings.mel_filters, floor=torch.finfo(torch.float32).eps)

    def forward(self, waveform: Tensor) -> Tensor:
        bands = self.log_mel(waveform)
        bands = (bands - bands.mean(dim=1, keepdim=True)) / (bands.var(dim=1, keepdim=True) + 1e-7).sqrt()
        return torch.cat([bands[:, :-1:2], bands[:, 1::2]], dim=2)


class Pointwise(nn.Module):
    """A convolution of width one as a matrix product, which has int8 kernels."""

    def __init__(self, convolution: Any) -> None:
        super().__init__()
        self.product = linear(convolution.weight[..., 0], convolution.bias)

    def forward(self, channels: Tensor) -> Tensor:
        frames: Tensor = self.product(channels.transpose(1, 2))
        return frames.transpose(1, 2)


class W2vBertLayers(Network):
    """Waveform -> (layer, frame, channel) for the chosen layers. Later layers are never run."""

    exact = ("filter_bank",)

    def __init__(self, checkpoint: str, revision: str | None, layers: Sequence[int]) -> None:
        super().__init__()
        settings = {"num_hidden_layers": max(layers), "attn_implementation": "eager"}
        model = pretrained(transformers.Wav2Vec2BertModel, checkpoint, revision, **settings)
        self.filter_bank, self.projection = FilterBank(), model.feature_projection
        self.layers, self.wanted = model.encoder.layers, layers
        for layer in self.layers:
            layer.conv_module.pointwise_conv1 = Pointwise(layer.conv_module.pointwise_conv1)
            layer.conv_module.pointwise_conv2 = Pointwise(layer.conv_module.pointwise_conv2)

    def forward(self, waveform: Tensor) -> Tensor:
        states = [self.projection(self.filter_bank(waveform))[0]]
        for layer in self.layers:
            states.append(layer(states[-1]))
        return torch.cat([states[index] for index in self.wanted])
