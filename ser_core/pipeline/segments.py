"""Spans that may hold speech, and what the recognisers make of each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ser_core.errors import NoWordsError
from ser_core.pipeline.alignment import Emissions, compute_emissions
from ser_core.pipeline.audio import cut
from ser_core.pipeline.speech import MAX_SEGMENT_SECONDS, find_phrases, find_speech, loud_part
from ser_core.pipeline.text import tokenize
from ser_core.pipeline.transcript import NOTHING, Transcript
from ser_core.pipeline.transcript_check import SAME_SPEECH, heard_shares, similarity, spelling
from ser_core.pipeline.transcription import EncodedSpeech
from ser_core.types import SAMPLE_RATE, Span, Waveform

MIN_SECONDS = 0.1
NO_SPEECH = "No speech found. Check that the microphone is not muted, move closer to it, and try again."

# Whisper's own probability that nobody speaks.
MAYBE_NO_SPEECH, LIKELY_NO_SPEECH = 0.3, 0.6
GUESSING = -1.0  # the mean log-probability of Whisper's tokens, below which it has little to go on
STRAY_LETTERS = 2  # the aligner spells this many from a mere noise
SAME_WORD = 0.75  # so few letters resemble a guess by chance, as U does "you", and must be this similar
SHRIEK_LETTERS = 5  # the aligner must spell this many where the speech detector heard nothing
MOST = 0.85  # of a phrase
# A draft stands if Whisper gives each word this probability, or the lower one and the aligner spells it alike.
SURE_ALONE, SURE_IF_SPELLED = 0.8, 0.5
# Checked in one pass of a decoder. Each costs time, and the aligner's spelling is seldom right for long.
DRAFT_TOKENS, SPELLING_TOKENS = 12, 4
BRANCHES = 3  # of the better transcriber's closest ties, which are followed to their end


@dataclass
class Segment:
    """Each recogniser runs only if it is asked."""

    waveform: Waveform  # the whole recording's
    phrases: Sequence[Span]  # end to end
    transcribers: Sequence[str]  # the one that drafts, and perhaps a better one
    doubtful: bool = False  # it is loud, but the speech detector rejected it
    _encoded: dict[str, EncodedSpeech] = field(default_factory=dict, init=False)
    _drafts: dict[str, Transcript] = field(default_factory=dict, init=False)  # by language
    _parts: dict[tuple[Span, ...], "Segment"] = field(default_factory=dict, init=False)

    @property
    def span(self) -> Span:
        return Span(self.phrases[0].start, self.phrases[-1].end)

    def part(self, *phrases: Span) -> "Segment":
        if phrases == tuple(self.phrases):
            return self
        return self._parts.setdefault(phrases, Segment(self.waveform, phrases, self.transcribers))

    @cached_property
    def emissions(self) -> Emissions:
        return compute_emissions(self.waveform, self.span)

    @property
    def is_noise(self) -> bool:
        """Neither the speech detector nor the aligner hears words, so nothing that Whisper writes would count."""
        return self.doubtful and len(self.emissions.spelling) < SHRIEK_LETTERS

    def encoded(self, transcriber: str) -> EncodedSpeech:
        if transcriber not in self._encoded:
            self._encoded[transcriber] = EncodedSpeech(cut(self.waveform, self.span.start, self.span.end), transcriber)
        return self._encoded[transcriber]

    def has_words(self, gap: Span) -> bool:
        """Whether the aligner spells something there, or the speech detector found a whole phrase."""
        inside = [min(gap.end, phrase.end) - max(gap.start, phrase.start) for phrase in self.phrases]
        holds_phrase = any(part > MOST * phrase.duration for part, phrase in zip(inside, self.phrases, strict=True))
        return self.emissions.has_words(gap) or (holds_phrase and len(self.emissions.spelling_of(gap)) > STRAY_LETTERS)

    def release(self) -> None:
        self._encoded.clear()
        self._parts.clear()

    def draft(self, language: str) -> Transcript:
        """The first transcriber's text, or nothing for a sound such as a cough, for which Whisper invents words."""
        if language not in self._drafts:
            encoded = self.encoded(self.transcribers[0])
            guess = self.emissions.spelling.replace("|", " ").capitalize() + "." if language == "en" else ""
            transcript = encoded.transcribe(language, guess, SPELLING_TOKENS)
            is_speech = self._is_speech(transcript, language, encoded.no_speech())
            self._drafts[language] = transcript if is_speech else NOTHING
        return self._drafts[language]

    def transcribe(self, language: str) -> Transcript:
        """The draft, corrected by the better transcriber if any of its words is in doubt."""
        draft = self.draft(language)
        return self.corrected(draft, language) if self.needs_correction(draft, language, self.span) else draft

    def needs_correction(self, draft: Transcript, language: str, part: Span) -> bool:
        """Whether the draft of that part is in doubt, and there is a better transcriber to ask."""
        if not draft.text or len(self.transcribers) == 1:
            return False
        tokens = tokenize(draft.text, language)
        shares = heard_shares(tokens, self.emissions.spelling_of(part))
        return self.doubtful or any(
            probability < (SURE_IF_SPELLED if share == 1 else SURE_ALONE)
            for probability, share in zip(draft.probabilities(tokens), shares, strict=True)
        )

    def corrected(self, draft: Transcript, language: str) -> Transcript:
        encoded = self.encoded(self.transcribers[-1])
        better = encoded.transcribe(language, draft.text, DRAFT_TOKENS, BRANCHES)
        if self.doubtful and not self._is_speech(better, language, encoded.no_speech()):
            return NOTHING  # one of them takes a bark for "no", but not both
        return better if tokenize(better.text, language) else draft

    def second_opinion(self, language: str) -> Transcript:
        """The better transcriber's text even if nobody else hears it, unless it has doubts of its own."""
        encoded = self.encoded(self.transcribers[-1])
        if encoded.no_speech() > LIKELY_NO_SPEECH:
            return NOTHING
        transcript = encoded.transcribe(language, self._drafts.get(language, NOTHING).text, DRAFT_TOKENS)
        return transcript if transcript.confidence >= GUESSING else NOTHING

    def _is_speech(self, transcript: Transcript, language: str, no_speech: float) -> bool:
        if self.is_noise:
            return False
        if no_speech <= MAYBE_NO_SPEECH:
            return True
        letters = self.emissions.spelling
        is_stray, is_guess = len(letters) <= STRAY_LETTERS, transcript.confidence < GUESSING
        needed = SAME_WORD if is_stray and is_guess else SAME_SPEECH
        confirmed = similarity(spelling(tokenize(transcript.text, language)), letters) >= needed
        if confirmed or is_stray or self.doubtful:
            return confirmed
        seems_invented = is_guess and no_speech > LIKELY_NO_SPEECH
        return not seems_invented or self._others_hear_words()

    def _others_hear_words(self) -> bool:
        """The aligner alone would spell a bark, and the speech detector alone would take a cough."""
        return self.emissions.has_words(self.span) and bool(
            find_speech(cut(self.waveform, self.span.start, self.span.end))
        )


def in_turn(segments: Iterable[Segment]) -> Iterator[Segment]:
    """Each is released when the next begins, since Whisper's encodings take megabytes for every segment.

    The last one keeps them, so that a second pass over a short clip does not encode it again.
    """
    previous = None
    for segment in segments:
        if previous:
            previous.release()
        yield segment
        previous = segment


def find_segments(waveform: Waveform, transcribers: Sequence[str], is_one_utterance: bool = False) -> list[Segment]:
    if waveform.size < MIN_SECONDS * SAMPLE_RATE:
        raise NoWordsError(f"The clip is too short ({1000 * waveform.size // SAMPLE_RATE} ms). Say at least one word.")
    found = [[span] for span in find_speech(waveform)] if is_one_utterance else find_phrases(waveform)
    if found:
        return [Segment(waveform, phrases, transcribers) for phrases in found]
    loud = loud_part(waveform)
    if loud and loud.duration <= MAX_SEGMENT_SECONDS:
        return [Segment(waveform, [loud], transcribers, doubtful=True)]
    raise NoWordsError(NO_SPEECH)
