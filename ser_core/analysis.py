"""The stages put together. `analyze` does the costly part once; `compare` does only what a new selection needs."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ser_core.errors import InputError
from ser_core.examples import example_clips
from ser_core.pipeline.audio import load_audio
from ser_core.pipeline.audio_sources import Audio, named_waveform
from ser_core.pipeline.classifier import Classifier, shipped_models
from ser_core.pipeline.features import extract
from ser_core.pipeline.hooks import NO_HOOKS, Hooks
from ser_core.pipeline.informativeness import LANGUAGE_MODELS, language_model, why_unavailable
from ser_core.pipeline.languages import LANGUAGE_NAMES, chosen_language
from ser_core.pipeline.selection import check_selection, join, merge, preferences, ranking, select
from ser_core.pipeline.transcript_files import WordTier, read_transcript
from ser_core.pipeline.transcription import TRANSCRIBERS, EncodedSpeech
from ser_core.pipeline.whisper_tokens import whisper_tokens
from ser_core.pipeline.words import FoundWords, find_words
from ser_core.types import (
    METRICS,
    Features,
    Prediction,
    Result,
    Span,
    UtteranceResult,
    Waveform,
    Word,
    extent,
)

RECOGNISING = "Recognising the emotions"
MIN_CALIBRATION_SECONDS = 1.0


@dataclass(frozen=True)
class Voice:
    """How one speaker and microphone differ from the model's idea of neutral. From `Analyzer.calibrate`."""

    model: str
    offset: Features


