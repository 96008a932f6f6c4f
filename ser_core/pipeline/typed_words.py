"""Speech with a typed text -> timed words, once it is clear that this is what was said."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from ser_core.errors import InputError, NoWordsError
from ser_core.output import some
from ser_core.pipeline.alignment import MISMATCH, TOO_MUCH_TEXT, align, fits, spans_between
from ser_core.pipeline.hooks import Hooks
from ser_core.pipeline.language_detection import by_language, detect_typed_language
from ser_core.pipeline.languages import LANGUAGE_NAMES
from ser_core.pipeline.segments import NO_SPEECH, Segment, in_turn
from ser_core.pipeline.text import Token, in_english_letters, in_latin_script, tokenize
from ser_core.pipeline.transcript_check import (
    SAME_SPEECH,
    SURELY_ENGLISH,
    heard_shares,
    mean_similarity,
    similarity,
    spelling,
    unwritten_letters,
)
from ser_core.pipeline.utterances import Passage, TimedText, TimedToken, gaps
from ser_core.types import DOUBTFUL, UNSPOKEN, Span

UNSPOKEN_RUN = 2  # doubtful words in a row. One alone may be the user's correction of both recognisers
LEAST_DOUBT = 0.01  # so that only words that nobody said have no confidence at all
# Letters in a row, with their spaces, that a recogniser hears and the text lacks.
UNTYPED_BY_ALIGNER, UNTYPED_BY_WHISPER = 6, 5
MAX_NOTED = 3  # places in one note


def time_typed(segments: Sequence[Segment], text: str, chosen: str | None, hooks: Hooks) -> TimedText:
    """Whisper runs only where the aligner alone cannot confirm the text."""
    tokens = tokenize(text, chosen or "en")
    if not tokens:
        raise InputError("The transcript has no words. Type what was said, or clear it to have it transcribed.")
    if not fits(tokens, [segment.span for segment in segments]):
        raise InputError(TOO_MUCH_TEXT)
    if chosen == "en" and not in_latin_script(text):
        raise InputError(
            "The language is set to English, but the transcript is in another script. Change the language."
        )
    by_aligner = [segment.emissions.spelling for segment in hooks.with_progress("Timing the words", segments)]
    timed = time_tokens(tokens, segments)
    match = mean_similarity(_spellings(timed), by_aligner)
    is_english = in_english_letters(text) and match >= SURELY_ENGLISH and not segments[0].doubtful
    language = chosen or ("en" if is_english else detect_typed_language(segments, text))
    if (native := tokenize(text, language)) != tokens:  # its numbers sound different
        timed = time_tokens(native, segments)

    is_refusable = match < SAME_SPEECH or segments[0].doubtful
    by_whisper = [
        _whisper_spelling(segment, language) if is_refusable or _has_doubts(words, segment) else ""
        for segment, words in zip(in_turn(hooks.with_progress("Checking the transcript", segments)), timed, strict=True)
    ]
    if is_refusable:
        by_whisper = _confirmation(_spellings(timed), segments, by_whisper, language)

    timed = list(map(_with_confidence, timed, segments, by_whisper))
    timed = list(map(_without_stolen_time, timed, segments))
    utterances = [
        _in_own_language(utterance, segment) if len(tokens) > len(utterance.words) else utterance
        for segment, words in zip(in_turn(segments), timed, strict=True)
        if words
        for utterance in Passage(words, language).utterances()
    ]
    return TimedText(text, utterances, list(_notes(timed, segments, by_whisper)))


def time_tokens(tokens: Sequence[Token], segments: Sequence[Segment]) -> list[list[TimedToken]]:
    """The words of each segment."""
    remaining = iter(tokens)
    aligned = align(tokens, [segment.emissions for segment in segments])
    return [[TimedToken(next(remaining), span) for span in spans] for spans in aligned]


def _spellings(timed: Sequence[Sequence[TimedToken]]) -> list[str]:
    return [spelling([word.token for word in words]) for words in timed]


def _has_doubts(words: Sequence[TimedToken], segment: Segment) -> bool:
    shares = heard_shares([word.token for word in words], segment.emissions.spelling)
    return min(shares, default=1) < DOUBTFUL or _may_lack_speech(words, segment)


def _may_lack_speech(words: Sequence[TimedToken], segment: Segment) -> bool:
    has_more_letters = unwritten_letters([word.token for word in words], segment.emissions.spelling) > 0
    return has_more_letters or bool(_spelled_gaps(words, segment))


def _spelled_gaps(words: Sequence[TimedToken], segment: Segment) -> list[Span]:
    return [gap for gap in gaps(words, segment.span) if segment.emissions.spelling_of(gap)]


def _whisper_spelling(segment: Segment, usual: str) -> str:
    tokens = []
    for part, language in by_language(segment, usual):
        if language in LANGUAGE_NAMES:
            tokens += tokenize(part.draft(language).text, language)
    return spelling(tokens)


def _confirmation(typed: list[str], segments: Sequence[Segment], drafts: list[str], language: str) -> list[str]:
    """Whisper's spellings, if they bear the text out. Only in little speech can mishearing explain a mismatch."""
    if any(drafts) and mean_similarity(typed, drafts) >= SAME_SPEECH:
        return drafts
    if len(segments) == 1:
        heard = spelling(tokenize(segments[0].second_opinion(language).text, language))
        if similarity(typed[0], heard) >= SAME_SPEECH:
            return [heard]
    raise InputError(MISMATCH) if any(drafts) else NoWordsError(NO_SPEECH)


