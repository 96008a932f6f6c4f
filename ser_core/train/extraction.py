"""Clips -> their words' times, and the features of their views. Both come from the functions that serve the app."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple
from functools import partial

import numpy as np

from ser_core.corpora import Clip
from ser_core.errors import InputError, NoWordsError
from ser_core.output import some, tell
from ser_core.pipeline.audio import load_audio
from ser_core.pipeline.features import FeatureSet, finite
from ser_core.pipeline.informativeness import why_unavailable
from ser_core.pipeline.languages import chosen_language
from ser_core.pipeline.prosody import Prosody, word_prosody
from ser_core.pipeline.selection import join
from ser_core.pipeline.transcript_files import read_transcript
from ser_core.pipeline.words import corpus_words
from ser_core.train.cache import Cache, content_hash, features_key, words_key
from ser_core.train.feature_table import FeatureTable
from ser_core.train.parallel import MAX_LISTED, in_parallel
from ser_core.train.views import View
from ser_core.types import SAMPLE_RATE, Features, Floats, Span, Waveform, Word

type Viewer = Callable[[Clip, list[Word]], Sequence[View | None]]


class ClipAudio:
    """One clip's views as audio. Nothing is decoded or encoded until a feature is missing from the cache."""

    def __init__(self, clip: Clip, words: Sequence[Word]) -> None:
        self.clip = clip
        self.speech = slice(round(words[0].start * SAMPLE_RATE), round(words[-1].end * SAMPLE_RATE))
        self._waveform: Waveform | None = None
        self._views: dict[View, Waveform] = {}
        self._frames: dict[tuple[Span, FeatureSet], Floats] = {}

    def of(self, view: View) -> Waveform:
        if self._waveform is None:
            self._waveform = load_audio(self.clip.path)
        if view not in self._views:
            recorded = view.channel.apply(self._waveform, self.speech)
            self._views[view] = view.channel.at_speed(join(recorded, view.spans))
        return self._views[view]

    def features(self, view: View, feature_set: FeatureSet) -> Features:
        if not view.within:
            return finite(feature_set(self.of(view)))
        key = view.within, feature_set
        if key not in self._frames:
            self._frames[key] = feature_set.frames(self.of(View((view.within,))))
        return finite(feature_set.pooled(_frames_inside(self._frames[key], view.within, view.spans)))


def extract_features(
    clips: Sequence[Clip],
    viewer: Viewer,
    feature_sets: Sequence[FeatureSet],
    language_models: Mapping[str, str],
    title: str,
) -> FeatureTable:
    return features_of(timed_words(clips, language_models, f"{title}: timing the words"), viewer, feature_sets, title)


def features_of(
    words: Mapping[Clip, list[Word]], viewer: Viewer, feature_sets: Sequence[FeatureSet], title: str
) -> FeatureTable:
    """Clips in which no word was found are left out, and named."""
    store, keys = Cache(), {feature_set: features_key(feature_set) for feature_set in feature_sets}

    def rows_of(clip: Clip) -> list[tuple[Features, float, int]]:
        audio, rows = ClipAudio(clip, words[clip]), []
        for index, view in enumerate(viewer(clip, words[clip])):
            if view:
                blocks = [
                    store.floats(partial(audio.features, view, feature_set), clip.checksum, view, keys[feature_set])
                    for feature_set in feature_sets
                ]
                rows.append((np.concatenate(blocks), view.seconds, index))
        return rows

    spoken = [clip for clip in words if words[clip]]
    results = in_parallel(rows_of, spoken, f"{title}: features")
    if silent := [clip.path.name for clip in words if not words[clip]]:
        tell(f"Left out {len(silent)} clips in which no words were found: {some(silent, MAX_LISTED)}")
    if not any(results):
        raise InputError("No speech was found in any clip.")
    vectors, seconds, places = zip(*(row for rows in results for row in rows), strict=True)
    owners = [clip for clip, rows in zip(spoken, results, strict=True) for _ in rows]
    return FeatureTable(owners, np.stack(vectors), np.array(seconds, np.float32), np.array(places))


def _frames_inside(frames: Floats, within: Span, spans: Sequence[Span]) -> Floats:
    """The frames of these spans, and at least one of each."""
    count = frames.shape[1]
    kept: list[int] = []
    for span in spans:
        first, last = (round((time - within.start) / within.duration * count) for time in (span.start, span.end))
        kept += range(min(first, count - 1), min(max(last, first + 1), count))
    return frames.take(kept, axis=1)


def timed_words(clips: Sequence[Clip], language_models: Mapping[str, str], title: str) -> dict[Clip, list[Word]]:
    for checkpoint in language_models.values():
        if reason := why_unavailable(checkpoint):  # the app falls back on unigram surprisal; an experiment must not
            raise InputError(reason)
    store, key = Cache(), words_key(language_models)

    def compute(clip: Clip) -> bytes:
        try:
            said = read_transcript(clip.transcript) if clip.transcript else clip.text
            words = corpus_words(load_audio(clip.path), said, chosen_language(clip.language), language_models)
        except NoWordsError:
            words = []
        return json.dumps([astuple(word) for word in words]).encode()

    def words_of(clip: Clip) -> list[Word]:
        said = content_hash(clip.transcript) if clip.transcript else clip.text
        stored = store.get(partial(compute, clip), clip.checksum, said, clip.language, key)
        return [Word(*fields) for fields in json.loads(stored)]

    return dict(zip(clips, in_parallel(words_of, clips, title), strict=True))


def measured_prosody(words: Mapping[Clip, list[Word]], title: str) -> dict[Clip, list[Prosody]]:
    store = Cache()

    def compute(clip: Clip) -> bytes:
        return json.dumps(word_prosody(load_audio(clip.path), words[clip])).encode()

    def prosody_of(clip: Clip) -> list[Prosody]:
        stored = store.get(partial(compute, clip), "prosody", clip.checksum, [word.span for word in words[clip]])
        return [Prosody(*fields) for fields in json.loads(stored)]

    return dict(zip(words, in_parallel(prosody_of, list(words), title), strict=True))
