"""Whisper at the cost of the clip's own length.

Whisper was trained on 30 s windows and parks much of its attention on their padding. Take that away, and it repeats
itself and its upper layers fill with outliers. The padding is much the same for every clip, so each attention layer
here gets a fixed summary of it, `Silence`, instead.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn.functional import gelu, one_hot, pad

from ser_core.inference.networks.base import Network, pretrained
from ser_core.inference.networks.convolutions import Convolution, LogMel
from ser_core.types import FRAME_SAMPLES, SAMPLE_RATE, SPEECH_RMS

WINDOW = 30 * SAMPLE_RATE
REAL_SILENCE = 10 * FRAME_SAMPLES  # still appended, since the frames just after speech differ from the rest
SILENCE_KEYS = 32
FIRST_SILENT_FRAME = 150


class Front(nn.Module):
    """Waveform -> the input of Whisper's first layer."""

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        settings = transformers.WhisperFeatureExtractor(feature_size=encoder.config.num_mel_bins)  # type: ignore[no-untyped-call]
        basis = torch.fft.rfft(torch.eye(settings.n_fft)) * torch.hann_window(settings.n_fft)[:, None]
        self.margin = settings.n_fft // 2
        self.log_mel = LogMel(basis, settings.hop_length, settings.mel_filters, floor=1e-10)
        self.first, self.second = Convolution(encoder.conv1), Convolution(encoder.conv2)
        self.positions = encoder.embed_positions.weight

    def forward(self, waveform: Tensor) -> Tensor:
        bands = self.log_mel(pad(waveform, (self.margin, self.margin), "reflect"))[:, :-1] / math.log(10)
        bands = (torch.maximum(bands, bands.max() - 8) + 4) / 4
        frames = gelu(self.second(gelu(self.first(bands))))
        positions: Tensor = self.positions[: frames.shape[1]]
        return frames + positions


