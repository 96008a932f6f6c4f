"""The values that pass between the stages."""

import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, get_args

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from pandas import DataFrame

SAMPLE_RATE = 16_000
SPEECH_RMS = 0.1  # the level at which the networks hear speech
FRAME_SAMPLES = 320  # wav2vec2 and Whisper both give a frame for this many samples
FRAME_SECONDS = FRAME_SAMPLES / SAMPLE_RATE

type Waveform = NDArray[np.float32]  # mono samples at SAMPLE_RATE
type Features = NDArray[np.float32]  # one vector, or a row for each clip
type Logits = NDArray[np.float32]
type Floats = NDArray[np.float32]  # any other measurements
type Indices = NDArray[np.int64]
type Mask = NDArray[np.bool_]

type Metric = Literal["surprisal", "unigram", "rank"]
METRICS: tuple[Metric, ...] = get_args(Metric.__value__)
type Mode = Literal["top", "independent"]
MODES: tuple[Mode, ...] = get_args(Mode.__value__)

CLEAR_LEAD = 0.15  # of the top class over the next, for a model that has measured no threshold of confidence
DOUBTFUL = 0.5  # a word with less confidence is marked
UNSPOKEN = 0.0  # the confidence of typed words that nobody said


@dataclass(frozen=True, order=True)
class Span:
    """A part of a recording, in seconds."""

    start: float
    end: float

    @property
    def duration(self) -> float:
        return self.end - self.start


@dataclass(frozen=True)
class Word:
    """A word as it was written, timed and scored. For all three scores, higher is more informative."""

    text: str
    start: float
    end: float
    surprisal: float | None  # bits; None without a language model, as is the rank
    unigram: float  # bits
    rank: float | None  # its place among the model's predictions over the vocabulary size
    selected: bool
    utterance: int
    confidence: float = 1.0  # that this word was said, from 0 to 1
    language: str = "en"

    @property
    def doubtful(self) -> bool:
        return self.confidence < DOUBTFUL

    def score(self, metric: str) -> float:
        """Its unigram surprisal stands in for a score that its language lacks."""
        score: float | None = getattr(self, metric)
        return self.unigram if score is None else score

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)


def by_utterance(words: Sequence[Word]) -> list[list[Word]]:
    return [list(own) for _, own in groupby(words, lambda word: word.utterance)]


def main_language(words: Sequence[Word]) -> str:
    return statistics.mode(word.language for word in words)


def extent(words: Sequence[Word]) -> Span:
    """From the first word to the last: what the baseline hears."""
    return Span(words[0].start, words[-1].end)


@dataclass(frozen=True)
class Prediction:
    """The probability of each emotion."""

    probabilities: dict[str, float]
    confident_from: float | None = field(default=None, repr=False)  # the probability, if the model has measured one

    @property
    def candidates(self) -> list[str]:
        """The two likeliest labels."""
        return sorted(self.probabilities, key=lambda label: -self.probabilities[label])[:2]

    @property
    def label(self) -> str:
        return self.candidates[0]

    @property
    def confident(self) -> bool:
        first, second = (self.probabilities[label] for label in self.candidates)
        return first - second >= CLEAR_LEAD if self.confident_from is None else first >= self.confident_from

    def to_dict(self) -> dict[str, Any]:
        rounded = {label: round(probability, 6) for label, probability in self.probabilities.items()}
        return {"label": self.label, "probabilities": rounded, "confident": self.confident}


@dataclass(frozen=True)
class UtteranceResult:
    start: float
    end: float
    prediction: Prediction | None
    baseline: Prediction
    language: str
    metric: str  # unigram where its language has no other
    reason: str | None = None  # why there is no prediction

    def to_dict(self) -> dict[str, Any]:
        return {
            "start": self.start,
            "end": self.end,
            "language": self.language,
            "metric": self.metric,
            **_predictions(self),
        }


class Presenter(Protocol):
    """Tables and charts are made further down the pipeline, in `reports.notebook`."""

    def frame(self, result: "Result", /) -> "DataFrame": ...
    def figure(self, result: "Result", /) -> Any: ...
    def html(self, result: "Result", /) -> str: ...


@dataclass(frozen=True)
class Result:
    """The selected words' emotion beside the whole utterances'. Times are seconds in the original file.

    Attributes:
        file, language, transcript, model: What was analysed, and with which model.
        metric, n, mode: How the words were selected. The mode is "manual" for words picked by hand.
        words: Every word, with its times, its scores and whether it is `selected`.
        prediction: The emotion of the selected words alone, or None with a `reason`.
        baseline: The emotion of all that was said.
        utterances: The same two for each utterance. The file's are their means, weighted by duration.
        waveform, selected_audio: The recording, and exactly what the prediction heard, at 16 kHz.
        notes: What the user should know, such as typed words that were not heard.

    Example:
        >>> from ser_core import Analyzer
        >>> from ser_core.examples import example_clips
        >>> result = Analyzer().analyze(example_clips()[-1]).compare(n=1)
        >>> [word.text for word in result.words if word.selected], result.baseline.label
        (['Kids'], 'neutral')
    """

    file: str
    language: str
    transcript: str
    model: str
    metric: str
    n: int
    mode: str
    words: list[Word]
    prediction: Prediction | None
    baseline: Prediction
    utterances: list[UtteranceResult]
    waveform: Waveform = field(repr=False)
    selected_audio: Waveform = field(repr=False)
    notes: list[str]

    presenter: ClassVar[Presenter]

    @property
    def reason(self) -> str | None:
        """Why there is no prediction."""
        return None if self.prediction else self.utterances[0].reason

    @property
    def selected_share(self) -> float:
        """The selected words' share of the audio that the baseline heard."""
        spoken = sum(part.end - part.start for part in self.utterances if part.prediction)
        return sum(word.end - word.start for word in self.words if word.selected) / spoken if spoken else 0.0

    def to_dict(self) -> dict[str, Any]:
        """What `ser analyze --json` prints."""
        settings = ("file", "language", "transcript", "model", "metric", "n", "mode")
        return {
            **{name: getattr(self, name) for name in settings},
            "words": [asdict(word) for word in self.words],
            **_predictions(self),
            "utterances": [utterance.to_dict() for utterance in self.utterances],
            "notes": self.notes,
        }

    def to_frame(self) -> "DataFrame":
        """A row for each word, with its pitch and loudness: what `ser analyze --table` writes."""
        return self.presenter.frame(self)

    def figure(self) -> Any:
        """The chart of the words, as a `plotly.graph_objects.Figure`."""
        return self.presenter.figure(self)

    def _repr_html_(self) -> str:
        return self.presenter.html(self)


def _predictions(result: Result | UtteranceResult) -> dict[str, Any]:
    if result.prediction is None:
        return {"prediction": None, "reason": result.reason, "baseline": result.baseline.to_dict()}
    return {"prediction": result.prediction.to_dict(), "baseline": result.baseline.to_dict()}