def _with_confidence(words: Sequence[TimedToken], segment: Segment, by_whisper: str) -> list[TimedToken]:
    """By the recogniser that heard more of each word. Several in a row that neither heard were not said."""
    tokens = [word.token for word in words]
    shares = map(max, heard_shares(tokens, segment.emissions.spelling), heard_shares(tokens, by_whisper))
    confidences: list[float] = []
    for is_doubtful, group in groupby(shares, key=lambda share: share < DOUBTFUL):
        run = [max(share, LEAST_DOUBT) for share in group]
        confidences += [UNSPOKEN] * len(run) if is_doubtful and len(run) >= UNSPOKEN_RUN else run
    return [word._replace(confidence=confidence) for word, confidence in zip(words, confidences, strict=True)]


def _without_stolen_time(words: list[TimedToken], segment: Segment) -> list[TimedToken]:
    """Words that nobody said have taken their time from the others, so those are timed again without them."""
    spoken = [word.token for word in words if word.confidence != UNSPOKEN]
    if not 0 < len(spoken) < len(words):
        return words
    [retimed] = time_tokens(spoken, [segment])
    edges: list[float] = []
    done, between = 0, gaps(retimed, segment.span)
    for is_unspoken, group in groupby(words, key=lambda word: word.confidence == UNSPOKEN):
        count, gap = len(list(group)), between[done]
        if not is_unspoken:
            edges += [time for word in retimed[done : done + count] for time in (word.span.start, word.span.end)]
            done += count
        elif segment.emissions.spelling_of(gap):  # something else was said there
            edges += np.linspace(gap.start, gap.end, count + 1).repeat(2)[1:-1].tolist()
        else:
            edges += [gap.start if done else gap.end] * (2 * count)
    spans = spans_between([edge - segment.span.start for edge in edges], segment.span)
    return [word._replace(span=span) for word, span in zip(words, spans, strict=True)]


def _in_own_language(utterance: Passage, segment: Segment) -> Passage:
    """One sentence among several. Its sound and its words must both speak against the file's language."""
    text = " ".join(token.text for token in utterance.tokens)
    sounds_english = similarity(spelling(utterance.tokens), segment.emissions.spelling_of(utterance.span))
    if (utterance.language == "en") == (sounds_english >= SURELY_ENGLISH and in_english_letters(text)):
        return utterance
    part = segment.part(utterance.span)
    [(_, by_sound)] = by_language(part, utterance.language)
    if by_sound == utterance.language and (utterance.language != "en" or in_latin_script(text)):
        return utterance
    return replace(utterance, language=detect_typed_language([part], text))


def _notes(
    timed: Sequence[Sequence[TimedToken]], segments: Sequence[Segment], by_whisper: Sequence[str]
) -> Iterator[str]:
    everything = [word for words in timed for word in words]
    unspoken = [
        f"“{' '.join(word.token.text for word in run)}”"
        for is_unspoken, run in groupby(everything, key=lambda word: word.confidence == UNSPOKEN)
        if is_unspoken
    ]
    if unspoken:
        yield f"Typed but not heard, and so the last to be selected: {some(unspoken, MAX_NOTED)}."
    untyped = [
        f"{gap.start:.1f} to {gap.end:.1f} s" for found in map(_untyped, timed, segments, by_whisper) for gap in found
    ]
    if untyped:
        yield f"The transcript lacks some of the speech, so the results leave it out: {some(untyped, MAX_NOTED)}."


def _untyped(words: Sequence[TimedToken], segment: Segment, by_whisper: str) -> list[Span]:
    """Judged by the letters, since the typed words' times stretch into whatever is missing."""
    tokens = [word.token for word in words]
    is_lacking = unwritten_letters(tokens, segment.emissions.spelling) >= UNTYPED_BY_ALIGNER or (
        _may_lack_speech(words, segment) and unwritten_letters(tokens, by_whisper) >= UNTYPED_BY_WHISPER
    )
    return (_spelled_gaps(words, segment) or [segment.span]) if is_lacking else []