@dataclass(frozen=True)
class Analysis(FoundWords):
    """A recording with its timed and scored words, from `Analyzer.analyze`. Selecting among them costs little.

    Attributes:
        file, language, transcript: What was analysed.
        words: Every word in spoken order, with its times and its three scores.

    Example:
        >>> analysis = Analyzer().analyze(example_clips()[-1])
        >>> [word.text for word in analysis.compare("unigram", n=2).words if word.selected]
        ['talking', 'door']
        >>> [word.text for word in analysis.choose([0, 2]).words if word.selected]
        ['Kids', 'talking']
    """

    file: str
    waveform: Waveform = field(repr=False)
    model: str
    classifier: Classifier = field(repr=False)
    no_surprisal: Mapping[str, str] = field(default_factory=dict)  # by language, why it has neither surprisal nor rank
    voice: Voice | None = field(default=None, repr=False)
    encoded: dict[tuple[Span, ...], Features] = field(default_factory=dict, repr=False)

    @property
    def metrics(self) -> list[str]:
        """Those that any of its languages has, the default first."""
        return [metric for metric in METRICS if any(getattr(word, metric) is not None for word in self.words)]

    def compare(self, metric: str | None = None, n: int = 4, mode: str = "top", *, hooks: Hooks = NO_HOOKS) -> Result:
        """The emotion of the words that `metric`, `n` and `mode` select in each utterance, beside the baseline.

        Args:
            metric: "surprisal", "unigram" or "rank". By default surprisal, or unigram in a language without it.
            n: How many words, or which one.
            mode: "top" for the n most informative words, or "independent" for the n-th alone.
        """
        check_settings(metric, n, mode)
        metric = self._available(metric)
        chosen = [select(preferences(utterance, metric), n, mode) for utterance in self.utterances]
        return self._result(chosen, metric, int(n), mode, hooks)

    def choose(self, positions: Collection[int], metric: str | None = None, *, hooks: Hooks = NO_HOOKS) -> Result:
        """The emotion of the words at these positions in `words`, picked by hand."""
        if not set(positions) <= set(range(len(self.words))):
            raise InputError(f"The words have positions 0 to {len(self.words) - 1}, not {sorted(positions)}.")
        picked = {self.words[position] for position in positions}
        chosen = [[place for place, word in enumerate(utterance) if word in picked] for utterance in self.utterances]
        return self._result(chosen, self._available(metric), len(picked), "manual", hooks)

    def sweep(
        self, metric: str | None = None, hooks: Hooks = NO_HOOKS
    ) -> Iterator[tuple[Word, Prediction, Prediction]]:
        """For one utterance, as n grows: the word that joins, the top n's emotion, and that word's alone."""
        scores = preferences(self.words, self._available(metric))
        tops = [[self.words[place].span for place in select(scores, n + 1, "top")] for n in range(len(scores))]
        self.encode([*tops, *([word.span] for word in self.words)], hooks)
        for top, position in zip(tops, ranking(scores), strict=True):
            yield self.words[position], self._predict(top), self._predict([self.words[position].span])

    def _available(self, metric: str | None) -> str:
        if metric and metric not in self.metrics:
            name, reason = LANGUAGE_NAMES[self.language], self.no_surprisal.get(self.language, "")
            raise InputError(f"The metric {metric} is unavailable for {name}. {reason} Choose unigram.")
        return metric or self.metrics[0]

    def _result(self, chosen: list[list[int]], metric: str, n: int, mode: str, hooks: Hooks) -> Result:
        words, parts = [], []
        selections = list(zip(self.utterances, chosen, strict=True))
        selected = [[utterance[position].span for position in positions] for utterance, positions in selections]
        self.encode([*([extent(utterance)] for utterance in self.utterances), *filter(None, selected)], hooks)
        for (utterance, positions), spans in zip(selections, selected, strict=True):
            words += [replace(word, selected=position in positions) for position, word in enumerate(utterance)]
            whole, prediction, reason = extent(utterance), None, None
            if spans:
                prediction = self._predict(spans)
            elif mode == "manual":
                reason = "No word is selected."
            else:
                reason = f"There is no word number {n}: the utterance has only {len(utterance)}."
            language, baseline = utterance[0].language, self._predict([whole])
            own_metric = "unigram" if getattr(utterance[0], metric) is None else metric
            parts.append(UtteranceResult(whole.start, whole.end, prediction, baseline, language, own_metric, reason))

        predicted = [part for part in parts if part.prediction]
        durations = [part.end - part.start for part in predicted or parts]
        return Result(
            file=self.file,
            language=self.language,
            transcript=self.transcript,
            model=self.model,
            metric=metric,
            n=n,
            mode=mode,
            words=words,
            prediction=_mean([part.prediction for part in parts if part.prediction], durations) if predicted else None,
            baseline=_mean([part.baseline for part in predicted or parts], durations),
            utterances=parts,
            waveform=self.waveform,
            selected_audio=join(self.waveform, [word.span for word in words if word.selected]),
            notes=self.notes + _fallback_notes(parts, metric),
        )

    def as_voice(self) -> Voice:
        """This recording as a sample of the speaker's ordinary voice."""
        spans = [extent(utterance) for utterance in self.utterances]
        if sum(span.duration for span in spans) < MIN_CALIBRATION_SECONDS:
            raise InputError("The calibration clip is too short. Say a whole sentence in your ordinary voice.")
        features = np.average([self.features([span]) for span in spans], 0, [span.duration for span in spans])
        return Voice(self.model, self.classifier.voice_offset(features.astype(np.float32)))

    def with_voice(self, voice: Voice | None) -> "Analysis":
        """The same analysis for another calibration, at no further cost."""
        if voice and voice.model != self.model:
            raise InputError(f"This voice was calibrated for the model {voice.model!r}. Calibrate it again.")
        return replace(self, voice=voice)

    def utterance(self, index: int) -> "Analysis":
        """One utterance of a longer recording."""
        words = self.utterances[index]
        no_surprisal = {code: reason for code, reason in self.no_surprisal.items() if code == words[0].language}
        words = [replace(word, utterance=0) for word in words]
        return replace(self, transcript=self.sentences[index], words=words, no_surprisal=no_surprisal)

    def encode(self, selections: Sequence[Sequence[Span]], hooks: Hooks) -> None:
        """Ahead of their use, so that only what is new counts as progress."""
        new = [key for key in dict.fromkeys(map(merge, selections)) if key not in self.encoded]
        for spans in hooks.with_progress(RECOGNISING, new):
            self.features(spans)

    def features(self, spans: Sequence[Span]) -> Features:
        """Of these spans' audio, cut and joined. Each selection is encoded once."""
        key = merge(spans)
        if key not in self.encoded:
            self.encoded[key] = extract(join(self.waveform, key), self.classifier.feature_sets)
        return self.encoded[key]

    def _predict(self, spans: Sequence[Span]) -> Prediction:
        features = self.features(spans) - (self.voice.offset if self.voice else 0)
        return self.classifier.predict(features, sum(span.duration for span in spans))


