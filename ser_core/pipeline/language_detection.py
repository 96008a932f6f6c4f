"""Which language is spoken where, from Whisper's ear and from any typed text."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from ser_core.errors import InputError
from ser_core.pipeline.informativeness import LANGUAGE_MODELS, unigram_surprisal
from ser_core.pipeline.languages import LANGUAGE_NAMES, language_name
from ser_core.pipeline.segments import STRAY_LETTERS, Segment
from ser_core.pipeline.text import in_english_letters, in_latin_script, tokenize
from ser_core.pipeline.transcript_check import SURELY_ENGLISH, matched_shares, similarity, spelling

# Whisper takes short or accented English for other languages, so they must be this much likelier.
ENGLISH_ODDS, ENGLISH_ODDS_IF_CHECKED = 15, 3  # the second is for a transcriber that checks another's answer
# For a phrase to be in another language than its file: for the first transcriber to ask the last, and for that one.
SUSPICIOUS_ODDS, SWITCH_ODDS = 3, 12
# Whisper cannot be trusted to tell these apart in one phrase.
RELATIVES = ("hi ur", "id ms jw su", "cs sk", "bg mk sl hr sr bs", "ru uk be", "da sv no nn", "es ca gl pt", "nl af")
MIN_SWITCH_SECONDS = 1.2
CONFIRMED = 0.8  # of the letters that the aligner hears in a phrase
SAMPLE_PHRASES, SAMPLE_WORDS = 5, 40
CANDIDATES = 4  # of Whisper's likeliest languages, which typed words decide between


def detect_language(segments: Sequence[Segment]) -> str:
    """The language of most of the speech, which may be one that we cannot analyse."""
    samples = _samples(segments)
    first, *better = samples[0].transcribers
    language = _likeliest(samples, first, ENGLISH_ODDS)
    if better and _likeliest(samples, first, 1) != "en":
        language = _likeliest(samples, better[-1], ENGLISH_ODDS_IF_CHECKED)
        if language not in LANGUAGE_NAMES:  # a refusal needs more than a strong accent
            language = _likeliest(samples, better[-1], ENGLISH_ODDS)
    return "en" if language == "en" or _is_english(samples[0], language) else language


def detect_typed_language(segments: Sequence[Segment], text: str) -> str:
    """Typed words tell the likeliest few apart far better than a few seconds of sound do."""
    spoken = [word for token in tokenize(text)[:SAMPLE_WORDS] if token.text.isalpha() for word in token.spoken]
    if not spoken:
        return supported(detect_language(segments))
    evidence = Counter({"en": math.log(ENGLISH_ODDS) if in_latin_script(text) else -math.inf})
    for sample in _samples(segments):
        evidence.update(sample.encoded(sample.transcribers[0]).language_evidence())
    likeliest = [code for code, _ in evidence.most_common() if code in LANGUAGE_NAMES][:CANDIDATES]
    if not in_english_letters(text):
        likeliest += LANGUAGE_MODELS
    return max(likeliest, key=lambda code: evidence[code] - sum(unigram_surprisal(word, code) for word in spoken))


def by_language(segment: Segment, usual: str) -> Iterator[tuple[Segment, str]]:
    """The segment, cut wherever the language changes. Whisper would translate whatever is not in its first one."""
    if usual == "en" and _is_all_english(segment):
        yield segment, usual
        return
    phrases = [segment.part(phrase) for phrase in segment.phrases]
    languages = [_own_language(phrase, usual) for phrase in phrases]
    if set(languages) != {usual}:  # the prior is spent: its unclear phrases are as likely in the other language
        candidates = sorted({usual, *languages})
        evidence = [phrase.encoded(phrase.transcribers[-1]).language_evidence() for phrase in phrases]
        languages = [max(candidates, key=own.__getitem__) for own in evidence]
    for language, group in groupby(zip(segment.phrases, languages, strict=True), key=lambda pair: pair[1]):
        yield segment.part(*(phrase for phrase, _ in group)), language


def supported(code: str) -> str:
    if code not in LANGUAGE_NAMES:
        raise InputError(
            f"This sounds like {language_name(code)}, which is not supported. If it is not, set the language."
        )
    return code


def _samples(segments: Sequence[Segment]) -> list[Segment]:
    """The longest phrases, the longest first."""
    phrases = [(phrase, segment) for segment in segments for phrase in segment.phrases]
    phrases.sort(key=lambda pair: -pair[0].duration)
    return [segment.part(phrase) for phrase, segment in phrases[:SAMPLE_PHRASES]]


def _likeliest(samples: Sequence[Segment], transcriber: str, english_odds: float) -> str:
    """By seconds of speech. Adding log-probabilities would give a mixed file a third language that fits neither."""
    seconds: dict[str, float] = {}
    for sample in samples:
        odds = {code: math.exp(score) for code, score in sample.encoded(transcriber).language_evidence().items()}
        odds["en"] *= english_odds
        total = sum(odds.values())
        for code, own in odds.items():
            seconds[code] = seconds.get(code, 0) + sample.span.duration * own / total
    return max(seconds, key=seconds.__getitem__)


def _own_language(phrase: Segment, usual: str) -> str:
    """The usual language, unless every transcriber is sure that it is not."""
    if phrase.span.duration < MIN_SWITCH_SECONDS:
        return usual
    for transcriber, odds in ((phrase.transcribers[0], SUSPICIOUS_ODDS), (phrase.transcribers[-1], SWITCH_ODDS)):
        evidence = phrase.encoded(transcriber).language_evidence()
        language = max(evidence, key=evidence.__getitem__)
        if evidence[language] - evidence.get(usual, 0) < math.log(odds):
            return usual
    if any({usual, language} <= set(family.split()) for family in RELATIVES):
        return usual
    if len(phrase.emissions.spelling) <= STRAY_LETTERS:  # Whisper takes panting for English
        return usual
    return "en" if language == "en" or (usual == "en" and _is_english(phrase, language)) else language


def _is_all_english(segment: Segment) -> bool:
    """Whether the aligner confirms the English draft in every phrase, so that Whisper need not hear each alone."""
    phrases = [segment.emissions.spelling_of(phrase) for phrase in segment.phrases]
    return all(phrases) and min(matched_shares(phrases, spelling(tokenize(segment.draft("en").text)))) >= CONFIRMED


def _is_english(phrase: Segment, rival: str) -> bool:
    """The aligner knows English only, so it is English after all if the two agree. Noise has no language to name."""
    english = phrase.draft("en").text
    if similarity(spelling(tokenize(english)), phrase.emissions.spelling) >= SURELY_ENGLISH:
        return True
    return not (english or phrase.draft(rival).text)
