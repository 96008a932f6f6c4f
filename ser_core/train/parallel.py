"""Work on every clip, shared among the cores and, under `accelerate launch`, among the processes."""

import os
from collections.abc import Callable, Sequence
from itertools import batched
from typing import Any

from tqdm import tqdm

from ser_core.corpora import Clip
from ser_core.errors import CheckpointError, InputError
from ser_core.inference import hardware

CHUNK = 2000  # clips in hand at once
MAX_LISTED = 50


def launched() -> bool:
    return int(os.environ.get("WORLD_SIZE", 1)) > 1


def is_main() -> bool:
    """The one process that writes results."""
    return not launched() or os.environ["RANK"] == "0"


def in_parallel[T](work: Callable[[Clip], T], clips: Sequence[Clip], title: str) -> list[T]:
    """One clip on each core. The clips that cannot be used are named together, at the end."""

    def attempt(clip: Clip) -> T | InputError:
        try:
            return work(clip)
        except CheckpointError:
            raise
        except InputError as error:
            return InputError(f"{clip.path}: {error}")

    results: list[Any] = []
    workers = max(1, hardware.cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
    with tqdm(desc=title, total=len(clips), unit="clip", mininterval=1, disable=not is_main()) as progress:
        for chunk in batched(clips, CHUNK):
            share, done = _share(chunk), []
            for result in hardware.in_order(attempt, share, workers):
                done.append(result)
                progress.update(round(len(chunk) / len(share)))
            results += _gathered(done)
    if failures := [str(result) for result in results if isinstance(result, InputError)]:
        more = f"\nand {len(failures) - MAX_LISTED} more." if len(failures) > MAX_LISTED else ""
        raise InputError(f"{len(failures)} files cannot be used:\n" + "\n".join(failures[:MAX_LISTED]) + more)
    return results


def _share(clips: Sequence[Clip]) -> Sequence[Clip]:
    if not launched():
        return clips
    state = process_state()
    return clips[len(clips) * state.process_index // state.num_processes :
                 len(clips) * (state.process_index + 1) // state.num_processes]  # fmt: skip


def _gathered(results: list[Any]) -> list[Any]:
    if not launched():
        return results
    from accelerate import utils

    return list(utils.gather_object(results))


def process_state() -> Any:
    from accelerate import PartialState

    return PartialState(cpu=hardware.device() == "cpu")
