"""Speech -> its language and its text, with Whisper."""

import re
from dataclasses import replace

import numpy as np

from ser_core.inference import runtime
from ser_core.inference.specs import WhisperEncoderSpec
from ser_core.pipeline.audio import normalised
from ser_core.pipeline.decoding import Decoder, Draft, log_softmax
from ser_core.pipeline.transcript import Transcript
from ser_core.pipeline.whisper_tokens import whisper_tokens
from ser_core.types import SAMPLE_RATE, Waveform

# The first drafts every transcript, and the second is asked wherever that is in doubt.
TRANSCRIBERS = ("openai/whisper-base", "openai/whisper-small")

LEAD_SECONDS = 0.3  # of silence in front, without which Whisper often drops the first word
LOOP = re.compile(r"(.{2,80}?)\1{3,}.{0,80}$", re.DOTALL)


class EncodedSpeech:
    """One segment after Whisper's encoder, which serves to detect its language and to transcribe it."""

    def __init__(self, speech: Waveform, checkpoint: str) -> None:
        self.vocabulary = whisper_tokens(checkpoint)
        padded = np.pad(normalised(speech), (round(LEAD_SECONDS * SAMPLE_RATE), 0))
        encoded = runtime.load(WhisperEncoderSpec(checkpoint))(padded[None])
        self.decoder = Decoder(self.vocabulary, encoded, speech.size / SAMPLE_RATE)

    def language_evidence(self) -> dict[str, float]:
        """The log-probability of each language."""
        scores = log_softmax(self.decoder.opening()[list(self.vocabulary.languages.values())])
        return dict(zip(self.vocabulary.languages, scores.tolist(), strict=True))

    def no_speech(self) -> float:
        """Whisper's own probability that nobody speaks."""
        return float(np.exp(log_softmax(self.decoder.opening())[self.vocabulary.no_speech]))

    def transcribe(self, language: str, draft: str = "", per_pass: int = 0, branches: int = 0) -> Transcript:
        """A draft changes only the speed: its tokens are checked `per_pass` at a time."""
        drafted = Draft(self.vocabulary.encode(draft), per_pass)
        best = self.decoder.search(self.vocabulary.prompt(language), drafted, branches)
        transcript = self.vocabulary.transcript(best.tokens, best.log_probabilities)
        if best.has_ended:
            return transcript
        unlooped = LOOP.sub(r"\1", transcript.text)
        return replace(transcript, chunks=transcript.chunks[: len(unlooped.split())])
