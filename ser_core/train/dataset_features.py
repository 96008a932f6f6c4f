"""Everything that a recipe trains and tests on, as features."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from ser_core.corpora import Clip
from ser_core.corpora.clips import thinned
from ser_core.train.dataset import Dataset
from ser_core.train.extraction import Viewer, extract_features
from ser_core.train.feature_table import FeatureTable
from ser_core.train.folds import Fold
from ser_core.train.views import Probe, View, probe_views, training_views
from ser_core.types import Word


@dataclass(frozen=True)
class DatasetFeatures:
    dataset: Dataset  # after fine-tuning, its recipe names the tuned encoder
    training: FeatureTable

    @classmethod
    def extract(cls, dataset: Dataset) -> "DatasetFeatures":
        if dataset.recipe.fine_tuning:
            from ser_core.train.fine_tuning import fine_tuned  # the Trainer takes seconds to import

            dataset = fine_tuned(dataset, dataset.recipe.fine_tuning)
        recipe, sounds, tables = dataset.recipe, dataset.sounds(held_out=False), []
        for corpus in recipe.corpora:
            if corpus.views:
                viewer = partial(training_views, count=corpus.views, sounds=sounds, seed=recipe.seed)
                tables.append(_table(dataset, dataset.training_clips(corpus), viewer, corpus.name))
        return cls(dataset, FeatureTable.joined(tables))

    def probes(self) -> FeatureTable:
        """The views of every clip that a model is tested on."""
        dataset = self.dataset
        whole_corpora = Fold((*dataset.recipe.evaluation.leave_out, *dataset.test_only))
        tables: list[FeatureTable] = []
        for name, clips in dataset.clips.items():
            if tested := [clip for clip in clips if any(fold.holds(clip) for fold in (whole_corpora, *dataset.folds))]:
                tables += self._probes_of(name, tested)
        return FeatureTable.joined(tables)

    def _probes_of(self, name: str, clips: list[Clip]) -> Iterator[FeatureTable]:
        """Every clip whole and as its top 4 words. The other views cost more, so a large corpus is thinned for them."""
        dataset, recipe = self.dataset, self.dataset.recipe
        sounds = dataset.sounds(held_out=True)
        sample = thinned(clips, math.ceil(len(clips) / recipe.evaluation.max_test_clips))
        in_full = set(sample)

        def viewer(clip: Clip, words: list[Word]) -> list[View]:
            views = probe_views(clip, words, sounds, recipe.seed)
            return views if clip in in_full else views[: Probe.TOP_1]

        yield _table(dataset, clips, viewer, f"{name}, testing")
        if recipe.evaluation.transcribe and name in (*recipe.cross_validated, *dataset.test_only):
            untold = [replace(clip, text="", language="", transcript=None) for clip in sample]
            rows = _table(dataset, untold, viewer, f"{name}, transcribed")
            rows = rows.where(rows.view < Probe.TOP_1)
            yield replace(rows, view=rows.view + Probe.TRANSCRIBED_WHOLE)


def _table(dataset: Dataset, clips: list[Clip], viewer: Viewer, title: str) -> FeatureTable:
    return extract_features(clips, viewer, dataset.recipe.feature_sets(), dataset.recipe.language_models, title)
