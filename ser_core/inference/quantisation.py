"""A torch network -> an int8 ONNX file. `runtime` runs this in a process of its own."""

import io
import pickle
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import soundfile
import torch
from numpy.typing import NDArray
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
        self.product: nn.Module = linear(layer.weight * scale, None)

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


class IntegerProduct(torch.autograd.Function):
    """Inputs times int8 weights. In the file the inputs are rounded too, and ONNX Runtime fuses all these steps."""

    @staticmethod
    def forward(_: Any, inputs: Tensor, weight: Tensor, scale: Tensor) -> Tensor:
        return inputs @ weight.float() * scale

    @staticmethod
    def symbolic(graph: Any, inputs: Any, weight: Any, scale: Any) -> Any:
        rounded, input_scale, zero_point = graph.op("DynamicQuantizeLinear", inputs, outputs=3)
        product = graph.op("Cast", graph.op("MatMulInteger", rounded, weight, zero_point), to_i=onnx.TensorProto.FLOAT)
        return graph.op("Mul", product, graph.op("Mul", input_scale, scale))


class IntegerLinear(nn.Module):
    """Rounded before the export, which copies the weights several times and cannot hold over 2 GB of them."""

    def __init__(self, weight: Tensor, limit_pairs: bool) -> None:
        super().__init__()
        rounded, scale = in_int8(weight.T.contiguous().numpy(), limit_pairs)
        self.weight, self.scale = nn.Buffer(torch.from_numpy(rounded)), nn.Buffer(torch.from_numpy(scale))

    def forward(self, inputs: Tensor) -> Tensor:
        output: Tensor = IntegerProduct.apply(inputs, self.weight, self.scale)
        return output


def in_int8(weight: Floats, limit_pairs: bool) -> tuple[NDArray[np.int8], Floats]:
    """An (input, output) matrix, and each column's scale. With `limit_pairs` no two neighbours add up to over 128.

    Their products with 8-bit inputs then fit in 16 bits. It costs a fraction of a bit, where halving each costs one.
    """
    limited = np.concatenate([weight, np.add.reduceat(weight, range(0, len(weight), 2))]) if limit_pairs else weight
    scale = np.abs(limited).max(axis=0).clip(min=1e-12) / 127
    return np.round(weight / scale).astype(np.int8), scale


def prepare(network: Network, example: tuple[Tensor, ...], limit_pairs: bool) -> None:
    """Swap layers for their 8-bit or quantisation-friendly equals, going by what each sees on the example."""
    seen: dict[nn.Module, Tensor] = {}
    for layer in network.modules():
        if isinstance(layer, nn.Linear):
            layer.register_forward_pre_hook(lambda layer, inputs: seen.update({layer: inputs[0].flatten(0, -2)}))
    network(*example)
    for name in list(dict(network.named_modules())):  # by name, so that each float32 layer is freed in turn
        layer = network.get_submodule(name)
        if isinstance(layer, nn.Linear) and layer in seen:
            by_frame = any(part in name for part in network.by_frame)
            smoothed = SmoothedLinear(layer, seen.pop(layer), not network.block, by_frame)
            if not (network.block or any(part in name for part in network.exact)):
                smoothed.product = IntegerLinear(smoothed.product.get_parameter("weight"), limit_pairs)
            network.set_submodule(name, smoothed)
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
    prepare(network, example, limit_pairs)
    model, block = export(network, example), network.block
    del network
    if block:
        blocks = DefaultWeightOnlyQuantConfig(block_size=block, is_symmetric=True, accuracy_level=4, bits=8)
        quantiser = MatMulNBitsQuantizer(model, algo_config=blocks)
        quantiser.process()
        model = quantiser.model.model
    else:
        model = onnx.shape_inference.infer_shapes(model)  # ONNX Runtime fuses some steps only where it knows them
    path.write_bytes(model.SerializeToString())


if __name__ == "__main__":
    with torch.no_grad():
        convert(*pickle.load(sys.stdin.buffer))  # the arguments, straight from the parent process
