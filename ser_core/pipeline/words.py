"""A waveform, with or without its text -> timed and scored words, utterance by utterance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ser_core.errors import NoWordsError
from ser_core.pipeline.hooks import NO_HOOKS, Hooks
from ser_core.pipeline.informativeness import score_words
from ser_core.pipeline.language_detection import detect_typed_language
from ser_core.pipeline.languages import chosen_language
from ser_core.pipeline.segments import NO_SPEECH, find_segments, in_turn
from ser_core.pipeline.text import excerpts, tidy, tokenize
from ser_core.pipeline.tier_words import from_tier
from ser_core.pipeline.transcribed_words import complete_and_time, time_transcribed
from ser_core.pipeline.transcript_files import WordTier
from ser_core.pipeline.transcription import TRANSCRIBERS
from ser_core.pipeline.typed_words import time_tokens, time_typed
from ser_core.pipeline.utterances import Passage
from ser_core.types import Waveform, Word, by_utterance, main_language


@dataclass(frozen=True)
class FoundWords:
    transcript: str
    words: list[Word]
    notes: list[str]  # what the user should know about them

    @property
    def utterances(self) -> list[list[Word]]:
        return by_utterance(self.words)

    @property
    def language(self) -> str:
        """That of most of the words."""
        return main_language(self.words)

    @property
    def sentences(self) -> list[str]:
        """The transcript of each utterance."""
        return excerpts(self.transcript, [[word.text for word in utterance] for utterance in self.utterances])

    def shifted(self, seconds: float) -> "FoundWords":
        """In the times of a recording in which this one starts so many seconds in."""
        words = [
            replace(word, start=round(word.start + seconds, 3), end=round(word.end + seconds, 3)) for word in self.words
        ]
        return replace(self, words=words)

    @classmethod
    def joined(cls, parts: Sequence["FoundWords"]) -> "FoundWords":
        utterances = [utterance for part in parts for utterance in part.utterances]
        words = [replace(word, utterance=index) for index, utterance in enumerate(utterances) for word in utterance]
        transcript = " ".join(part.transcript for part in parts if part.transcript)
        return cls(transcript, words, [note for part in parts for note in part.notes])


def find_words(
    waveform: Waveform,
    text: str | WordTier | None,
    language: str | None,
    language_models: Mapping[str, str],
    transcribers: Sequence[str] = TRANSCRIBERS,
    hooks: Hooks = NO_HOOKS,
) -> FoundWords:
    language = chosen_language(language)
    if isinstance(text, WordTier):
        timed = from_tier(waveform, text, language, transcribers)
    else:
        text, segments = tidy(text or ""), find_segments(waveform, transcribers)
        if all(segment.is_noise for segment in segments):
            raise NoWordsError(NO_SPEECH)
        timed = time_typed(segments, text, language, hooks) if text else time_transcribed(segments, language, hooks)
    return FoundWords(timed.text, _scored(timed.utterances, language_models, hooks), timed.notes)


def corpus_words(
    waveform: Waveform, text: str | WordTier, language: str | None, language_models: Mapping[str, str]
) -> list[Word]:
    """The words of a corpus clip, which is always one utterance and whose text and language are taken on trust."""
    if isinstance(text, WordTier):
        utterances = from_tier(waveform, text, language, TRANSCRIBERS).utterances
        language, timed = utterances[0].language, [list(utterance.words) for utterance in utterances]
    else:
        segments = find_segments(waveform, TRANSCRIBERS, is_one_utterance=True)
        language = language or detect_typed_language(segments, text)
        if tokens := tokenize(text, language):
            timed = time_tokens(tokens, segments)
        else:
            timed = [
                complete_and_time(segment, segment.transcribe(language), language)[1] for segment in in_turn(segments)
            ]
    if not any(timed):
        raise NoWordsError(NO_SPEECH)
    return _scored([Passage([word for words in timed for word in words], language)], language_models)


def _scored(utterances: Sequence[Passage], language_models: Mapping[str, str], hooks: Hooks = NO_HOOKS) -> list[Word]:
    words = []
    for index, utterance in enumerate(hooks.with_progress("Scoring the words", utterances)):
        scores = score_words(utterance.tokens, utterance.language, language_models.get(utterance.language))
        words += [
            Word(token.text, span.start, span.end, *own, False, index, round(confidence, 3), utterance.language)
            for (token, span, confidence), own in zip(utterance.words, scores, strict=True)
        ]
    return words
