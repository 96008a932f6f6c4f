"""Speech -> its language and its text, with Whisper."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ser_core.errors import CheckpointError
from ser_core.inference import runtime
from ser_core.inference.checkpoints import checkpoint_config, checkpoint_file
from ser_core.inference.specs import WhisperDecoderSpec, WhisperEncoderSpec
from ser_core.inference.tokenizers import load_tokenizer
from ser_core.pipeline.audio import normalised
from ser_core.pipeline.text import Token, tidy
from ser_core.types import SAMPLE_RATE, Floats, Logits, Waveform

# The first drafts every transcript, and the second is asked wherever that is in doubt.
TRANSCRIBERS = ("openai/whisper-base", "openai/whisper-small")

LEAD_SECONDS = 0.3  # of silence in front, without which Whisper often drops the first word
TOKENS_PER_SECOND, SPARE_TOKENS = 14, 12  # well above any real speech; only a loop gets there
LOOP = re.compile(r"(.{2,80}?)\1{3,}.{0,80}$", re.DOTALL)
IN_A_WORD = re.compile(r"\w|\ufffd")  # a token may be only a part of a letter
TIE_MARGIN = 1.0  # in log-probability
MAX_REPLACED_TOKENS = 4  # by a branch. One that skips speech has less to be unsure of, and so would win
MULTILINGUAL_TOKENS = 51_865  # the English-only checkpoints have one fewer


class Chunk(NamedTuple):
    """What stands between two spaces of a transcript."""

    text: str
    probability: float  # of its least likely token, punctuation apart


@dataclass(frozen=True)
class Transcript:
    chunks: tuple[Chunk, ...]
    confidence: float  # the mean log-probability of its tokens

    @property
    def text(self) -> str:
        return " ".join(chunk.text for chunk in self.chunks)

    def chunk_of(self, words: Sequence[Token]) -> list[int]:
        """For the words of this text."""
        text, position, places = self.text, 0, []
        for word in words:
            start = max(position, text.find(word.text, position))
            places.append(text.count(" ", 0, start))
            position = start + len(word.text)
        return places

    def probabilities(self, words: Sequence[Token]) -> list[float]:
        return [self.chunks[place].probability for place in self.chunk_of(words)]

    def with_inserted(self, place: int, other: "Transcript") -> "Transcript":
        return replace(self, chunks=self.chunks[:place] + other.chunks + self.chunks[place:])


NOTHING = Transcript((), 0)


class Draft(NamedTuple):
    """A guess at the tokens, of which so many are checked in one pass of the decoder."""

    tokens: list[int]
    per_pass: int

    def after(self, decoded: list[int]) -> list[int]:
        """How it goes on from the latest token, at its nearest place here."""
        if not decoded:
            return self.tokens[: self.per_pass]
        places = [place for place, token in enumerate(self.tokens, 1) if token == decoded[-1]]
        place = min(places, key=lambda place: abs(place - len(decoded)), default=len(self.tokens))
        return self.tokens[place : place + self.per_pass]


class Tie(NamedTuple):
    """A token that was nearly chosen."""

    margin: float  # by which it lost
    place: int
    token: int
    log_probability: float


@dataclass
class Hypothesis:
    """A text as it is being decoded."""

    tokens: list[int]
    log_probabilities: list[float]  # of each token, and then of the end
    past: list[Floats]  # the decoder's keys and values
    ties: list[Tie] = field(default_factory=list)

    @property
    def score(self) -> float:
        return sum(self.log_probabilities)

    @property
    def has_ended(self) -> bool:
        return len(self.log_probabilities) > len(self.tokens)

    def lacks(self, other: "Hypothesis") -> int:
        """How many of the other's tokens."""
        shared = SequenceMatcher(None, self.tokens, other.tokens, autojunk=False).get_matching_blocks()
        return len(other.tokens) - sum(block.size for block in shared)

    def parted_at(self, tie: Tie, prompt_length: int) -> "Hypothesis":
        """Up to the token that lost there, which the decoder has yet to read."""
        return Hypothesis(
            [*self.tokens[: tie.place], tie.token],
            [*self.log_probabilities[: tie.place], tie.log_probability],
            [part[:, : prompt_length + tie.place] for part in self.past],
        )


