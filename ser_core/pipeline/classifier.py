"""The head that turns features into probabilities, and its folder: `model.safetensors` and `card.json`."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from ser_core.errors import InputError
from ser_core.files import is_file, write_together
from ser_core.pipeline.features import FeatureSet
from ser_core.pipeline.hub_classifier import card_and_weights, is_checkpoint
from ser_core.types import Features, Floats, Logits, Prediction

type Weights = dict[str, Floats]

FORMAT_VERSION = 1
PARTS = ("weight", "bias")  # of a layer
SHIPPED = Path(__file__).parents[1] / "models"
ENCODER_FOLDER = "./encoder"  # a fine-tuned encoder, inside the model's folder


@dataclass(frozen=True)
class Classifier:
    """`weights` holds `layer0.weight`, `layer0.bias`, `layer1...`, with a ReLU between layers, and `neutral`."""

    card: dict[str, Any]
    weights: Weights

    @property
    def labels(self) -> list[str]:
        return list(self.card["labels"])

    @cached_property
    def feature_sets(self) -> list[FeatureSet]:
        return [FeatureSet.parse(settings) for settings in self.card["features"]]

    @property
    def depth(self) -> int:
        return sum(name.endswith(".weight") for name in self.weights)

    @property
    def can_calibrate(self) -> bool:
        return "neutral" in self.weights

    def logits(self, features: Features) -> Logits:
        """For one vector or for rows of them."""
        return self._layer(self.depth - 1, self.hidden(features))

    def hidden(self, features: Features) -> Features:
        """What the last layer is given."""
        for index in range(self.depth - 1):
            features = np.maximum(self._layer(index, features), 0)
        return features

    def with_top(self, top: Weights) -> Weights:
        """These layers in place of the last."""
        kept = {
            f"layer{index}.{part}": self.weights[f"layer{index}.{part}"]
            for index in range(self.depth - 1)
            for part in PARTS
        }
        return kept | {
            f"layer{self.depth - 1 + index}.{part}": top[f"layer{index}.{part}"]
            for index in range(len(top) // len(PARTS))
            for part in PARTS
        }

    def _layer(self, index: int, inputs: Features) -> Features:
        # Not `@`: it wakes NumPy's BLAS threads, which then spin and take a core from the next network pass.
        outputs: Features = np.einsum("...i,io->...o", inputs, self.weights[f"layer{index}.weight"])
        outputs += self.weights[f"layer{index}.bias"]
        return outputs

    def predict(self, features: Features, seconds: float) -> Prediction:
        probabilities = calibrated(self.logits(features), seconds, self.card["calibration"])
        return Prediction(dict(zip(self.labels, probabilities.tolist(), strict=True)), self.card.get("confident_from"))

    def voice_offset(self, neutral_features: Features) -> Features:
        """What to subtract from a speaker's features, given those of one neutral sentence of theirs."""
        if not self.can_calibrate:
            raise InputError(
                "This model does not know what a neutral voice is like, so it cannot be calibrated to one."
            )
        strength: float = self.card["voice_strength"]
        return (neutral_features - self.weights["neutral"]) * np.float32(strength)

    def save(self, folder: Path) -> None:
        weights = {name: np.ascontiguousarray(values, np.float32) for name, values in self.weights.items()}
        card = json.dumps({"format_version": FORMAT_VERSION, **self.card}, indent=1, ensure_ascii=False) + "\n"
        write_together({folder / "model.safetensors": safetensors.numpy.save(weights), folder / "card.json": card})

    @classmethod
    def load(cls, model: str | os.PathLike[str]) -> "Classifier":
        """A shipped model by name, a folder that `ser train` wrote, or a transformers audio classifier."""
        folder = SHIPPED / model if model in shipped_models() else Path(model)
        if not is_file(folder / "card.json"):
            if is_checkpoint(os.fspath(model)):
                return cls(*card_and_weights(os.fspath(model)))
            raise InputError(
                f"There is no model {os.fspath(model)!r}. Choose {', '.join(shipped_models())}, a folder from "
                "`ser train`, or a transformers audio classifier as OWNER/NAME or a folder."
            )
        try:
            card = json.loads((folder / "card.json").read_bytes())
            if card["format_version"] > FORMAT_VERSION:
                raise InputError(f"The model in {folder} needs a newer release of this program. Upgrade it.")
            for block in card["features"]:
                if block.get("checkpoint") == ENCODER_FOLDER:
                    block["checkpoint"] = str((folder / ENCODER_FOLDER).resolve(strict=True))
            classifier = cls(card, safetensors.numpy.load_file(folder / "model.safetensors"))
            classifier.predict(np.zeros(len(classifier.weights["layer0.weight"]), np.float32), 1.0)
            classifier.feature_sets  # noqa: B018 (a damaged card should fail here, not in the middle of an analysis)
        except InputError:
            raise
        except (OSError, ValueError, KeyError, TypeError, AttributeError, SafetensorError) as error:
            raise InputError(f"The model in {folder} is damaged ({error!r}). Copy or train it again.") from error
        return classifier


def calibrated(logits: Logits, seconds: Any, calibration: dict[str, list[float]]) -> Floats:
    """Probabilities. Less audio is less evidence, so the logits' scale depends on its length."""
    scale = np.interp(np.log(seconds), np.log(calibration["seconds"]), calibration["scale"])[..., None]
    odds = np.exp(scale * (logits - logits.max(axis=-1, keepdims=True)))
    probabilities: Floats = odds / odds.sum(axis=-1, keepdims=True)
    return probabilities


def shipped_models() -> list[str]:
    return sorted(card.parent.name for card in SHIPPED.glob("*/card.json"))
