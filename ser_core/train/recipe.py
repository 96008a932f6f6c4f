"""A TOML recipe: what to train on, with which features, and how to test it. docs/training.md lists the keys."""

import tomllib
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from ser_core.corpora import READERS, ReadOptions
from ser_core.errors import InputError
from ser_core.files import read_text
from ser_core.inference.checkpoints import located
from ser_core.pipeline.classifier import Classifier, shipped_models
from ser_core.pipeline.features import FeatureSet
from ser_core.pipeline.informativeness import LANGUAGE_MODELS
from ser_core.types import METRICS, MODES, Metric, Mode

type Count = Annotated[int, Field(ge=1)]
type Positive = Annotated[float, Field(gt=0)]
type Control = Literal[
    "random", "stretches", "least", "first", "last", "longest", "pooled", "all_words", "utterance", "other_order"
]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Corpus(Section):
    name: str  # its folder
    format: str = ""  # by default, the first that the folder fits
    table: str = ""  # that holds its labels, where it has several
    columns: dict[str, str] = {}  # from our name to the table's
    skip_missing: bool = False
    transcripts: bool = False  # use those beside the recordings
    views: Annotated[int, Field(ge=0)] = 6  # of each clip, for training; 0 makes it a test set only
    weight: Positive = 1
    every: Count = 1  # use one clip in so many
    held_out: list[str] = []  # speakers who are tested and never trained on
    credit: str = ""

    @field_validator("format")
    @classmethod
    def known_format(cls, name: str) -> str:
        if name and name not in READERS:
            raise ValueError(f"choose one of {', '.join(READERS)}")
        return name


class HeadSettings(Section):
    kind: Literal["ensemble", "paper", "svm", "forest"] = "ensemble"
    # The ensemble's.
    components: Count = 768
    shrinkage: Positive = 4
    discriminant_weight: Annotated[float, Field(ge=0)] = 0.5
    hidden: Count = 256
    steps: Annotated[int, Field(ge=10)] = 800
    noise: Annotated[float, Field(ge=0)] = 1.5
    voice_transfer: Annotated[float, Field(ge=0)] = 0.7
    networks: Count = 1
    votes: Annotated[float, Field(ge=0, le=1)] = 0
    # The paper's network's.
    layers: Annotated[list[Count], Field(min_length=1)] = [256, 128, 64, 32]
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1
    learning_rate: Positive = 1e-4
    batch: Count = 200
    epochs: Count = 100
    # Both.
    ordinary_neutral: Annotated[float, Field(gt=0, lt=1)] | None = None
    confident_accuracy: Annotated[float, Field(gt=0, lt=1)] | None = None
    voice_strength: Annotated[float, Field(ge=0, le=1)] = 0.5


class FineTuning(Section):
    epochs: Positive = 2
    batch: Count = 2
    accumulation: Count = 16
    learning_rate: Positive = 5e-5
    save_every: Count = 20  # optimiser steps


class Augmentation(Section):
    noise: str = ""  # folders beside the corpora
    rooms: str = ""


class Evaluation(Section):
    cross_validate: str | list[str] = ""  # a corpus, or several in turn; by default the first
    # How many, each one's test speakers, or the publisher's own split.
    folds: Annotated[int, Field(ge=2)] | Annotated[list[list[str]], Field(min_length=1)] | Literal["official"] = 6
    leave_out: list[str] = []
    max_test_clips: Count = 1500
    transcribe: bool = False
    transfer: bool = False


class Selection(Section):
    features: list[str] = []  # by name; by default all
    metrics: Annotated[list[Metric], Field(min_length=1)] = list(METRICS)  # the controls go with the first
    modes: list[Mode] = list(MODES)
    n: Annotated[list[Count], Field(min_length=1)] = [1, 2, 3, 4, 5, 6]
    order: Literal["spoken", "ranked"] = "spoken"
    controls: list[Control] = list(get_args(Control.__value__))
    without_controls: list[str] = []  # features that get only the grid and the whole clip's conditions
    published: str = ""  # a CSV beside the recipe, with figures to show beside ours
    shares: list[Annotated[int, Field(ge=1, le=100)]] = []  # percent of the speech, for selections of equal duration
    sentence_folds: Annotated[int, Field(ge=2)] | None = None  # also test on sentences that were not trained on
    single_words: bool = False  # model each word's evidence and its prosody
    questions: list[str] = []  # written before the run, and copied to its report


class Splits(Section):
    development: dict[str, list[str]] = {}
    held_out: dict[str, list[str]] = {}