class Whisper:
    """A checkpoint's tokens, and which of them mean what."""

    def __init__(self, checkpoint: str) -> None:
        config = checkpoint_config(checkpoint)
        if config.get("model_type") != "whisper":
            raise CheckpointError(f"{checkpoint} is not a Whisper checkpoint, so it cannot be the transcriber.")
        self.checkpoint, self.tokenizer = checkpoint, load_tokenizer(checkpoint).tokenizer
        special = {token.content.strip("<|>"): id_ for id_, token in self.tokenizer.get_added_tokens_decoder().items()}
        if not {"startoftranscript", "endoftext", "transcribe", "notimestamps"} <= special.keys():
            raise CheckpointError(f"The tokenizer of {checkpoint} lacks Whisper's special tokens.")
        self.start, self.end = special["startoftranscript"], special["endoftext"]
        self.transcribe, self.no_timestamps = special["transcribe"], special["notimestamps"]
        self.no_speech = self.no_timestamps - 1
        self.is_multilingual = config["vocab_size"] >= MULTILINGUAL_TOKENS
        codes = {name: id_ for name, id_ in special.items() if re.fullmatch("[a-z]{2,3}", name)}
        self.languages = codes if self.is_multilingual else {"en": self.no_timestamps}
        file = checkpoint_file(checkpoint, "generation_config.json")
        settings = json.loads(file.read_bytes()) if file.exists() else config
        self.suppressed: list[int] = settings.get("suppress_tokens") or []
        self.suppressed_first: list[int] = self.suppressed + (settings.get("begin_suppress_tokens") or [])

    def prompt(self, language: str) -> list[int]:
        if language not in self.languages:
            raise CheckpointError(f"{self.checkpoint} cannot transcribe the language {language!r}. Choose another.")
        task = [self.languages[language], self.transcribe] if self.is_multilingual else []
        return [self.start, *task, self.no_timestamps]

    def ties(self, place: int, chosen: int, log_probabilities: Floats) -> list[Tie]:
        """Those that would give another word, and not only other punctuation or letter case."""
        best, piece, ties = float(log_probabilities[chosen]), self.tokenizer.decode([chosen]), []
        for token in np.flatnonzero(log_probabilities > best - TIE_MARGIN).tolist():
            other, own = self.tokenizer.decode([token]), float(log_probabilities[token])
            if IN_A_WORD.search(piece) and IN_A_WORD.search(other) and other.lower() != piece.lower():
                ties.append(Tie(best - own, place, token, own))
        return ties

    def transcript(self, tokens: Sequence[int], log_probabilities: Sequence[float]) -> Transcript:
        pieces = [self.tokenizer.decode([token]) for token in tokens]
        starts = [place for place, piece in enumerate(pieces) if place == 0 or piece[:1].isspace()]
        chunks = []
        for first, end in pairwise([*starts, len(tokens)]):
            spoken = [log_probabilities[place] for place in range(first, end) if IN_A_WORD.search(pieces[place])]
            text = tidy(self.tokenizer.decode(tokens[first:end]))
            chunks += [Chunk(part, math.exp(min(spoken, default=0))) for part in text.split()]
        return Transcript(tuple(chunks), float(np.mean(log_probabilities)))


whisper = cache(Whisper)


