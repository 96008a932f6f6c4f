"""A transcript -> its words, each as written and as spoken."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice

from anyascii import anyascii
from num2words import CONVERTER_CLASSES, num2words

from ser_core.errors import InputError

MAX_CHARACTERS = 50_000
MAX_MARKS = 30  # on one letter, as in Unicode's stream-safe text. Composing more takes quadratic time
LEAD_CHARACTERS = 8

# Spoken forms that cannot be read off the letters. Their full stop belongs to the word.
ABBREVIATIONS = {
    "dr": "doctor", "mr": "mister", "mrs": "missus", "ms": "miz", "prof": "professor", "st": "saint",
    "jr": "junior", "sr": "senior", "vs": "versus", "etc": "et cetera",
}  # fmt: skip
SYMBOLS = {
    "en": {"%": "percent", "+": "plus", "=": "equals", "&": "and", "@": "at", "°": "degrees", "#": "number"},
    "de": {"%": "prozent", "+": "plus", "&": "und", "°": "grad"},
    "pl": {"%": "procent", "+": "plus", "°": "stopni"},
    "ru": {"%": "процентов", "+": "плюс", "°": "градусов", "№": "номер", "₽": "рублей", "$": "долларов", "€": "евро"},
}
OFTEN_STUTTERED = frozenset("i a an the we you he she it they my and but that this what to of in".split())  # noqa: SIM905
PART_OF_WORD = "%+=&@°#№<>"

TAG = re.compile(r"\[[^\[\]]{0,60}\]|[(*](?:laugh|sigh|cough|applause|music|inaudible)\w*[)*]", re.IGNORECASE)
CHUNK = re.compile(r"(?:(?!--|\.\.)[^\s—―…])+")
NUMBER = re.compile(r"(\d{1,3}(?:,\d{3})+(?!\d)|\d+)([.,]\d+)?(st|nd|rd|th|'?s\b)?", re.ASCII)
PUNCTUATION = re.compile(r"[^\w\s]+(?!\S)|[.,;:!?…]+")  # that closes a word
LETTERS = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)*")


@dataclass(frozen=True)
class Token:
    """One word of a transcript."""

    text: str  # as written
    spoken: tuple[str, ...]  # in lower case, with numbers and symbols spelled out
    lead: str  # the punctuation and space between the previous word and this one

    @property
    def letters(self) -> str:
        """The spoken words in the aligner's alphabet, with `|` between them."""
        return "|".join(re.findall(r"[A-Z][A-Z']*", anyascii(" ".join(self.spoken)).upper()))


