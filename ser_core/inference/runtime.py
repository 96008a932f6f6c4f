"""The one place that loads a network and picks its precision.

On a CPU the pinned checkpoints run in int8 under ONNX Runtime, which needs no torch import once they are converted.
With CUDA, with any other checkpoint, or with SER_RUNTIME=torch, the same modules run in float32 under torch.
"""

import hashlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from ser_core.errors import CheckpointError
from ser_core.files import make_folder
from ser_core.inference.checkpoints import REVISIONS, activity, cache_folder, checkpoint_file
from ser_core.inference.hardware import device, threads_per_pass
from ser_core.inference.specs import Spec
from ser_core.output import tell

if TYPE_CHECKING:
    from ser_core.inference.networks.base import Network

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when ONNX Runtime is first imported

type Session = Callable[..., list[NDArray[Any]]]  # a loaded network, from arrays to arrays

CONVERSION_VERSION = 4  # raise it when `networks` or `quantisation` changes what a network computes
SPIN_MICROSECONDS = 20  # enough to bridge two operators. Longer takes the cores from a browser or another visitor

_sessions: dict[tuple[Spec, int | None], Session] = {}
_loading: dict[Spec, threading.Lock] = {}  # one for each network, so that a download holds up no other
_starting = threading.Lock()
_building = threading.Lock()  # transformers changes torch's defaults while it loads


def load(spec: Spec) -> Session:
    """Loaded once for the process, and on the fast path once for each number of threads."""
    threads = threads_per_pass() if is_quantised(spec.checkpoint, spec.revision) else None
    with _loading.setdefault(spec, threading.Lock()):
        if (spec, threads) not in _sessions:
            _sessions[spec, threads] = _open_converted(spec, threads) if threads else _open_torch(spec)
    return _sessions[spec, threads]


def is_quantised(checkpoint: str, revision: str | None = None) -> bool:
    pinned = checkpoint in REVISIONS and revision in (None, REVISIONS[checkpoint])
    return pinned and device() == "cpu" and os.environ.get("SER_RUNTIME") != "torch"


def fingerprint(checkpoint: str, revision: str | None = None) -> str:
    """How a checkpoint is run here. Whoever caches its outputs puts this in the key."""
    return f"{'int8' if is_quantised(checkpoint, revision) else 'float32'} {CONVERSION_VERSION}"


def build(spec: Spec) -> "Network":
    """The torch module, ready for inference."""
    import torch

    try:
        with torch.no_grad():
            return spec.build().eval().requires_grad_(False)
    except CheckpointError:
        raise
    except (OSError, ValueError, RuntimeError, pickle.UnpicklingError, SafetensorError) as error:
        raise CheckpointError(
            f"{spec.checkpoint} could not be loaded. It must be a checkpoint of the right kind, "
            f"on the Hub or in a folder. {str(error).splitlines()[0]}"
        ) from error


def _open_torch(spec: Spec) -> Session:
    import torch

    with _building:
        module = build(spec).to(device())

    def run(*arrays: NDArray[Any]) -> list[NDArray[Any]]:
        with torch.inference_mode():
            result = module(*(torch.as_tensor(array, device=device()) for array in arrays))
        return [part.cpu().numpy() for part in (result if isinstance(result, tuple) else [result])]

    return run


def _open_converted(spec: Spec, threads: int) -> Session:
    path = converted(spec)
    try:
        return open_onnx(str(path), threads)
    except Exception:  # ONNX Runtime's errors share no narrower class
        tell(f"The converted copy of {spec.checkpoint} is damaged, and is made again.")
        path.unlink(missing_ok=True)
        return open_onnx(str(converted(spec)), threads)


def open_onnx(model: str | bytes, threads: int = 1) -> Session:
    with _starting:
        ort = _onnxruntime()
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # no two clips have the same length
    # An idle network holds neither cores nor memory: its threads stop with the pass, and all share one arena.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.add_session_config_entry("session.intra_op.spin_duration_us", str(SPIN_MICROSECONDS))
    session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = [given.name for given in session.get_inputs()]
    return lambda *arrays: session.run(None, dict(zip(names, arrays, strict=True)))


@cache
def _onnxruntime() -> Any:
    import onnxruntime as ort

    ort.set_default_logger_severity(3)
    memory = ort.OrtMemoryInfo("Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT)
    ort.create_and_register_allocator(memory, ort.OrtArenaCfg({"arena_extend_strategy": 0}))
    return ort


@cache
def signed_weights_overflow() -> bool:
    """x86 without VNNI adds pairs of uint8 x int8 products in 16 bits, where they saturate. Try it to find out."""
    return bool(product_with_full_inputs(np.full((64, 16), 127, np.int8))[0, 0] != 64 * 255 * 127)


def product_with_full_inputs(weight: NDArray[np.int8]) -> NDArray[np.int32]:
    """What this processor's kernels make of rows of 255 times the weights."""
    from onnx import TensorProto, helper, numpy_helper

    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["a", "b"], ["c"])],
        "probe",
        [helper.make_tensor_value_info("a", TensorProto.UINT8, None)],
        [helper.make_tensor_value_info("c", TensorProto.INT32, None)],
        [numpy_helper.from_array(weight, "b")],
    )
    probe = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    [product] = open_onnx(probe.SerializeToString())(np.full((16, len(weight)), 255, np.uint8))
    return product


def converted_path(spec: Spec) -> Path:
    key = hashlib.sha256(repr((CONVERSION_VERSION, signed_weights_overflow(), spec)).encode()).hexdigest()[:16]
    return cache_folder() / "networks" / f"{Path(spec.checkpoint).name}-{key}.onnx"


def converted(spec: Spec) -> Path:
    """The int8 file of a network, made from the publisher's weights the first time it is needed."""
    path = converted_path(spec)
    if path.exists():
        return path
    make_folder(path.parent)
    _download_weights(spec.checkpoint)
    activity[spec.checkpoint] = f"Preparing {spec.checkpoint} for this processor (first run only)"
    tell(activity[spec.checkpoint])
    try:
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                _convert(spec, path)
    finally:
        activity.pop(spec.checkpoint, None)
    return path


def _download_weights(checkpoint: str) -> None:
    file = checkpoint_file(checkpoint, "model.safetensors")
    try:
        safe_open(file, "numpy")
    except SafetensorError:
        file.resolve().unlink()  # the Hub's cache holds links to its files
        file.unlink(missing_ok=True)
        checkpoint_file(checkpoint, "model.safetensors")


def _convert(spec: Spec, path: Path) -> None:
    """In another process, so that this one never holds torch or float32 weights. The file is renamed when whole."""
    partial = path.with_suffix(".partial").resolve()
    done = subprocess.run(
        [sys.executable, "-m", "ser_core.inference.quantisation"],
        input=pickle.dumps((spec, signed_weights_overflow(), partial)),
        cwd=Path(__file__).parents[2],
        capture_output=True,
        check=False,
    )
    if done.returncode:
        partial.unlink(missing_ok=True)
        cause = (done.stderr.decode(errors="replace").strip().splitlines() or ["out of memory"])[-1]
        raise CheckpointError(f"Preparing {spec.checkpoint} failed ({cause}). SER_RUNTIME=torch runs it unconverted.")
    partial.replace(path)