class Recipe(Section):
    description: str = ""
    licence: str = ""
    seed: Annotated[int, Field(ge=0)] = 0
    labels: list[str] = []  # by default, those that the training corpora have
    rename: dict[str, str] = {}
    # Not the app's whole table, so that no result depends on which of those happen to download.
    language_models: dict[str, str] = {"en": LANGUAGE_MODELS["en"]}
    features: Annotated[list[dict[str, Any]], Field(min_length=1)]
    corpora: Annotated[list[Corpus], Field(min_length=1)]
    augmentation: Augmentation | None = None
    head: HeadSettings = HeadSettings()
    fine_tuning: FineTuning | None = None
    evaluation: Evaluation = Evaluation()
    splits: Splits = Splits()
    selection: Selection | None = None
    systems: dict[str, dict[str, Any]] = {}  # by name, the keys in which each differs from this recipe

    @classmethod
    def load(cls, path: Path, overrides: Sequence[str] = ()) -> "Recipe":
        settings = _toml(path)
        for override in overrides:
            _override(settings, override)
        if isinstance(settings.get("splits"), str):
            settings["splits"] = _toml(path.parent / settings["splits"])
        return cls.checked(settings, str(path))

    @classmethod
    def checked(cls, settings: dict[str, Any], source: str) -> "Recipe":
        try:
            recipe = cls.model_validate(settings)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
            raise InputError(f"{source} is not a valid recipe. {'; '.join(faults)}.") from error
        trained = [corpus.name for corpus in recipe.corpora if corpus.views]
        if len(set(recipe.labels)) < len(recipe.labels) or len({c.name for c in recipe.corpora}) < len(recipe.corpora):
            raise InputError(f"{source} names a label or a corpus twice.")
        for name in (*recipe.cross_validated, *recipe.evaluation.leave_out):
            if name not in trained:
                raise InputError(f"{source} evaluates on {name!r}, which is not among its training corpora {trained}.")
        if (recipe.evaluation.leave_out or recipe.evaluation.transfer) and len(trained) < 2:
            raise InputError(f"{source} leaves out its only training corpus.")
        if recipe.fine_tuning and (
            recipe.evaluation.leave_out or [f.get("kind") for f in recipe.features] != ["encoder"]
        ):
            raise InputError(
                f"{source} fine-tunes, so it needs one encoder as its features and can leave no corpus out."
            )
        if len(recipe.cross_validated) > 1 and (recipe.fine_tuning or recipe.selection or recipe.systems):
            raise InputError(f"{source} fine-tunes or is an experiment, so it can cross-validate only one corpus.")
        if recipe.fine_tuning and (recipe.selection or recipe.evaluation.transfer):
            raise InputError(f"{source} cannot fine-tune within a selection study or a transfer matrix.")
        is_plain = len(recipe.features) == 1 and not (recipe.fine_tuning or recipe.selection)
        if recipe.base_name and not (is_plain and recipe.head.kind in ("ensemble", "paper")):
            raise InputError(
                f"{source} starts from the model {recipe.base_name}, so it can have no other features, "
                "no fine-tuning, no selection study and no classic head."
            )
        return recipe

    def changed(self, changes: dict[str, Any], source: str = "The recipe") -> "Recipe":
        """Sections are merged key by key, and anything else is replaced."""
        settings = self.model_dump()
        for key, value in changes.items():
            both = isinstance(value, dict) and isinstance(settings.get(key), dict) and key != "systems"
            settings[key] = settings[key] | value if both else value
        return self.checked(settings, source)

    @property
    def cross_validated(self) -> list[str]:
        named = self.evaluation.cross_validate or self.corpora[0].name
        return [named] if isinstance(named, str) else named

    @property
    def base_name(self) -> str:
        """The shipped model that is named as the encoder, if one is."""
        named = (str(settings.get("checkpoint")) for settings in self.features)
        return next((name for name in named if name in shipped_models()), "")

    def base(self) -> Classifier | None:
        """Its last layer is replaced by the new head."""
        return _shipped(self.base_name) if self.base_name else None

    def feature_sets(self) -> list[FeatureSet]:
        base = self.base()
        return base.feature_sets if base else [pinned(settings) for settings in self.features]

    def read_options(self, corpus: Corpus) -> ReadOptions:
        return ReadOptions(
            corpus.format, corpus.table, corpus.columns, self.rename, corpus.skip_missing, corpus.transcripts,
            spellings=self.labels,
        )  # fmt: skip

    def with_options(self, options: ReadOptions) -> "Recipe":
        """The command line's, for the recipe's only corpus."""
        given = {key: value for key, value in asdict(options).items() if value and key in Corpus.model_fields}
        if given and len(self.corpora) > 1:
            raise InputError(f"The recipe has several corpora. Set {', '.join(given)} in the one that needs it.")
        first, *others = (corpus.model_dump() for corpus in self.corpora)
        given["columns"] = first["columns"] | given.get("columns", {})
        return self.changed({"corpora": [first | given, *others], "rename": dict(options.rename)})


@cache
def _shipped(name: str) -> Classifier:
    return Classifier.load(name)


def pinned(settings: dict[str, Any]) -> FeatureSet:
    """With an encoder's revision, so that a model card names the very weights."""
    features = FeatureSet.parse({key: value for key, value in settings.items() if key != "name"})
    if not features.checkpoint or features.revision:
        return features
    checkpoint, revision = located(features.checkpoint)
    return replace(features, checkpoint=checkpoint, revision=revision)


def _toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} cannot be read as TOML: {error}") from error


def _override(settings: dict[str, Any], override: str) -> None:
    """`head.epochs=50`, or `features.NAME.checkpoint=...` for the item of a list that has this name."""
    key, equals, text = override.partition("=")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text
    *parents, last = key.strip().split(".")
    place: Any = settings
    for parent in parents:
        if isinstance(place, list):
            place = next((item for item in place if isinstance(item, dict) and item.get("name") == parent), None)
        elif isinstance(place, dict):
            place = place.setdefault(parent, {})
    if not equals or not isinstance(place, dict):
        raise InputError(f"--set {override} names nothing in the recipe. Write it as in --set head.epochs=50.")
    place[last] = value
