"""Convolutions as matrix products over (1, time, channel).

ONNX Runtime has fast int8 kernels only for these, and it rounds its own convolutions by the number of threads.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad


def windows(frames: Tensor, width: int, stride: int) -> Tensor:
    """A row for each place of a filter."""
    starts = torch.arange(0, frames.shape[1] - width + 1, stride, device=frames.device)
    taps = (starts[:, None] + torch.arange(width, device=frames.device)).flatten()
    return frames.index_select(1, taps).reshape(1, -1, width * frames.shape[2])


class Convolution(nn.Module):
    """The equal of a `Conv1d`."""

    def __init__(self, original: Any) -> None:
        super().__init__()
        self.width, self.stride, self.padding = original.kernel_size[0], original.stride[0], original.padding[0]
        self.filters = nn.Buffer(original.weight.detach().permute(2, 1, 0).flatten(0, 1))
        self.bias = nn.Buffer(original.bias.detach())

    def forward(self, frames: Tensor) -> Tensor:
        padded = pad(frames, (0, 0, self.padding, self.padding))
        return windows(padded, self.width, self.stride) @ self.filters + self.bias


class LogMel(nn.Module):
    """Waveform -> the natural logarithm of its mel energies. `basis` is (sample, frequency) and complex."""

    def __init__(self, basis: Tensor, hop: int, mel_filters: Any, floor: float) -> None:
        super().__init__()
        self.block = math.gcd(hop, len(basis))  # samples are copied far faster in blocks
        self.width, self.stride, self.floor = len(basis) // self.block, hop // self.block, floor
        self.fourier = nn.Buffer(torch.cat([basis.real, basis.imag], dim=1).float())
        self.mel = nn.Buffer(torch.tensor(mel_filters, dtype=torch.float32).repeat(2, 1))

    def forward(self, waveform: Tensor) -> Tensor:
        blocks = waveform[:, : waveform.shape[1] // self.block * self.block].reshape(1, -1, self.block)
        energies = (windows(blocks, self.width, self.stride) @ self.fourier).square() @ self.mel
        return energies.clamp(min=self.floor).double().log().float()  # a float32 logarithm depends on the threads too
