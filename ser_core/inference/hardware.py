"""The device, and the cores that each network pass may use."""

import ctypes
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache

from ser_core.output import tell

MAX_THREADS = 8  # more do not speed up one clip
STEPS_AHEAD = 4  # for each worker, so that one long clip leaves no core idle

_in_worker = ContextVar("in_worker", default=False)


@cache
def cores() -> int:
    """Physical cores, within a container's quota: a Space sees its host's many, and may use two."""
    from joblib import cpu_count

    return int(cpu_count(only_physical_cores=True))


def threads_per_pass() -> int:
    return 1 if _in_worker.get() else min(MAX_THREADS, cores())


def in_order[T, U](work: Callable[[T], U], steps: Iterable[T], workers: int) -> Iterator[U]:
    """The results of threads whose network passes take one core each. For many clips, that beats sharing the cores.

    They run only a little ahead, so they stop soon after the caller does.
    """
    pool, ahead = ThreadPoolExecutor(workers, initializer=_in_worker.set, initargs=(True,)), deque[Future[U]]()
    try:
        for step in steps:
            ahead.append(pool.submit(work, step))
            if len(ahead) == STEPS_AHEAD * workers:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def on_zero_gpu() -> bool:
    return os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")


@cache
def device() -> str:
    if on_zero_gpu():  # no visitor's quota can run out if no GPU is asked for
        return "cpu"
    try:  # asking the driver first spares CPU machines the seconds that importing torch takes
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return "cpu"
    import torch

    if not torch.cuda.is_available():
        return "cpu"
    gpu = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"  # under a launcher each process has its own
    try:  # torch also lists a GPU that it has no kernels for
        ones = torch.ones(1, 8, 8, device=gpu)
        torch.conv1d(ones @ ones, ones).sum().item()
    except Exception as error:
        tell(f"The GPU cannot be used, so the CPU is: {str(error).strip().partition(chr(10))[0]}")
        return "cpu"
    return gpu


def trains_in_bfloat16() -> bool:
    """Mixed precision is several times faster where the hardware has it, and far slower elsewhere."""
    import torch

    if device() != "cpu":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())
