"""What every reader gives, and the audio files that it looks among."""

import os
import random
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ser_core.files import is_folder, refuse_unreadable

AUDIO_SUFFIXES = (".wav", ".flac", ".opus", ".ogg", ".mp3", ".m4a", ".aac", ".aiff", ".aif", ".webm", ".mp4")
HIDDEN = (".", "~$", "$RECYCLE.BIN", "System Volume Information", "lost+found")

# Publishers' names for our emotions.
SYNONYMS = {
    "anger": "angry", "fear": "fearful", "happiness": "happy", "sadness": "sad", "disgust": "disgusted",
    "surprise": "surprised", "ang": "angry", "hap": "happy", "neu": "neutral",
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class Clip:
    path: Path
    emotion: str
    speaker: str = ""  # empty where unknown, as for the next four
    sex: str = ""
    language: str = ""
    text: str = ""
    part: str = ""  # "train" or "test" in the publisher's own split
    votes: tuple[tuple[str, int], ...] = ()  # how many listeners heard each emotion in the voice
    transcript: Path | None = None  # a file beside it, to be used in place of the text
    corpus: str = ""
    seconds: float = 0  # once the file has been checked, as for the next
    checksum: str = ""

    @property
    def voice(self) -> str:
        """The speaker. A recording whose speaker is unknown counts as its own, together with any copies of it."""
        return self.speaker or self.checksum[:16]


@dataclass(frozen=True)
class ReadOptions:
    """What a user may say about a folder. The command line and a recipe both have these."""

    format: str = ""  # by default, the first that the folder fits
    table: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)  # from our name to the table's
    rename: Mapping[str, str] = field(default_factory=dict)  # from the folder's label to ours
    skip_missing: bool = False
    transcripts: bool = False
    needs_labels: bool = True
    spellings: Sequence[str] = ()  # a model's or a recipe's labels, where "Anger" may stand for angry


def emotion(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFKC", name).lower().split()).rstrip(".")
    return SYNONYMS.get(name, name)


def thinned(clips: Sequence[Clip], every: int) -> list[Clip]:
    """One in so many of each speaker's clips of each emotion. A stride would keep step with the files' own order."""
    places = random.Random(0).sample(range(len(clips)), len(clips))
    places.sort(key=lambda place: (clips[place].speaker, clips[place].emotion))
    return [clips[place] for place in sorted(places[::every])]


def audio_files(folder: Path) -> list[Path]:
    return files_under(folder, AUDIO_SUFFIXES)


def files_under(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """At any depth, through links too. Hidden files, such as macOS's `._` ones, and a drive's own are left out."""
    if not is_folder(folder):
        return []
    found, seen = [], set()
    for parent, children, names in os.walk(folder, onerror=refuse_unreadable, followlinks=True):
        seen.add(os.path.realpath(parent))
        visible = [name for name in children if not name.startswith(HIDDEN)]
        children[:] = [name for name in visible if os.path.realpath(Path(parent, name)) not in seen]
        found += [(parent, name) for name in names if name.lower().endswith(suffixes) and not name.startswith(HIDDEN)]
    return [Path(parent, name) for parent, name in sorted(found)]


def by_stem(folder: Path) -> dict[str, Path]:
    """Each recording once and whatever its extension: common downloads are converted, or hold every file twice."""
    return {file.stem: file for file in audio_files(folder)}


def named(folder: Path, pattern: str) -> Iterator[tuple[Path, tuple[str, ...]]]:
    """Files with the fields in their names."""
    for stem, file in sorted(by_stem(folder).items()):
        if match := re.fullmatch(pattern, stem):
            yield file, match.groups()
