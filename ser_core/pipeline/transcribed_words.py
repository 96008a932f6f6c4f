"""Speech without a text -> timed words."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from ser_core.errors import InputError, NoWordsError
from ser_core.pipeline.alignment import align, fits
from ser_core.pipeline.hooks import Hooks
from ser_core.pipeline.language_detection import by_language, detect_language, supported
from ser_core.pipeline.languages import LANGUAGE_NAMES, language_name
from ser_core.pipeline.segments import NO_SPEECH, Segment, in_turn
from ser_core.pipeline.text import tokenize
from ser_core.pipeline.transcript import NOTHING, Transcript
from ser_core.pipeline.transcript_check import heard_shares
from ser_core.pipeline.utterances import Passage, TimedText, TimedToken, gaps
from ser_core.types import Span

MAX_ROUNDS = 5  # of transcribing what Whisper skipped
CORRECTED_WHOLE_SECONDS = 8.0  # in so little speech, a full stop of the draft may itself be the mistake
DOUBT_LEFT = 0.25  # of Whisper's doubt about a word, when the aligner spells the same


def time_transcribed(segments: Sequence[Segment], chosen: str | None, hooks: Hooks) -> TimedText:
    """A language that the user has `chosen` is the file's, but a sentence may still be plainly in another."""
    usual = chosen or detect_language(segments)
    texts, passages, left_out = [], [], []
    for segment in in_turn(hooks.with_progress("Transcribing", segments)):
        for part, language in by_language(segment, usual):
            if language not in LANGUAGE_NAMES:
                left_out.append((part.span, language))
                continue
            transcript, words = complete_and_time(part, _transcribe_by_sentence(part, language), language)
            if words:
                texts.append(transcript.text)
                passages.append(Passage(words, language))
    heard = [passage.language for passage in passages] + [language for _, language in left_out]
    if not heard:
        raise NoWordsError(NO_SPEECH)
    if chosen and chosen not in heard:
        raise InputError(
            f"The language is set to {language_name(chosen)}, but this sounds like {language_name(heard[0])}. "
            "Change the language, or let it be detected."
        )
    if not passages:
        supported(heard[0])
    notes = [
        f"The speech from {span.start:.1f} to {span.end:.1f} s sounds like {language_name(language)}, "
        "which is not supported, so it is left out."
        for span, language in left_out
    ]
    return TimedText(" ".join(texts), [own for passage in passages for own in passage.utterances()], notes)


def _transcribe_by_sentence(segment: Segment, language: str) -> Transcript:
    """Where some sentences of a long draft stand, the better transcriber hears only the others."""
    sentences = _drafted_sentences(segment, language) if segment.span.duration > CORRECTED_WHOLE_SECONDS else []
    doubts = [segment.needs_correction(draft, language, span) for span, draft in sentences]
    if all(doubts):
        return segment.transcribe(language)
    parts = [
        segment.part(span).corrected(draft, language) if is_in_doubt else draft
        for (span, draft), is_in_doubt in zip(sentences, doubts, strict=True)
    ]
    return replace(parts[0], chunks=tuple(chunk for part in parts for chunk in part.chunks))


def _drafted_sentences(segment: Segment, language: str) -> list[tuple[Span, Transcript]]:
    """End to end. None if the draft skips speech or invents a sentence, since its cuts cannot then be trusted."""
    draft = segment.draft(language)
    words = _timed(segment, draft, language)
    if not words or segment.doubtful or any(map(segment.has_words, gaps(words, segment.span))):
        return []
    sentences = Passage(words, language).utterances()
    if not all(segment.has_words(sentence.span) for sentence in sentences):
        return []
    pauses = [(before.span.end + after.span.start) / 2 for before, after in pairwise(sentences)]
    places = draft.chunk_of([word.token for word in words])
    starts = [places[first] for first in accumulate(len(sentence.words) for sentence in sentences[:-1])]
    edges = zip([segment.span.start, *pauses, segment.span.end], [0, *starts, len(draft.chunks)], strict=True)
    return [
        (Span(start, end), replace(draft, chunks=draft.chunks[first:last]))
        for (start, first), (end, last) in pairwise(edges)
    ]


def complete_and_time(
    segment: Segment, heard: Transcript, language: str, rounds: int = MAX_ROUNDS
) -> tuple[Transcript, list[TimedToken]]:
    """Whisper sometimes skips a sentence, as when the voice changes. The aligner hears that, and it is sent back.

    Each gap is completed by itself, since the aligner would stretch other words over what it still lacked.
    """
    transcript, words, fuller = NOTHING, list[TimedToken](), heard
    tried: set[Span] = set()
    for rounds_left in reversed(range(rounds)):
        if fuller.text == transcript.text or not (timed := _timed(segment, fuller, language)):
            break
        transcript, words = fuller, timed
        places = [*transcript.chunk_of([word.token for word in words]), len(transcript.chunks)]
        for place, gap in reversed(list(zip(places, gaps(words, segment.span), strict=True))):
            if rounds_left and gap not in tried and segment.has_words(gap):
                tried.add(gap)
                part = segment.part(gap)
                skipped, _ = complete_and_time(part, part.transcribe(language), language, rounds_left)
                fuller = fuller.with_inserted(place, skipped)
    return transcript, words


def _timed(segment: Segment, transcript: Transcript, language: str) -> list[TimedToken]:
    tokens = tokenize(transcript.text, language)
    if not tokens or not fits(tokens, [segment.span]):
        return []
    [spans] = align(tokens, [segment.emissions])
    confidences = [
        1 - DOUBT_LEFT * (1 - probability) if share == 1 else probability
        for probability, share in zip(
            transcript.probabilities(tokens), heard_shares(tokens, segment.emissions.spelling), strict=True
        )
    ]
    return list(map(TimedToken, tokens, spans, confidences))
