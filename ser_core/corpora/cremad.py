"""CREMA-D, with its sentences, its actors' sexes and its listeners' votes."""

from collections.abc import Iterator
from pathlib import Path

from ser_core.corpora.clips import Clip, named
from ser_core.corpora.tables import rows
from ser_core.errors import InputError
from ser_core.files import is_file, is_folder

EMOTIONS = {"ANG": "angry", "DIS": "disgusted", "FEA": "fearful", "HAP": "happy", "NEU": "neutral", "SAD": "sad"}
SENTENCES = {
    "IEO": "It's eleven o'clock.",
    "TIE": "That is exactly what happened.",
    "IOM": "I'm on my way to the meeting.",
    "IWW": "I wonder what this is about.",
    "TAI": "The airplane is almost full.",
    "MTI": "Maybe tomorrow it will be cold.",
    "IWL": "I would like a new alarm clock.",
    "ITH": "I think I have a doctor's appointment.",
    "DFA": "Don't forget a jacket.",
    "ITS": "I think I've seen this before.",
    "TSI": "The surface is slick.",
    "WSI": "We'll stop in a couple of minutes.",
}
# One is silent, and the others are pairs with the same audio under two labels.
FAULTY = (
    "1076_MTI_SAD", "1006_TIE_NEU", "1006_TIE_HAP", "1013_WSI_DIS", "1013_WSI_SAD", "1017_IWW_ANG", "1017_IWW_FEA",
)  # fmt: skip
VOICE_ALONE = "1"  # how its rows of votes are numbered; the others saw the face


def cremad(folder: Path) -> Iterator[Clip]:
    home = folder / "AudioWAV"  # the full download also has each clip as MP3 and as video
    files = list(named(home if is_folder(home) else folder, rf"(\d{{4}})_(\w{{3}})_({'|'.join(EMOTIONS)})_\w+"))
    sexes, votes = _sexes(folder / "VideoDemographics.csv"), _votes(folder / "processedResults" / "tabulatedVotes.csv")
    for file, (actor, sentence, code) in files:
        if not file.stem.startswith(FAULTY):
            text = SENTENCES.get(sentence, "")
            yield Clip(file, EMOTIONS[code], actor, sexes.get(actor, ""), "en", text, votes=votes.get(file.stem, ()))


def _sexes(table: Path) -> dict[str, str]:
    return {row["actorid"]: row["sex"].lower() for row in rows(table, "actorid", "sex")} if is_file(table) else {}


def _votes(table: Path) -> dict[str, tuple[tuple[str, int], ...]]:
    """Each emotion's column is named by its first letter, and the rows' numbers have no name."""
    columns = {code[0].lower(): emotion for code, emotion in EMOTIONS.items()}
    listed = list(rows(table, "filename", *columns)) if is_file(table) else []
    try:
        return {
            row["filename"]: tuple((emotion, int(row[column])) for column, emotion in columns.items())
            for row in listed
            if next(iter(row.values())).startswith(VOICE_ALONE)
        }
    except ValueError as error:
        raise InputError(f"{table} has a count of votes that is not a whole number ({error}).") from error
