"""The search for the likeliest tokens in Whisper's decoder."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ser_core.inference import runtime
from ser_core.inference.specs import WhisperDecoderSpec
from ser_core.pipeline.matching import matches
from ser_core.pipeline.utterances import ends_sentence
from ser_core.pipeline.whisper_tokens import WhisperTokens
from ser_core.types import Floats, Logits

TOKENS_PER_SECOND, SPARE_TOKENS = 14, 12  # well above any real speech; only a loop gets there
TIE_MARGIN = 1.0  # in log-probability
MAX_REPLACED_TOKENS = 4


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

    def parted_at(self, tie: Tie, prompt_length: int) -> "Hypothesis":
        """Up to the token that lost there, which the decoder has yet to read."""
        return Hypothesis(
            [*self.tokens[: tie.place], tie.token],
            [*self.log_probabilities[: tie.place], tie.log_probability],
            [part[:, : prompt_length + tie.place] for part in self.past],
        )


class Decoder:
    """For one encoded segment."""

    def __init__(self, vocabulary: WhisperTokens, encoded: list[Floats], seconds: float) -> None:
        self.vocabulary, self.encoded = vocabulary, encoded
        self.network = runtime.load(WhisperDecoderSpec(vocabulary.checkpoint))
        self.max_tokens = SPARE_TOKENS + TOKENS_PER_SECOND * seconds
        self._opening: Logits | None = None

    def opening(self) -> Logits:
        """Whisper's first answer names the language, or says that nobody speaks."""
        if self._opening is None:
            self._opening = self._step([self.vocabulary.start], self._no_past())[0][0]
        return self._opening

    def search(self, prompt: list[int], draft: Draft, branches: int) -> Hypothesis:
        """The likeliest of the greedy text and of so many others that part from it at its closest ties."""
        greedy = best = self._complete(Hypothesis([], [], self._no_past()), prompt, draft, finds_ties=branches > 0)
        if not greedy.has_ended:
            return greedy
        for tie in sorted(greedy.ties)[:branches]:
            swapped = draft._replace(tokens=[*greedy.tokens[: tie.place], tie.token, *greedy.tokens[tie.place + 1 :]])
            branch = self._complete(greedy.parted_at(tie, len(prompt)), [tie.token], swapped, to_beat=best.score)
            is_likelier = branch.has_ended and branch.score > best.score
            if is_likelier and not skips_speech(branch.tokens, greedy.tokens, self.vocabulary):
                best = branch
        return best

    def _complete(
        self,
        hypothesis: Hypothesis,
        unread: list[int],
        draft: Draft,
        to_beat: float = -math.inf,
        finds_ties: bool = False,
    ) -> Hypothesis:
        """Greedily, after the tokens that its past still lacks. It is given up once it loops or falls behind."""
        vocabulary, tokens = self.vocabulary, hypothesis.tokens
        while len(tokens) < self.max_tokens and hypothesis.score > to_beat:
            guesses = draft.after(tokens)
            logits, hypothesis.past = self._step(unread + guesses, hypothesis.past)
            if not tokens:
                self._opening = logits[0]
            for accepted, scores in enumerate(logits[len(unread) - 1 :]):
                scores[vocabulary.suppressed if tokens else vocabulary.suppressed_first] = -np.inf
                log_probabilities = log_softmax(scores[: vocabulary.end + 1])
                token = int(log_probabilities.argmax())
                hypothesis.log_probabilities.append(float(log_probabilities[token]))
                if token == vocabulary.end:
                    return hypothesis
                if finds_ties:
                    hypothesis.ties += self._ties(len(tokens), token, log_probabilities)
                tokens.append(token)
                if guesses[accepted : accepted + 1] != [token]:
                    break
            if rejected := len(guesses) - accepted:
                hypothesis.past = [part[:, :-rejected] for part in hypothesis.past]
            unread = tokens[-1:]
        return hypothesis

    def _ties(self, place: int, chosen: int, log_probabilities: Floats) -> Iterator[Tie]:
        best = float(log_probabilities[chosen])
        for token in np.flatnonzero(log_probabilities > best - TIE_MARGIN).tolist():
            if self.vocabulary.are_different_words(token, chosen):
                own = float(log_probabilities[token])
                yield Tie(best - own, place, token, own)

    def _no_past(self) -> list[Floats]:
        layers = len(self.encoded) // 3  # each has its keys, values and score offsets
        return [self.encoded[0][:, :0]] * (2 * layers)

    def _step(self, tokens: list[int], past: list[Floats]) -> tuple[Logits, list[Floats]]:
        logits, *longer = self.network(np.array([tokens], dtype=np.int64), *self.encoded, *past)
        return logits, longer


def skips_speech(branch: list[int], greedy: list[int], vocabulary: WhisperTokens) -> bool:
    """Such a branch has less to be unsure of, and so would win. It lacks many tokens, or a short sentence."""
    if len(greedy) - len(matches(branch, greedy)) > MAX_REPLACED_TOKENS:
        return True
    words, before = (vocabulary.tokenizer.decode(tokens).split() for tokens in (branch, greedy))
    return len(words) < len(before) and sum(map(ends_sentence, words)) < sum(map(ends_sentence, before))


def log_softmax(logits: Logits) -> Floats:
    shifted: Floats = logits - logits.max()
    return shifted - np.float32(np.log(np.exp(shifted).sum()))
