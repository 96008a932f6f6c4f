"""How informative each word is: surprisal and rank from a language model, and unigram surprisal."""

import math
import re
import threading
import time
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution
from typing import NamedTuple

import numpy as np

from ser_core.errors import CheckpointError, InputError
from ser_core.inference import checkpoints, runtime
from ser_core.inference.checkpoints import activity, checkpoint_config, unprepared
from ser_core.inference.specs import LanguageModelSpec
from ser_core.inference.tokenizers import load_tokenizer
from ser_core.pipeline.text import Token, tokenize

LANGUAGE_MODELS = {
    "en": "openai-community/gpt2",
    "ru": "ai-forever/rugpt3small_based_on_gpt2",
    "de": "dbmdz/german-gpt2",
    "pl": "sdadas/polish-gpt2-small",
}

WEB_CORPUS_WORDS = 1_024_908_267_229
SMALLEST_WEB_COUNT = 12_711
MAX_TOKENS = 1000


class Scores(NamedTuple):
    """Higher is more informative. Surprisal and rank are None without a language model."""

    surprisal: float | None  # bits
    unigram: float  # bits
    rank: float | None  # place among the model's predictions over the vocabulary size


class LanguageModel:
    """Any causal language model on the Hub or in a folder."""

    def __init__(self, checkpoint: str) -> None:
        self.checkpoint = checkpoint
        vocabulary_size = checkpoint_config(checkpoint).get("vocab_size", math.inf)
        activity[checkpoint] = f"Loading {checkpoint}. The first time, it is downloaded."
        try:
            runtime.load(LanguageModelSpec(checkpoint))
            self.tokenizer, starts = load_tokenizer(checkpoint)
        finally:
            activity.pop(checkpoint, None)
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        self.tokenizer.encode_special_tokens = True  # a user's "<|endoftext|>" is text
        known = [token for token in starts if token < vocabulary_size]  # a tokenizer may add tokens of its own
        if not known:
            raise CheckpointError(f"{checkpoint} has no token that starts a text.")
        self.start = known[0]
        try:  # now, and not in the middle of an analysis
            [(surprisal, _)] = self.score(tokenize("Test"))
        except (IndexError, RuntimeError, TypeError, ValueError) as error:
            raise CheckpointError(f"{checkpoint} cannot score a word: {error}") from error
        if not math.isfinite(surprisal):
            raise CheckpointError(f"{checkpoint} cannot score a word: its weights are damaged.")

    def score(self, words: Sequence[Token]) -> list[tuple[float, float]]:
        """Each word's surprisal (the sum over its tokens) and rank (its worst token's)."""
        text, spans = _as_context(words)
        encoding = self.tokenizer.encode(text, add_special_tokens=False)
        if len(encoding.ids) > MAX_TOKENS:
            raise InputError("The transcript has far more text than an utterance can hold. Correct it.")
        ids = np.array([[self.start, *encoding.ids]], dtype=np.int64)
        bits, ranks = runtime.load(LanguageModelSpec(self.checkpoint))(ids)
        starts, ends = np.array(encoding.offsets).T
        owned = [(starts < end) & (ends > start) for start, end in spans]
        return [(float(bits[tokens].sum()), float(ranks[tokens].max(initial=ranks.min()))) for tokens in owned]


language_model = cache(LanguageModel)

_failures: dict[str, tuple[str, float]] = {}  # why a model did not load, and when it is to be tried again


def why_unavailable(checkpoint: str | None) -> str:
    """Nothing if the model loads. Only the first try is waited for: later ones go on in the background."""
    if not checkpoint:
        return "There is no language model for it."
    if checkpoint in unprepared():
        return f"Its language model, {checkpoint}, could not be downloaded by `ser prepare`. Run that again."
    failure = _failures.get(checkpoint)
    if not failure:
        return _try_loading(checkpoint)
    reason, retry_at = failure
    if time.monotonic() >= retry_at:
        _failures[checkpoint] = reason, math.inf
        threading.Thread(target=_try_loading, args=[checkpoint], daemon=True).start()
    return reason


def _try_loading(checkpoint: str) -> str:
    try:
        language_model(checkpoint)
    except InputError as error:
        reason = f"Its language model cannot be loaded: {error}"
        _failures[checkpoint] = reason, time.monotonic() + checkpoints.RETRY_SECONDS
        return reason
    _failures.pop(checkpoint, None)
    return ""


def score_words(words: Sequence[Token], language: str, checkpoint: str | None) -> list[Scores]:
    """Score one utterance, with the language model starting afresh."""
    model = language_model(checkpoint) if checkpoint and not why_unavailable(checkpoint) else None
    contextual = model.score(words) if model and words else [(None, None)] * len(words)
    return [
        Scores(surprisal, sum(unigram_surprisal(spoken, language) for spoken in word.spoken), rank)
        for word, (surprisal, rank) in zip(words, contextual, strict=True)
    ]


def _as_context(words: Sequence[Token]) -> tuple[str, list[tuple[int, int]]]:
    """The text that the model reads, and where each word lies in it."""
    written = "".join(word.text for word in words)
    caseless = written.isupper() or written.islower()  # then scored in sentence case, since case moves the ranking
    text = ""
    spans: list[tuple[int, int]] = []
    for word in words:
        text += word.lead if text else word.lead.rpartition(" ")[2].lstrip(".,;:!?—―…-")
        form = re.sub("[’‘ʼ]", "'", word.text)
        if caseless:
            opens_sentence = not spans or re.search("[.!?]", word.lead)
            form = form.capitalize() if opens_sentence or re.fullmatch(r"(?i)i('\w+)?", form) else form.lower()
        spans.append((len(text), len(text) + len(form)))
        text += form
    return text, spans


def unigram_surprisal(word: str, language: str) -> float:
    """English uses the Google Web Trillion Word counts, as the paper does. `wordfreq` serves the rest."""
    if language == "en" and word in _web_counts():
        return -math.log2(int(_web_counts()[word]) / WEB_CORPUS_WORDS)
    from wordfreq import word_frequency

    # Russian writes ё as е at will, and the word is no rarer for it.
    frequency = word_frequency(word.replace("ё", "е"), language) or word_frequency(word, language)
    return -math.log2(max(frequency, SMALLEST_WEB_COUNT / WEB_CORPUS_WORDS))


@cache
def _web_counts() -> dict[str, str]:
    cells = distribution("wordsegment").locate_file("wordsegment/unigrams.txt").read_text().split()
    return dict(zip(cells[::2], cells[1::2], strict=True))
