"""What the networks share."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from ser_core.inference.checkpoints import configure_hub

os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"  # or transformers asks the Hub to convert such a file, at every load
transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]


class Network(nn.Module):
    # Text has few rows, so it is quantised in blocks of this size, which is finer. Audio is faster without.
    block: int | None = None
    # Linear layers, by a part of their name, that must stay in float32, and that need a scale for each frame.
    exact: tuple[str, ...] = ()
    by_frame: tuple[str, ...] = ()

    def example(self, speech: Tensor) -> tuple[Tensor, ...]:
        """A typical call, to trace and calibrate with."""
        return (speech,)

    def save(self, folder: Path) -> None:
        """As a transformers checkpoint. Only the encoders that can be fine-tuned need it."""
        raise NotImplementedError


def pretrained(kind: Any, checkpoint: str, revision: str | None, **settings: Any) -> Any:
    """Some publishers have only a `pytorch_model.bin`. It is read as plain tensors, so it can run no code.

    Nor do we take the compiled kernels that transformers would fetch from the Hub for a GPU.
    """
    return from_hub(kind, checkpoint, revision, weights_only=True, use_kernels=False, dtype=torch.float32, **settings)


def from_hub(kind: Any, checkpoint: str, revision: str | None = None, **settings: Any) -> Any:
    """What is on disk is used without asking the network, and no checkpoint's own code is run."""
    configure_hub()
    load = partial(kind.from_pretrained, checkpoint, revision=revision, trust_remote_code=False, **settings)
    try:
        return load(local_files_only=True)
    except (OSError, ValueError):
        return load()


def linear(weight: Tensor, bias: Tensor | None) -> nn.Linear:
    layer = nn.Linear(1, 1, bias=False)
    layer.weight = nn.Parameter(weight.contiguous())
    layer.register_parameter("bias", None if bias is None else nn.Parameter(bias))
    return layer
