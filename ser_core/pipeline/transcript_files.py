"""A transcript on disk -> its text, or the timed words of a Praat TextGrid."""

import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from praatio import textgrid

from ser_core.errors import InputError
from ser_core.files import read_text
from ser_core.pipeline.text import tidy, tokenize
from ser_core.types import Span

SUFFIXES = (".textgrid", ".lab", ".txt")  # the most informative first
MAX_MEGABYTES = 20
# As Praat's users, the Montreal Forced Aligner and MAUS name it.
WORD_TIER = re.compile(r"(.+ - )?(words?|wrd|ort|ort-mau)", re.IGNORECASE)
SENTENCE_TIER = re.compile(r"sentences?|utterances?|transcript(ion)?|text", re.IGNORECASE)
LANGUAGE_TIER = re.compile("language", re.IGNORECASE)
PAUSE = re.compile(r"sil|sp|spn|pau|h?#|_|<(eps|p:?|sil|unk|usb)>|\{\w+\}", re.IGNORECASE)
TIME_COLUMNS = re.compile(r"\s*\d+(\.\d+)?\s+(\d{4,}|\d+\.\d+)\s+")  # of TIMIT, HTK and Audacity


class Interval(NamedTuple):
    span: Span
    label: str


class WordTier(NamedTuple):
    """With the tiers that say how its words group, where the TextGrid has them."""

    words: list[Interval]
    sentences: list[Interval]
    languages: list[Interval]


def transcripts_beside(recordings: Iterable[Path]) -> dict[Path, Path]:
    """For each recording that has one of its own name, whatever the letter case."""
    folders: dict[Path, dict[str, str]] = {}
    found = {}
    for recording in recordings:
        if recording.parent not in folders:
            _, _, names = next(os.walk(recording.parent), ("", [], []))
            folders[recording.parent] = {name.lower(): name for name in names}
        beside = (folders[recording.parent].get(recording.stem.lower() + suffix) for suffix in SUFFIXES)
        if name := next(filter(None, beside), None):
            found[recording] = recording.with_name(name)
    return found


def read_transcript(file: Path) -> str | WordTier:
    if os.path.isfile(file) and file.stat().st_size > MAX_MEGABYTES * 2**20:  # noqa: PTH113 (it never raises)
        raise InputError(f"{file} is larger than a transcript's limit of {MAX_MEGABYTES} MB.")
    text = read_text(file)
    if file.suffix.lower() == ".textgrid":
        return _from_tiers(file, _tiers(file, text))
    lines = [line for line in text.splitlines() if line.strip()]
    if all(TIME_COLUMNS.match(line) for line in lines):
        labels = (TIME_COLUMNS.sub("", line, count=1).strip() for line in lines)
        return " ".join(label for label in labels if not PAUSE.fullmatch(label))
    return text


def _tiers(file: Path, text: str) -> list[tuple[str, list[Interval]]]:
    """The interval tiers by name, without their pauses."""
    with tempfile.TemporaryDirectory() as folder:  # praatio reads only a named file, and knows few encodings
        Path(folder, "copy").write_text("\n".join(text.splitlines()) + "\n", encoding="utf-8")
        try:
            grid = textgrid.openTextgrid(str(Path(folder, "copy")), False, "silence", "rename")
        except Exception as error:  # its parser lets any error through
            raise InputError(f"{file} is not a valid TextGrid. Save it from Praat as a text file.") from error
    tiers = [
        (tier.name.strip(), [Interval(Span(start, end), tidy(label)) for start, end, label in tier.entries])
        for tier in grid.tiers
        if isinstance(tier, textgrid.IntervalTier)
    ]
    return [(name, [own for own in intervals if _is_speech(own.label)]) for name, intervals in tiers]


def _is_speech(label: str) -> bool:
    return not PAUSE.fullmatch(label) and bool(tokenize(label))


def _from_tiers(file: Path, tiers: list[tuple[str, list[Interval]]]) -> str | WordTier:
    def named(pattern: re.Pattern[str]) -> list[list[Interval]]:
        return [intervals for name, intervals in tiers if pattern.fullmatch(name) and intervals]

    def only(pattern: re.Pattern[str]) -> list[Interval]:
        return next(iter(named(pattern)), [])

    words = sorted(word for tier in named(WORD_TIER) for word in tier)  # each speaker may have a tier
    words = words or only(SENTENCE_TIER) or (tiers[0][1] if len(tiers) == 1 else [])
    if not words:
        names = ", ".join(name for name, _ in tiers) or "none"
        raise InputError(f'{file} has no tier named "words" with words in it. Its interval tiers: {names}.')
    if 2 * sum(" " in word.label for word in words) >= len(words):  # sentences, whose words are yet to be timed
        return " ".join(word.label for word in words)
    return WordTier(words, only(SENTENCE_TIER), only(LANGUAGE_TIER))
