"""A torch network -> an int8 ONNX file. `runtime` runs this in a process of its own."""

import io
import pickle
import sys
from pathlib import Path

import numpy as np
import onnx
import soundfile
import torch
from numpy.typing import NDArray
from onnx.numpy_helper import from_array, to_array
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.quantization.matmul_nbits_quantizer import DefaultWeightOnlyQuantConfig, MatMulNBitsQuantizer
from torch import Tensor, nn

from ser_core.examples import example_clips
from ser_core.inference import runtime
from ser_core.inference.networks.base import Network, linear
from ser_core.inference.specs import Spec
from ser_core.types import SPEECH_RMS, Floats

UNEVEN_FRAMES = 4  # the largest frame over the median one, above which each frame gets a scale of its own
GELU_FLOOR = 0.2  # no activation lies further below zero
VOCABULARY_ROWS = 10_000  # a larger embedding table is a vocabulary's


class SmoothedLinear(nn.Module):
    """The same linear layer with its inputs evened out, since 8 bits cannot span a few outliers and all the rest."""

    def __init__(self, layer: nn.Linear, inputs: Tensor, per_frame: bool, even_silence: bool) -> None:
        super().__init__()
        peaks = inputs.abs().amax(dim=0)
        scale = peaks.clamp(min=max(float(peaks.median()), 1e-6)).sqrt()
        frames = (inputs / scale).abs().amax(dim=1)
        self.per_frame = per_frame and bool(frames.max() > UNEVEN_FRAMES * frames.median())
        self.even_silence = even_silence
        self.shrink = nn.Buffer(1 / scale)
        self.bias: Tensor | None = layer.bias
        self.product = linear(layer.weight * scale, None)

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = inputs * self.shrink
        output: Tensor
        if self.even_silence:
            size = inputs.abs().amax(dim=-1, keepdim=True) + 1e-12
            output = self.product(inputs / size) * size
        elif self.per_frame:
            size = inputs.amax(dim=-1, keepdim=True).clamp(min=0) + GELU_FLOOR * self.shrink.max()
            output = self.product(inputs / size) * size
        else:
            output = self.product(inputs)
        return output if self.bias is None else torch.add(output, self.bias)


class HalfEmbedding(nn.Module):
    """A vocabulary's embeddings in half the memory."""

    def __init__(self, embedding: nn.Embedding) -> None:
        super().__init__()
        self.table = nn.Buffer(embedding.weight.half())

    def forward(self, tokens: Tensor) -> Tensor:
        return self.table[tokens].float()


def prepare(network: Network, example: tuple[Tensor, ...]) -> None:
    """Swap layers for their quantisation-friendly equals, going by what each sees on the example."""
    seen: dict[nn.Module, Tensor] = {}
    for layer in network.modules():
        if isinstance(layer, nn.Linear):
            layer.register_forward_pre_hook(lambda layer, inputs: seen.update({layer: inputs[0].flatten(0, -2)}))
    network(*example)
    for name, layer in list(network.named_modules()):
        if isinstance(layer, nn.Linear) and layer in seen:
            by_frame = any(part in name for part in network.by_frame)
            network.set_submodule(name, SmoothedLinear(layer, seen[layer], not network.block, by_frame))
        elif type(layer) is nn.Embedding and layer.num_embeddings > VOCABULARY_ROWS:
            network.set_submodule(name, HalfEmbedding(layer))


def export(network: Network, example: tuple[Tensor, ...]) -> onnx.ModelProto:
    names, file = [f"input{index}" for index in range(len(example))], io.BytesIO()
    # The tracing exporter takes a fifth of the time of the newer one, and a first run waits for this.
    torch.onnx.export(
        network,
        example,
        file,  # type: ignore[arg-type]
        input_names=names,
        dynamic_axes={name: {1: f"{name}_time"} for name in names},
        opset_version=20,
        dynamo=False,
    )
    return onnx.load_from_string(file.getvalue())


def calibration_speech() -> Tensor:
    """Our own synthetic clips, so that no user's voice shapes the file."""
    speech = np.concatenate([soundfile.read(clip, dtype="float32")[0] for clip in example_clips()])
    speech -= np.float32(speech.mean(dtype=np.float64))
    return torch.from_numpy(speech * np.float32(SPEECH_RMS / speech.std(dtype=np.float64)))[None]


def convert(spec: Spec, limit_pairs: bool, path: Path) -> None:
    network = runtime.build(spec)
    example = network.example(calibration_speech())
    prepare(network, example)
    model, block = export(network, example), network.block
    exact = [node.name for node in model.graph.node for part in network.exact if part in node.name.replace("/", ".")]
    del network
    if block:
        blocks = DefaultWeightOnlyQuantConfig(block_size=block, is_symmetric=True, accuracy_level=4, bits=8)
        quantiser = MatMulNBitsQuantizer(model, algo_config=blocks)
        quantiser.process()
        model = quantiser.model.model
    else:
        weights = {tensor.name: to_array(tensor) for tensor in model.graph.initializer} if limit_pairs else {}
        quantize_dynamic(model, path, ["MatMul"], per_channel=True, weight_type=QuantType.QInt8, nodes_to_exclude=exact)
        model = onnx.load(path, format="protobuf")
        stored = {tensor.name: tensor for tensor in model.graph.initializer}
        for name, weight in weights.items():
            if f"{name}_quantized" in stored:
                rounded, scale = in_safe_pairs(weight)
                stored[f"{name}_quantized"].CopyFrom(from_array(rounded, f"{name}_quantized"))
                stored[f"{name}_scale"].CopyFrom(from_array(scale, f"{name}_scale"))
    path.write_bytes(model.SerializeToString())


def in_safe_pairs(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """An (input, output) matrix in int8, and each column's scale, such that no two neighbours add up to over 128.

    Their products with 8-bit inputs then fit in 16 bits. It costs a fraction of a bit, where halving each costs one.
    """
    pair_sums = np.add.reduceat(weight, range(0, len(weight), 2))
    scale = np.abs(np.concatenate([weight, pair_sums])).max(axis=0).clip(min=1e-12) / 127
    return np.round(weight / scale).astype(np.int8), scale


if __name__ == "__main__":
    with torch.no_grad():
        convert(*pickle.load(sys.stdin.buffer))  # the arguments, straight from the parent process
