"""What a Whisper checkpoint's tokens mean."""

import json
import math
import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from ser_core.errors import CheckpointError
from ser_core.inference.checkpoints import checkpoint_config, checkpoint_file
from ser_core.inference.tokenizers import load_tokenizer
from ser_core.pipeline.text import tidy
from ser_core.pipeline.transcript import Chunk, Transcript

IN_A_WORD = re.compile(r"\w|\ufffd")  # a token may be only a part of a letter
MULTILINGUAL_TOKENS = 51_865  # the English-only checkpoints have one fewer


class WhisperTokens:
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

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(f" {text}", add_special_tokens=False).ids if text else []

    def are_different_words(self, token: int, other: int) -> bool:
        """And not only other punctuation or letter case."""
        pieces = [self.tokenizer.decode([own]).lower() for own in (token, other)]
        return pieces[0] != pieces[1] and all(map(IN_A_WORD.search, pieces))

    def transcript(self, tokens: Sequence[int], log_probabilities: Sequence[float]) -> Transcript:
        pieces = [self.tokenizer.decode([token]) for token in tokens]
        starts = [place for place, piece in enumerate(pieces) if place == 0 or piece[:1].isspace()]
        chunks = []
        for first, end in pairwise([*starts, len(tokens)]):
            spoken = [log_probabilities[place] for place in range(first, end) if IN_A_WORD.search(pieces[place])]
            text = tidy(self.tokenizer.decode(tokens[first:end]))
            chunks += [Chunk(part, math.exp(min(spoken, default=0))) for part in text.split()]
        return Transcript(tuple(chunks), float(np.mean(log_probabilities)))


whisper_tokens = cache(WhisperTokens)
