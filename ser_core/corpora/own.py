"""A lab's own recordings: a table that lists them, or one folder for each emotion."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from ser_core.corpora.clips import Clip, ReadOptions, audio_files, emotion, files_under
from ser_core.corpora.tables import WORKBOOK_SUFFIXES, ColumnError, column_name, rows
from ser_core.errors import InputError
from ser_core.files import is_file, read_text
from ser_core.output import some

COLUMNS = {
    "file": ("file_name", "filename", "path", "file_path", "audio", "audio_path", "audio_file"),
    "emotion": ("label",),
    "speaker": ("speaker_id", "actor", "participant", "participant_id", "subject", "subject_id"),
    "text": ("transcript", "transcription", "sentence"),
    "language": (),
    "sex": ("gender",),
    "part": ("split",),
}
UNKNOWN = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown"}
UNREADABLE_SUFFIXES = (".jsonl", ".numbers", ".parquet", ".sav")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES, *UNREADABLE_SUFFIXES)
OUR_OUTPUT = b"file,speaker,true_label,"  # how tables of words and of predictions begin
OR_FOLDERS = "If the folders' names are the labels, add --format folders."
NO_OPTIONS = ReadOptions()


def is_our_output(file: Path) -> bool:
    with file.open("rb") as opened:
        return OUR_OUTPUT in opened.readline(2 * len(OUR_OUTPUT))


def find_table(folder: Path, options: ReadOptions) -> Path | None:
    """The one that was named, or else `metadata`, the only one, or the only one with the right columns."""
    if options.table:
        if named := next(filter(is_file, (folder / options.table, Path(options.table))), None):
            return named
        raise InputError(f"There is no table {options.table}. {folder} has: {_listed(folder, _tables(folder))}.")
    tables = _tables(folder)
    tables = [file for file in tables if file.parent == folder] or tables
    tables = [file for file in tables if file.stem.lower() == "metadata"] or tables
    if len(tables) < 2:
        return next(iter(tables), None)
    if len(fitting := [file for file in tables if _fits(file, options)]) == 1:
        return fitting[0]
    raise InputError(
        f"{folder} has {len(tables)} tables: {_listed(folder, tables)}. Name the one to read with --labels FILE. "
        + OR_FOLDERS
    )


def _listed(folder: Path, tables: list[Path]) -> str:
    return some([file.relative_to(folder).as_posix() for file in tables]) or "none"


def _tables(folder: Path) -> list[Path]:
    stems = {_key(file.stem) for file in audio_files(folder)}

    def is_table(file: Path) -> bool:
        if file.suffix.lower() != ".txt":
            return not is_our_output(file)
        if _key(file.stem) in stems:  # a transcript
            return False
        with suppress(InputError):  # Excel's "Unicode Text" names recordings in its cells, and a README does not
            lines = [re.split(r"[\t,;|]", line.replace("\\", "/")) for line in read_text(file).splitlines()]
            cells = [cell.strip('" ') for line in lines if len(line) > 1 for cell in line]
            return any(_key(PurePosixPath(cell).stem) in stems for cell in cells)
        return False

    return [file for file in files_under(folder, TABLE_SUFFIXES) if is_file(file) and is_table(file)]


def _fits(table: Path, options: ReadOptions) -> bool:
    try:
        return any(_rows(table, options))
    except InputError:
        return False


def _rows(table: Path, options: ReadOptions) -> Iterator[dict[str, str]]:
    if table.suffix.lower() in UNREADABLE_SUFFIXES:
        raise InputError(f"{table} is a kind of table that cannot be read. Save it as CSV or XLSX. {OR_FOLDERS}")
    aliases = {alias: column for column, own in COLUMNS.items() for alias in own}
    named = {aliases.get(ours.lower(), ours.lower()): column_name(theirs) for ours, theirs in options.columns.items()}
    if unknown := sorted(named.keys() - COLUMNS.keys()):
        raise InputError(f"--column takes OURS=THEIRS, where OURS is one of {', '.join(COLUMNS)}, not {unknown[0]}.")
    aliases = {alias: column for alias, column in aliases.items() if column not in named}
    aliases |= dict.fromkeys(named, "") | {theirs: ours for ours, theirs in named.items()}
    needed = dict.fromkeys(["file", *(["emotion"] if options.needs_labels else []), *named])
    try:
        yield from rows(table, *needed, aliases=aliases)
    except ColumnError as error:
        raise InputError(f"{error} Name the right one with --column {error.column}=NAME. {OR_FOLDERS}") from error


def table(folder: Path, options: ReadOptions = NO_OPTIONS) -> Iterator[Clip]:
    """With file and emotion, and if known speaker, text and more."""
    if not (source := find_table(folder, options)):
        raise InputError(f"{folder} has no table of labels. Name one with --labels FILE.")
    listed = [row for row in _rows(source, options) if row["file"]]
    # One speaker typed in two ways must not land on both sides of a split.
    speakers = {_key(name): name for row in reversed(listed) if (name := _known(row, "speaker"))}
    files, clips = _by_ending(folder, source.parent), dict[Path, Clip]()
    for row in listed:
        name, speaker, sex = row["file"].replace("\\", "/"), _key(_known(row, "speaker")), _known(row, "sex").lower()
        found = files.get(_plain(name)) or files.get(_key(name), [])
        if speaker and "/" not in name:  # each speaker's folder may hold the same names
            found = [file for file in found if _owner(file.relative_to(folder), speakers) in ("", speaker)]
        if len(found) > 1 and folder / name not in found:
            raise InputError(f"{source} lists {name}, which fits {len(found)} files. Give its folder too.")
        path = found[0] if len(found) == 1 else folder / name
        clip = Clip(
            path,
            emotion(_known(row, "emotion")),
            speakers.get(speaker, ""),
            {"f": "female", "m": "male"}.get(sex, sex),
            _known(row, "language"),
            _known(row, "text"),
            _known(row, "part").lower(),
        )
        if clips.setdefault(path, clip) != clip and is_file(path):
            raise InputError(f"{source} lists {name} twice, in rows that differ. Keep one.")
    yield from clips.values()


def _known(row: dict[str, str], column: str) -> str:
    cell = row.get(column, "")
    return "" if cell.lower() in UNKNOWN else cell


def _owner(file: Path, speakers: dict[str, str]) -> str:
    return next((_key(part) for part in file.parts[:-1] if _key(part) in speakers), "")


def _by_ending(folder: Path, table_folder: Path) -> dict[str, list[Path]]:
    """Files by path and by name, each with and without the extension, and as a spreadsheet shortens a number."""
    files: dict[str, list[Path]] = {}
    for file in audio_files(folder):
        paths = [file.relative_to(home).as_posix() for home in (folder, table_folder) if file.is_relative_to(home)]
        keys = {key for path in map(_plain, (*paths, file.name)) for key in (path, path.rpartition(".")[0])}
        for key in keys | ({_key(file.stem)} if file.stem.isdecimal() else set()):
            files.setdefault(key, []).append(file)
    return files


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", str(PurePosixPath(name))).lower()


def _key(name: str) -> str:
    """The same for 3, 003 and 3.0, and for P03 and p3."""
    return re.sub(r"(?<!\d)0+(?=\d)|(?<=\d)\.0$", "", unicodedata.normalize("NFC", name).lower())


def folders(folder: Path) -> Iterator[Clip]:
    """`EMOTION/clip.wav`, or `EMOTION/SPEAKER/clip.wav`."""
    speakers: dict[str, str] = {}
    for file in audio_files(folder):
        if parents := file.relative_to(folder).parts[:-1]:
            speaker = parents[1].lower() if len(parents) > 1 else ""
            yield Clip(file, emotion(parents[0]), speakers.setdefault(_key(speaker), speaker))