class Silence(nn.Module):
    """What one attention layer sees of the padding: its keys in clusters, each weighted by its size."""

    def __init__(self, attention: Any, frames: Tensor) -> None:
        super().__init__()
        keys, values = keys_and_values(attention, frames[:, FIRST_SILENT_FRAME:])
        centres = keys[:, torch.linspace(0, keys.shape[1] - 1, SILENCE_KEYS).long()]
        for _ in range(10):  # k-means for all heads at once, from a fixed start so that every machine agrees
            members = one_hot(torch.cdist(keys, centres).argmin(dim=-1), SILENCE_KEYS).float().transpose(1, 2)
            sizes = members.sum(dim=-1, keepdim=True).clamp(min=1e-6)
            centres = members @ keys / sizes
        self.keys, self.values = nn.Buffer(centres), nn.Buffer(members @ values / sizes)
        self.log_sizes = nn.Buffer(sizes.log())

    def forward(self, attention: Any, frames: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Keys, values and score offsets of the frames followed by the silence."""
        keys, values = keys_and_values(attention, frames)
        offsets = torch.cat([torch.zeros_like(keys[..., :1]), self.log_sizes], dim=1)
        return torch.cat([keys, self.keys], dim=1), torch.cat([values, self.values], dim=1), offsets


class EncoderStack(nn.Module):
    """Waveform -> the frames before the first layer and after each."""

    def __init__(self, original: Any) -> None:
        super().__init__()
        self.front, self.layers, self.silences = Front(original), original.layers, nn.ModuleList()
        speech = buzz()
        self.full_window = self.front(pad(speech, (0, WINDOW - len(speech)))[None])
        for layer in self.layers:
            self.silences.append(Silence(layer.self_attn, layer.self_attn_layer_norm(self.full_window)))
            self.full_window = layer(self.full_window, None)

    def forward(self, waveform: Tensor) -> list[Tensor]:
        states = [self.front(pad(waveform, (0, REAL_SILENCE)))]
        for layer, silence in zip(self.layers, self.silences, strict=True):
            normed = layer.self_attn_layer_norm(states[-1])
            state = states[-1] + attend(layer.self_attn, normed, *silence(layer.self_attn, normed))
            states.append(feed_forward(layer, state))
        return states


class WhisperLayers(Network):
    """Waveform -> (layer, frame, channel) for the chosen encoder layers. Later layers are never run."""

    exact = ("front",)

    def __init__(self, checkpoint: str, revision: str | None, layers: Sequence[int], trainable: bool) -> None:
        super().__init__()
        whisper = pretrained(
            transformers.WhisperModel, checkpoint, revision, encoder_layers=max(layers), decoder_layers=0
        )
        self.encoder, self.wanted = EncoderStack(whisper.encoder), layers
        if trainable:
            self.encoder.front.requires_grad_(False)
        self.save_pretrained = whisper.save_pretrained if trainable else None  # it shares its layers with `encoder`

    def forward(self, waveform: Tensor) -> Tensor:
        states = self.encoder(waveform)
        return torch.cat([states[index][:, : -REAL_SILENCE // FRAME_SAMPLES] for index in self.wanted])

    def save(self, folder: Path) -> None:
        assert self.save_pretrained
        self.save_pretrained(folder)


class WhisperEncoder(Network):
    """Waveform -> the keys, values and score offsets that each decoder layer attends to."""

    exact = ("front",)

    def __init__(self, checkpoint: str, revision: str | None) -> None:
        super().__init__()
        whisper = pretrained(transformers.WhisperModel, checkpoint, revision)
        self.encoder, self.norm = EncoderStack(whisper.encoder), whisper.encoder.layer_norm
        self.cross_attentions = nn.ModuleList(layer.encoder_attn for layer in whisper.decoder.layers)
        full_window = self.norm(self.encoder.full_window)
        self.silences = nn.ModuleList(Silence(attention, full_window) for attention in self.cross_attentions)

    def forward(self, waveform: Tensor) -> tuple[Tensor, ...]:
        frames = self.norm(self.encoder(waveform)[-1])
        pairs = zip(self.cross_attentions, self.silences, strict=True)
        return tuple(part for attention, silence in pairs for part in silence(attention, frames))


class WhisperDecoder(Network):
    """New tokens, the encoder's output and the past keys and values -> each new token's logits, and the longer past."""

    block = 128

    def __init__(self, checkpoint: str, revision: str | None) -> None:
        super().__init__()
        self.source = checkpoint, revision
        whisper = pretrained(transformers.WhisperForConditionalGeneration, checkpoint, revision, encoder_layers=0)
        self.decoder, self.output = whisper.model.decoder, whisper.proj_out

    def example(self, speech: Tensor) -> tuple[Tensor, ...]:
        encoded = WhisperEncoder(*self.source).eval()(speech)
        past = (encoded[0][:, :2].clone() for _ in range(2 * len(self.decoder.layers)))
        return torch.tensor([[50258, 50259, 50359, 50363, 286, 747, 452, 4982, 365, 4689]]), *encoded, *past

    def forward(self, tokens: Tensor, *memory: Tensor) -> tuple[Tensor, ...]:
        encoded, past = memory[: 3 * len(self.decoder.layers)], list(memory[3 * len(self.decoder.layers) :])
        seen = torch.arange(past[0].shape[1] + tokens.shape[1], device=tokens.device)
        places = seen[past[0].shape[1] :]
        future = (seen[:, None] > places[None])[None] * -1e9
        state = self.decoder.embed_tokens(tokens) + self.decoder.embed_positions.weight[places]
        for index, layer in enumerate(self.decoder.layers):
            normed = layer.self_attn_layer_norm(state)
            for place, latest in enumerate(keys_and_values(layer.self_attn, normed), start=2 * index):
                past[place] = torch.cat([past[place], latest], dim=1)
            state = state + attend(layer.self_attn, normed, past[2 * index], past[2 * index + 1], future)
            normed = layer.encoder_attn_layer_norm(state)
            state = feed_forward(layer, state + attend(layer.encoder_attn, normed, *encoded[3 * index : 3 * index + 3]))
        return self.output(self.decoder.layer_norm(state))[0], *past


def buzz() -> Tensor:
    """A stand-in for two seconds of speech at the usual level, which sets the floor of the spectrogram."""
    time = torch.arange(2 * SAMPLE_RATE) / SAMPLE_RATE
    harmonics = torch.arange(1, 30)[:, None]
    voice = (torch.sin(2 * torch.pi * 150 * harmonics * time) / harmonics).sum(0)
    syllables = voice * torch.sin(4 * torch.pi * time) ** 2
    return SPEECH_RMS * syllables / syllables.std()


def by_head(attention: Any, frames: Tensor) -> Tensor:
    return frames.reshape(-1, attention.num_heads, attention.head_dim).transpose(0, 1)


def keys_and_values(attention: Any, frames: Tensor) -> tuple[Tensor, Tensor]:
    return by_head(attention, attention.k_proj(frames)), by_head(attention, attention.v_proj(frames))


def attend(attention: Any, state: Tensor, keys: Tensor, values: Tensor, offsets: Tensor) -> Tensor:
    """`offsets` is added to the scores, and is shaped (head, key, query)."""
    queries = by_head(attention, attention.q_proj(state) * attention.scaling)
    mixed = (queries @ keys.transpose(1, 2) + offsets.transpose(1, 2)).softmax(dim=-1) @ values
    output: Tensor = attention.out_proj(mixed.transpose(0, 1).reshape(1, -1, attention.embed_dim))
    return output


def feed_forward(layer: Any, state: Tensor) -> Tensor:
    change: Tensor = layer.fc2(gelu(layer.fc1(layer.final_layer_norm(state))))
    return state + change
