"""Users' paths, text files as people save them, and new files that are whole or absent."""

import secrets
import stat
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from charset_normalizer import from_bytes

from ser_core.errors import InputError

SPREADSHEET_ENCODINGS = ["utf_16", "cp1252", "cp1251", "cp1250"]


def is_file(path: Path) -> bool:
    return stat.S_ISREG(_mode(path))


def is_folder(path: Path) -> bool:
    return stat.S_ISDIR(_mode(path))


def _mode(path: Path) -> int:
    """0 where nothing is there. `Path.is_file` and its kin would also call a path missing that is only out of reach."""
    try:
        return path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError, ValueError):  # the last, for a name with a null character
        return 0
    except OSError as error:
        refuse_unreadable(error)


def refuse_unreadable(error: OSError) -> NoReturn:
    raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from error


def read_text(file: Path) -> str:
    try:
        return file.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        if text := from_bytes(error.object, cp_isolation=SPREADSHEET_ENCODINGS, threshold=1).best():
            return str(text)
        raise InputError(f"{file} is not a text file. Save it as text in UTF-8.") from error


def write_whole(path: Path, content: bytes | str) -> None:
    """The file gets its name only once all of it is written."""
    write_together({path: content})


def write_together(files: Mapping[Path, bytes | str], overwrite: bool = True) -> None:
    """No file gets its name until all are written. Without `overwrite`, a name that is taken is a `FileExistsError`."""
    partials = {path: path.with_name(f".{secrets.token_hex(8)}.partial") for path in files}
    unfinished = list(partials.values())
    try:
        for path, content in files.items():
            with suppress(FileExistsError):  # a file stands in the folder's place, as the write then says
                path.parent.mkdir(parents=True)
            partials[path].write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        if not overwrite:
            for path in files:
                path.touch(exist_ok=False)  # which only one of two runs at once can do
                unfinished.append(path)
        for path, partial in partials.items():
            partial.replace(path)
        unfinished.clear()
    except FileExistsError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
    finally:
        for leftover in unfinished:
            with suppress(OSError):
                leftover.unlink()


def make_folder(folder: Path) -> None:
    """Called before long work too, to find out that its results cannot go there."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Nothing can be written in {folder}: {error.strerror}.") from error