class EncodedSpeech:
    """One segment after Whisper's encoder, which serves to detect its language and to transcribe it."""

    def __init__(self, speech: Waveform, checkpoint: str) -> None:
        self.whisper, self.seconds = whisper(checkpoint), speech.size / SAMPLE_RATE
        self.decoder = runtime.load(WhisperDecoderSpec(checkpoint))
        padded = np.pad(normalised(speech), (round(LEAD_SECONDS * SAMPLE_RATE), 0))
        self.encoded = runtime.load(WhisperEncoderSpec(checkpoint))(padded[None])
        self._opening: Floats | None = None

    def language_evidence(self) -> dict[str, float]:
        """The log-probability of each language."""
        scores = _log_softmax(self._after_start()[list(self.whisper.languages.values())])
        return dict(zip(self.whisper.languages, scores.tolist(), strict=True))

    def no_speech(self) -> float:
        """Whisper's own probability that nobody speaks."""
        return float(np.exp(_log_softmax(self._after_start())[self.whisper.no_speech]))

    def transcribe(self, language: str, draft: str = "", per_pass: int = 0, branches: int = 0) -> Transcript:
        """The likeliest of the greedy text and of so many others that part from it at its closest ties.

        A draft changes only the speed: its tokens are checked `per_pass` at a time.
        """
        whisper, prompt = self.whisper, self.whisper.prompt(language)
        drafted = whisper.tokenizer.encode(f" {draft}", add_special_tokens=False).ids if draft else []
        greedy = best = self._complete(Hypothesis([], [], self._no_past()), prompt, Draft(drafted, per_pass))
        if not greedy.has_ended:
            looping = whisper.transcript(greedy.tokens, greedy.log_probabilities)
            return replace(looping, chunks=looping.chunks[: len(LOOP.sub(r"\1", looping.text).split())])
        for tie in sorted(greedy.ties)[:branches]:
            swapped = [*greedy.tokens[: tie.place], tie.token, *greedy.tokens[tie.place + 1 :]]
            start = greedy.parted_at(tie, len(prompt))
            branch = self._complete(start, [tie.token], Draft(swapped, per_pass), to_beat=best.score)
            if branch.has_ended and branch.score > best.score and branch.lacks(greedy) <= MAX_REPLACED_TOKENS:
                best = branch
        return whisper.transcript(best.tokens, best.log_probabilities)

    def _complete(
        self, hypothesis: Hypothesis, unread: list[int], draft: Draft, to_beat: float = -math.inf
    ) -> Hypothesis:
        """Greedily, after the tokens that its past still lacks. It is given up once it loops or falls behind."""
        whisper, tokens = self.whisper, hypothesis.tokens
        while len(tokens) < SPARE_TOKENS + TOKENS_PER_SECOND * self.seconds and hypothesis.score > to_beat:
            guesses = draft.after(tokens)
            logits, hypothesis.past = self._step(unread + guesses, hypothesis.past)
            if not tokens:
                self._opening = logits[0]
            for accepted, scores in enumerate(logits[len(unread) - 1 :]):
                scores[whisper.suppressed if tokens else whisper.suppressed_first] = -np.inf
                log_probabilities = _log_softmax(scores[: whisper.end + 1])
                token = int(log_probabilities.argmax())
                hypothesis.log_probabilities.append(float(log_probabilities[token]))
                if token == whisper.end:
                    return hypothesis
                hypothesis.ties += whisper.ties(len(tokens), token, log_probabilities)
                tokens.append(token)
                if guesses[accepted : accepted + 1] != [token]:
                    break
            if rejected := len(guesses) - accepted:
                hypothesis.past = [part[:, :-rejected] for part in hypothesis.past]
            unread = tokens[-1:]
        return hypothesis

    def _after_start(self) -> Logits:
        """Whisper's first answer names the language, or says that nobody speaks."""
        if self._opening is None:
            self._opening = self._step([self.whisper.start], self._no_past())[0][0]
        return self._opening

    def _no_past(self) -> list[Floats]:
        layers = len(self.encoded) // 3  # each has its keys, values and score offsets
        return [self.encoded[0][:, :0]] * (2 * layers)

    def _step(self, tokens: list[int], past: list[Floats]) -> tuple[Logits, list[Floats]]:
        logits, *longer = self.decoder(np.array([tokens], dtype=np.int64), *self.encoded, *past)
        return logits, longer


def _log_softmax(logits: Logits) -> Floats:
    shifted: Floats = logits - logits.max()
    return shifted - np.float32(np.log(np.exp(shifted).sum()))
