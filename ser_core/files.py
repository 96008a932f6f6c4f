"""Text files as people save them, and new files that are whole or absent."""

import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from charset_normalizer import from_bytes

from ser_core.errors import InputError

SPREADSHEET_ENCODINGS = ["utf_16", "cp1252", "cp1251", "cp1250"]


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
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        partial.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def make_folder(folder: Path) -> None:
    """Before long work whose results go there."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Nothing can be written in {folder}: {error.strerror}.") from error
