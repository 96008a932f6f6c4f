"""A transformers audio classifier as a model: its logits are the features, and the head passes them on."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from ser_core.errors import CheckpointError
from ser_core.files import is_file
from ser_core.inference import runtime
from ser_core.inference.checkpoints import checkpoint_config, located
from ser_core.inference.specs import AudioClassifierSpec
from ser_core.types import Floats

HUB_NAME = re.compile(r"(\w[\w.-]*)/\w[\w.-]*")


def is_checkpoint(model: str) -> bool:
    """A mistyped path is not sent to the Hub."""
    name = HUB_NAME.fullmatch(model)
    return is_file(Path(model, "config.json")) or bool(name and not Path(name[1]).exists())


def card_and_weights(model: str) -> tuple[dict[str, Any], dict[str, Floats]]:
    config = checkpoint_config(model)
    if not any(name.endswith("Classification") for name in config.get("architectures") or []):
        raise CheckpointError(f"{model} is not an audio classifier. To build one on an encoder, use `ser train`.")
    names = config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}  # transformers leaves its default unsaid
    labels = [str(names[index]) for index in sorted(names, key=int)]
    if config.get("problem_type") == "regression" or len(set(labels)) < max(2, len(labels)):
        raise CheckpointError(f"{model} does not choose among classes: its outputs are {', '.join(labels)}.")
    checkpoint, revision = located(model)
    runtime.load(AudioClassifierSpec(checkpoint, revision=revision))  # now, and not in the middle of an analysis
    card = {
        "description": "A transformers audio classifier. It has no measured scores here",
        "labels": labels,
        # Its own feature extractor decides about the level.
        "features": [{"kind": "classifier", "checkpoint": checkpoint, "revision": revision, "keep_level": True}],
        "calibration": {"seconds": [1], "scale": [1]},
    }
    return card, {
        "layer0.weight": np.eye(len(labels), dtype=np.float32),
        "layer0.bias": np.zeros(len(labels), np.float32),
    }