class Analyzer:
    """Turns recordings into analyses. Its networks load on first use, and it may serve many threads.

    Args:
        model: A shipped model's name, a folder that `ser train` wrote, or a transformers audio classifier on the Hub
            or in a folder.
        language_models: Replaces some languages' own, as in {"en": "HuggingFaceTB/SmolLM2-135M"}.
        transcriber: Any Whisper checkpoint, on the Hub or in a folder. By default whisper-base writes a draft, and
            whisper-small corrects it where it is in doubt.

    Example:
        >>> analysis = Analyzer().analyze(example_clips()[-1])
        >>> analysis.transcript
        'Kids are talking by the door.'
        >>> analysis.compare(metric="surprisal", n=4, mode="top").prediction.label
        'neutral'
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = "default",
        language_models: Mapping[str, str] | None = None,
        transcriber: str | os.PathLike[str] | None = None,
    ) -> None:
        self.model = os.fspath(model)
        self.classifier = Classifier.load(model)
        named = {chosen_language(code) or "en": os.fspath(name) for code, name in (language_models or {}).items()}
        for checkpoint in named.values():
            language_model(checkpoint)  # one that was asked for by name must load
        self.language_models: Mapping[str, str] = LANGUAGE_MODELS | named
        self.transcribers = [whisper_tokens(os.fspath(transcriber)).checkpoint] if transcriber else list(TRANSCRIBERS)

    @property
    def name(self) -> str:
        """For strangers, who need not know where a folder lies."""
        is_folder = self.model not in shipped_models() and (Path(self.model).is_absolute() or Path(self.model).is_dir())
        return f"{Path(self.model).resolve().name}/" if is_folder else self.model

    def analyze(
        self,
        file: Audio,
        text: str | os.PathLike[str] | None = None,
        language: str | None = None,
        *,
        voice: Voice | None = None,
        hooks: Hooks = NO_HOOKS,
    ) -> Analysis:
        """Transcribe, time and score the words, and encode the baseline.

        Args:
            file: Audio or video in any common format, as a path, bytes or an open file. Or (samples, rate) with an
                array or a tensor, or a dataset's row with "array" and "sampling_rate".
            text: What was said, or the `Path` of a .txt, .lab or .TextGrid. A TextGrid's word times are kept.
                Without it the speech is transcribed.
            language: A code such as "en", or a name. Without it the language is detected.
            voice: The speaker's calibration, from `calibrate`.
            hooks: To follow the progress of a long recording.

        Raises:
            InputError: The file or the text cannot be used. The message says why, and what to do.
        """
        if not isinstance(text, str | os.PathLike | None) or not isinstance(language, str | None):
            raise InputError("The text must be a string or a path, and the language a string.")
        name, waveform = named_waveform(file)
        said = read_transcript(Path(text)) if isinstance(text, os.PathLike) else text
        return self.analyze_waveform(waveform, name, said, language, hooks).with_voice(voice)

    def analyze_waveform(
        self, waveform: Waveform, name: str, text: str | WordTier | None, language: str | None, hooks: Hooks = NO_HOOKS
    ) -> Analysis:
        analysis = self.analysis_of(name, waveform, self.find_words(waveform, text, language, hooks))
        analysis.encode([[extent(utterance)] for utterance in analysis.utterances], hooks)
        return analysis

    def find_words(
        self, waveform: Waveform, text: str | WordTier | None, language: str | None, hooks: Hooks = NO_HOOKS
    ) -> FoundWords:
        """The part of an analysis that is the same for every model."""
        return find_words(waveform, text, language, self.language_models, self.transcribers, hooks)

    def analysis_of(self, name: str, waveform: Waveform, found: FoundWords) -> Analysis:
        unscored = {word.language for word in found.words if word.surprisal is None}
        reasons = {code: why_unavailable(self.language_models.get(code)) for code in sorted(unscored)}
        return Analysis(
            found.transcript, found.words, found.notes, name, waveform, self.model, self.classifier, reasons
        )

    def calibrate(self, file: Audio) -> Voice:
        """Adapt to a speaker from a sentence said in their ordinary voice. Pass the result to `analyze`."""
        return self.analyze(file).as_voice()

    def warm_up(self) -> None:
        """Download, convert and load everything now, so that the first clip does not wait."""
        self.analyze(example_clips()[0]).compare("surprisal")
        self.analyze(example_clips()[0], text="I'd take my coffee with cream and mustard.")  # loads wordfreq too
        EncodedSpeech(load_audio(example_clips()[0]), self.transcribers[-1])


def check_settings(metric: str | None, n: int, mode: str) -> None:
    if metric and metric not in METRICS:
        raise InputError(f"There is no metric {metric!r}. Choose {', '.join(METRICS)}.")
    check_selection(n, mode)


def _fallback_notes(parts: Sequence[UtteranceResult], metric: str) -> list[str]:
    names = dict.fromkeys(LANGUAGE_NAMES[part.language] for part in parts if part.metric != metric)
    return [f"{name} has no {metric} here, so its words are selected by unigram surprisal." for name in names]


def _mean(predictions: Sequence[Prediction], weights: Sequence[float]) -> Prediction:
    rows = [list(prediction.probabilities.values()) for prediction in predictions]
    means = dict(zip(predictions[0].probabilities, np.average(rows, 0, weights).tolist(), strict=True))
    return replace(predictions[0], probabilities=means)
