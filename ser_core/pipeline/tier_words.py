"""A TextGrid's word tier -> utterances. Its words and their times are taken as they stand."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import groupby, pairwise

from ser_core.errors import InputError
from ser_core.pipeline.language_detection import detect_typed_language
from ser_core.pipeline.languages import chosen_language
from ser_core.pipeline.segments import Segment
from ser_core.pipeline.speech import MAX_SEGMENT_SECONDS
from ser_core.pipeline.text import Token, excerpts, tokenize
from ser_core.pipeline.transcript_files import Interval, WordTier
from ser_core.pipeline.utterances import Passage, TimedText, TimedToken
from ser_core.types import SAMPLE_RATE, Span, Waveform

SHORTEST_SECONDS = 0.001
OVERRUN_SECONDS = 0.1  # decoders differ by less about a file's length


def from_tier(waveform: Waveform, tier: WordTier, chosen: str | None, transcribers: Sequence[str]) -> TimedText:
    _check(tier.words, waveform.size / SAMPLE_RATE)
    if not (chosen or tier.languages):
        start = tier.words[0].span.start
        sample = Segment(
            waveform, [Span(start, min(tier.words[-1].span.end, start + MAX_SEGMENT_SECONDS))], transcribers
        )
        chosen = detect_typed_language([sample], " ".join(word.label for word in tier.words))
    texts, utterances = [], []
    for sentence, group in groupby(tier.words, key=lambda word: _around(word, tier.sentences)):
        words = list(group)
        tagged = _around(words[0], tier.languages)
        language = chosen or chosen_language(tagged and tagged.label) or "en"
        text, tokens = _tokens(words, sentence.label if sentence else "", language)
        passage = Passage(list(map(TimedToken, tokens, (word.span for word in words))), language)
        texts.append(text)
        utterances += [part for own in ([passage] if sentence else passage.utterances()) for part in _within_limit(own)]
    return TimedText(" ".join(texts), utterances, [])


def _check(words: Sequence[Interval], seconds: float) -> None:
    last = words[-1].span
    if words[0].span.start < 0 or last.start > seconds - SHORTEST_SECONDS or last.end > seconds + OVERRUN_SECONDS:
        raise InputError(
            f"The TextGrid's words run from {words[0].span.start:.2f} to {last.end:.2f} s, but the recording lasts "
            f"{seconds:.2f} s. Check that the two belong together."
        )
    for word in words:
        if word.span.duration < SHORTEST_SECONDS or word.span.duration > MAX_SEGMENT_SECONDS:
            raise InputError(f"“{word.label}” lasts {word.span.duration:.4g} s in the TextGrid. Correct its times.")
    for before, after in pairwise(words):
        if after.span.start < before.span.end:
            raise InputError(f"Two word tiers overlap at {after.span.start:.2f} s in the TextGrid. Keep one of them.")


def _around(word: Interval, tier: Sequence[Interval]) -> Interval | None:
    """The last to start before the word's middle, or else the first: a boundary may be moved on one tier alone."""
    place = bisect_right(tier, (word.span.start + word.span.end) / 2, key=lambda interval: interval.span.start)
    return tier[max(0, place - 1)] if tier else None


def _tokens(words: Sequence[Interval], sentence: str, language: str) -> tuple[str, list[Token]]:
    """One for each interval, and their text. Punctuation, which is context, comes from the sentence where it fits."""
    tokens, closing = list[Token](), ""
    for word in words:
        parts = tokenize(word.label, language) or tokenize(word.label)
        text = "".join(part.lead + part.text for part in parts).removeprefix(parts[0].lead)
        lead = f"{closing} {parts[0].lead}" if tokens else parts[0].lead
        tokens.append(Token(text, tuple(spoken for part in parts for spoken in part.spoken), lead))
        closing = word.label.rpartition(parts[-1].text)[2]
    written = tokenize(sentence, language)
    ours, theirs = ([token.text.lower() for token in side] for side in (tokens, written))
    for kind, first, end, other, other_end in SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes():
        if kind == "equal" or end - first == other_end - other:
            pairs = zip(tokens[first:end], written[other:other_end], strict=True)
            tokens[first:end] = [replace(token, lead=twin.lead or token.lead) for token, twin in pairs]
    if written:
        closing = excerpts(sentence, [[token.text for token in written]])[0].rpartition(written[-1].text)[2] or closing
    return "".join(token.lead + token.text for token in tokens) + closing, tokens


def _within_limit(passage: Passage) -> Iterator[Passage]:
    """Cut at the longest pause, and of equal ones at the nearest to the middle."""
    words = passage.words
    if passage.span.duration <= MAX_SEGMENT_SECONDS + 1:  # a segment has its margins too
        yield passage
        return
    pauses = {place: after.span.start - before.span.end for place, (before, after) in enumerate(pairwise(words), 1)}
    inner = [place for place in pauses if len(words) // 10 <= place <= len(words) - len(words) // 10]
    cut = max(inner, key=lambda place: (round(pauses[place], 3), -abs(2 * place - len(words))))
    for part in (words[:cut], words[cut:]):
        yield from _within_limit(replace(passage, words=part))
