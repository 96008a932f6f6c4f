"""A recipe's clips and sounds, found on disk and checked before any long work."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold

from ser_core import corpora
from ser_core.corpora import Clip, ReadOptions, audio_files
from ser_core.corpora.clips import thinned
from ser_core.errors import InputError
from ser_core.files import is_file, is_folder
from ser_core.output import some, tell
from ser_core.pipeline.audio import load_audio
from ser_core.pipeline.languages import chosen_language
from ser_core.pipeline.transcript_files import read_transcript
from ser_core.train.augmentation import Sound, Sounds
from ser_core.train.cache import Cache, content_hash
from ser_core.train.folds import Fold
from ser_core.train.parallel import in_parallel
from ser_core.train.recipe import Corpus, Recipe
from ser_core.types import SAMPLE_RATE, Mask


@dataclass(frozen=True)
class Dataset:
    recipe: Recipe  # with its labels and formats filled in
    data: Path
    clips: dict[str, list[Clip]]
    folds: list[Fold] = field(init=False)  # of each cross-validated corpus in turn
    development: dict[str, set[str]] = field(init=False)  # by corpus, the speakers that anything may be chosen on

    def __post_init__(self) -> None:
        # Now, so that a fault in them does not wait for the features.
        object.__setattr__(self, "folds", [fold for name in self.recipe.cross_validated for fold in self._folds(name)])
        object.__setattr__(self, "development", self._development())

    @classmethod
    def read(cls, recipe: Recipe, data: Path) -> "Dataset":
        found, settings = {}, []
        for corpus in recipe.corpora:
            folder = corpus_folder(recipe, data, corpus.name)
            layout, clips = labelled_clips(folder, recipe.read_options(corpus))
            settings.append(corpus.model_dump() | {"format": layout})
            others = sorted({clip.emotion for clip in clips} - set(recipe.labels)) if recipe.labels else []
            if others:
                tell(f"Skipping labels that the recipe lacks: {some(others)}. Keep one with --map {others[0]}=LABEL.")
            kept = [replace(clip, corpus=corpus.name) for clip in clips if clip.emotion not in others]
            found[corpus.name] = thinned(kept, corpus.every)
            if not found[corpus.name]:
                raise InputError(f"{folder} has no clips with the recipe's labels, {', '.join(recipe.labels)}.")
        trained = {clip.emotion for corpus in recipe.corpora if corpus.views for clip in found[corpus.name]}
        labels = recipe.labels or sorted(trained)
        if unseen := set(labels) - trained:
            raise InputError(f"No training clip is labelled {', '.join(sorted(unseen))}. Take it out of the labels.")
        if len(labels) < 2:
            raise InputError(f"The only label is {labels[0]}. At least two are needed.")
        usable = checked([clip for clips in found.values() for clip in clips if clip.emotion in labels])
        by_corpus = {name: [clip for clip in usable if clip.corpus == name] for name in found}
        return cls(recipe.changed({"labels": labels, "corpora": settings}), data, by_corpus)

    def changed(self, changes: dict[str, Any]) -> "Dataset":
        return replace(self, recipe=self.recipe.changed(changes))

    @property
    def notes(self) -> list[str]:
        """What a reader of the scores must know about the splits."""
        notes = [
            f"Speakers are unknown for clips of {name}, so one voice may be on both sides."
            for name, clips in self.clips.items()
            if not all(clip.speaker for clip in clips)
        ]
        notes += [
            f"{corpus.name} has no speaker ids. Each dialogue stays on one side, but an actor may be in several."
            for corpus in self.recipe.corpora
            if corpus.format == "resd"
        ]
        if base := self.recipe.base():
            notes += [
                f"The model {self.recipe.base_name} was trained on {corpus.name}, so its speakers are not unseen."
                for corpus in self.recipe.corpora
                if any(
                    corpora.trained_on(base.card, corpus.format, corpus.name, own)
                    for own in self._speakers(corpus.name)
                )
            ]
        if self.development.keys() & self.clips.keys():
            notes.append(
                "Scores are those of the final speakers. Settings and calibration are chosen on the development ones."
            )
        return notes

    @property
    def test_only(self) -> tuple[str, ...]:
        return tuple(corpus.name for corpus in self.recipe.corpora if not corpus.views)

    def folds_of(self, corpus: str) -> list[Fold]:
        return [fold for fold in self.folds if fold.corpora == (corpus,)]

    def training_clips(self, corpus: Corpus) -> list[Clip]:
        return [clip for clip in self.clips[corpus.name] if corpus.views and clip.speaker not in corpus.held_out]

    def is_development(self, clips: Sequence[Clip]) -> Mask:
        return np.array([clip.voice in self.development.get(clip.corpus, ()) for clip in clips], dtype=bool)

    def _speakers(self, corpus: str) -> list[str]:
        return sorted({clip.voice for clip in self.clips[corpus]})

    def _folds(self, name: str) -> list[Fold]:
        """Fine-tuning is too slow for more than the first."""
        folds = self.recipe.evaluation.folds
        if self.recipe.evaluation.transfer:
            return []
        if folds == "official":
            if not {"train", "test"} <= {clip.part for clip in self.clips[name]}:
                raise InputError(f"{name} has no official split into train and test. Give a number of folds.")
            return [Fold((name,), part="test")]
        speakers = self._speakers(name)
        if isinstance(folds, int):
            if len(speakers) < 2:
                raise InputError(f"{name} has only one speaker, so it cannot be tested on unseen ones.")
            splitter = GroupKFold(min(folds, len(speakers)), shuffle=True, random_state=self.recipe.seed)
            folds = [[speakers[place] for place in test] for _, test in splitter.split(speakers, groups=speakers)]
        elif unknown := sorted({speaker for fold in folds for speaker in fold} - set(speakers)):
            raise InputError(f"The folds name speakers that {name} does not have: {', '.join(unknown)}.")
        return [Fold((name,), tuple(fold)) for fold in folds[: 1 if self.recipe.fine_tuning else None] if fold]

    def _development(self) -> dict[str, set[str]]:
        """As the recipe lists them. Where something must be chosen on a corpus that has none, every other speaker."""
        recipe = self.recipe
        chosen_on = [*recipe.evaluation.leave_out, *(self.test_only if recipe.head.ordinary_neutral else ())]
        development = {name: set(speakers) for name, speakers in recipe.splits.development.items()}
        for name in chosen_on:
            if not development.get(name, set()).intersection(self._speakers(name)):
                development[name] = set(self._speakers(name)[1::2])
        ordinary = [clip for name in self.test_only for clip in self.clips[name] if clip.emotion == "neutral"]
        if recipe.head.ordinary_neutral and not any(clip.voice in development[clip.corpus] for clip in ordinary):
            raise InputError(
                "head.ordinary_neutral needs neutral speech by at least two speakers that is not trained on. "
                "Add such a corpus with views = 0, or take the key out."
            )
        return development

    def sounds(self, held_out: bool) -> Sounds | None:
        """The noises and the rooms for training, or those held out for testing."""
        if not (augmentation := self.recipe.augmentation):
            return None

        def of(kind: str, name: str) -> list[Sound]:
            files = audio_files(self.data / name) if name else []
            if name and not files:
                raise InputError(f"There is no audio in {self.data / name}, which the recipe augments with.")
            prefixes = tuple(self.recipe.splits.held_out.get(kind, ()))
            return [Sound(file) for file in files if file.stem.startswith(prefixes) == held_out]

        return Sounds(of("noise", augmentation.noise), of("rooms", augmentation.rooms))


def corpus_folder(recipe: Recipe, data: Path, name: str) -> Path:
    """For a recipe with one corpus, `data` may be that corpus itself."""
    return data if len(recipe.corpora) == 1 and not is_folder(data / name) else data / name


def labelled_clips(folder: Path, options: ReadOptions) -> tuple[str, list[Clip]]:
    """With their format. What was read is said at once, so that a misreading does not cost a whole run."""
    layout, clips = corpora.read(folder, options)
    if clips:
        tell(corpora.summary(folder, options, layout, clips))
    if not options.transcripts:
        corpora.mention_transcripts([clip.path for clip in clips if not clip.text])
    if labelled := [clip for clip in clips if clip.emotion]:
        return layout, labelled
    if layout == "folders":
        raise InputError(f"{folder} has no table, and no folder for each emotion. Name a table with --labels FILE.")
    raise InputError(f"{folder} has no clips in the {layout} format that have a label.")


def checked(clips: list[Clip]) -> list[Clip]:
    """With their lengths and checksums."""
    store = Cache()

    def check(clip: Clip) -> Clip:
        chosen_language(clip.language)
        if clip.transcript:
            read_transcript(clip.transcript)
        try:
            checksum = content_hash(clip.path)
        except OSError as error:
            raise InputError(f"{error.strerror}.") from error
        samples = store.get(lambda: str(load_audio(clip.path).size).encode(), "samples", checksum)
        return replace(clip, seconds=int(samples) / SAMPLE_RATE, checksum=checksum)

    try:
        return in_parallel(check, clips, "Checking the files")
    except InputError as error:
        if missing := sum(not is_file(clip.path) for clip in clips):
            raise InputError(f"{error}\nAdd --skip-missing to go on without the {missing} that are missing.") from error
        raise