def tidy(text: str) -> str:
    """A transcript with single spaces and composed accents."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The transcript is longer than the limit of {MAX_CHARACTERS:,} characters. Shorten it.")
    visible = "".join(char for char in text if char.isspace() or unicodedata.category(char) not in ("Cc", "Cf", "Cs"))
    runs = groupby(visible, key=_is_mark)
    bounded = "".join("".join(islice(run, MAX_MARKS if are_marks else None)) for are_marks, run in runs)
    return " ".join(unicodedata.normalize("NFC", bounded).split())


def tokenize(text: str, language: str = "en") -> list[Token]:
    """Punctuation, emoji and tags such as [laughs] are not words.

    >>> [token.text for token in tokenize("Dr. Who paid $5 — [laughs] twice!")]
    ['Dr.', 'Who', 'paid', '$5', 'twice']
    """
    text = "".join(" " if _is_picture(char) else char for char in TAG.sub(" ", tidy(text)))
    tokens, previous_end = [], 0
    for chunk in _chunks(text):
        inside = [index for index in chunk if _is_part_of_word(text[index])]
        if not inside:
            continue
        start, end = inside[0], inside[-1] + 1
        if text[end : end + 1] == "." and _owns_full_stop(text[start:end], language):
            end += 1
        token = Token(text[start:end], spoken_words(text[start:end], language), "")
        if token.letters:
            tokens.append(replace(token, lead=re.sub(" +", " ", text[previous_end:start])[-LEAD_CHARACTERS:]))
            previous_end = end
    return tokens


def _chunks(text: str) -> Iterator[range]:
    """Where words may lie. A hyphen joins two parts into one word, unless they are a stutter."""
    for chunk in CHUNK.finditer(text):
        parts = chunk[0].split("-")
        said = [part.strip('.,;:!?"“”()').lower().replace("’", "'") for part in parts]
        start = end = chunk.start()
        for place, part in enumerate(parts):
            end += len(part)
            if place == len(parts) - 1 or _is_stutter(said, place):
                yield range(start, end)
                start = end + 1
            end += 1


def _is_stutter(parts: list[str], place: int) -> bool:
    """Whether the next part only repeats this one. Twice may be a word of its own, such as "bye-bye"."""
    part = parts[place]
    if part != parts[place + 1] or not part[:1].isalpha():
        return False
    neighbours = parts[max(0, place - 1) : place] + parts[place + 2 : place + 3]
    return part in neighbours or part in OFTEN_STUTTERED or "'" in part


def excerpts(text: str, groups: Sequence[Sequence[str]]) -> list[str]:
    """The part of a text that holds each group of its words, with their punctuation.

    >>> excerpts("No. “Oh, no!” No?", [["No"], ["Oh", "no"], ["No"]])
    ['No.', '“Oh, no!”', 'No?']
    """
    parts, position = [], 0
    for words in groups:
        first = max(position, text.find(words[0], position))
        start = text.rfind(" ", position, first) + 1 or position
        for word in words:
            position = max(position, text.find(word, position)) + len(word)
        if closing := PUNCTUATION.match(text, position):
            position = closing.end()
        parts.append(text[start:position])
    return parts


def in_latin_script(text: str) -> bool:
    letters = [char for char in text if char.isalpha()]
    return 2 * sum(unicodedata.name(char, "").startswith("LATIN") for char in letters) >= len(letters)


def in_english_letters(text: str) -> bool:
    return all(char.isascii() for char in text if char.isalpha())


def _is_mark(char: str) -> bool:
    return unicodedata.category(char)[0] == "M"


def _is_picture(char: str) -> bool:
    return char not in PART_OF_WORD and (
        unicodedata.category(char) in ("So", "Me") or char in "\ufe0e\ufe0f" or "🏻" <= char <= "🏿"
    )


def _is_part_of_word(char: str) -> bool:
    category = unicodedata.category(char)
    return category[0] in "LNM" or category == "Sc" or char in PART_OF_WORD


def _owns_full_stop(word: str, language: str) -> bool:
    return (language == "en" and word.lower() in ABBREVIATIONS) or bool(re.fullmatch(r"(?:[^\W\d]\.)+[^\W\d]", word))


def spoken_words(word: str, language: str) -> tuple[str, ...]:
    """
    >>> spoken_words("$43,000", "en")
    ('forty', 'three', 'thousand', 'dollars')
    """
    word = re.sub(r"</?[a-z]+>(?=.)|(?<=.)</[a-z]+>", " ", re.sub("[’‘ʼ`´]", "'", word.lower()))
    if language == "en" and word.removesuffix(".") in ABBREVIATIONS:
        return tuple(ABBREVIATIONS[word.removesuffix(".")].split())
    if unicodedata.category(word[0]) == "Sc":  # a currency is written first and said last
        word = word[1:] + word[0]
    if language == "en":
        word = re.sub(r"(?<=\d):0(\d)\b", lambda time: " o'clock" if time[1] == "0" else f" oh {time[1]}", word)
    word = "".join(anyascii(char) if char.isnumeric() else _symbol(char, language) for char in word)
    word = NUMBER.sub(lambda number: f" {_number(number, language)} ", word)
    # Marks that no letter absorbs, such as Indic vowel signs, stay with their word.
    marks = re.escape("".join(sorted(filter(_is_mark, set(word)))))
    return tuple(re.findall(rf"(?:{LETTERS.pattern}|[{marks}])+" if marks else LETTERS, word.lower()))


def _symbol(char: str, language: str) -> str:
    if name := SYMBOLS.get(language, SYMBOLS["en"]).get(char):
        return f" {name} "
    if unicodedata.category(char) == "Sc":
        return f" {unicodedata.name(char).removesuffix(' SIGN').split()[-1]}s "
    return char


def _number(number: re.Match[str], language: str) -> str:
    whole, fraction, suffix = number.groups(default="")
    language = language if language in CONVERTER_CLASSES else "en"
    digits = whole.replace(",", "")

    def one_by_one(figures: str) -> str:
        return " ".join(num2words(int(figure), lang=language) for figure in figures)

    if len(digits) > 12 or (digits[0] == "0" and len(digits) > 1):
        words = one_by_one(digits)
    elif language == "en":
        is_year = len(whole) == 4 and 1100 <= int(whole) < 2100 and not fraction and number.string == number[0]
        kind = "ordinal" if suffix in ("st", "nd", "rd", "th") else "year" if is_year else "cardinal"
        words = num2words(int(digits), to=kind).replace(" and ", " ")
    else:
        words = num2words(int(digits), lang=language)
    point = "point" if language == "en" else ""
    return f"{words} {point} {one_by_one(fraction[1:])}" if fraction else words
