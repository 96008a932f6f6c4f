"""RESD, as two tables with their folders, or as the Hub's parquet files. Each dialogue stands in for a speaker."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

from ser_core.corpora.clips import Clip, by_stem, emotion, files_under
from ser_core.corpora.tables import rows
from ser_core.errors import InputError
from ser_core.files import is_file, write_whole
from ser_core.inference.checkpoints import cache_folder

BATCH_ROWS = 32


def resd(folder: Path) -> Iterator[Clip]:
    for part in ("train", "test"):
        table, packed = (
            folder / f"{part}.csv",
            [file for file in files_under(folder, (".parquet",)) if part in file.name],
        )
        if packed and not is_file(table):
            listed = [pair for file in packed for pair in _unpacked(file)]
        elif is_file(table):
            files = by_stem(folder / part)
            listed = [
                (files.get(Path(row["path"]).stem, folder / part / row["path"]), row)
                for row in rows(table, "name", "path", "emotion", "text")
            ]
        else:
            continue
        for file, row in listed:
            yield Clip(file, emotion(row["emotion"]), row["name"].split("_")[0], "", "ru", row.get("text", ""), part)


def _unpacked(file: Path) -> Iterator[tuple[Path, dict[str, str]]]:
    """Each row's audio becomes a file in the cache."""
    import pyarrow
    from pyarrow import parquet

    try:
        for batch in parquet.ParquetFile(file).iter_batches(BATCH_ROWS):
            for row in batch.to_pylist():
                speech = row.pop("speech")
                content = speech if isinstance(speech, bytes) else speech["bytes"]
                name = re.sub(r"\W", "_", row["name"])[:60] + ".wav"
                path = cache_folder() / "unpacked" / hashlib.sha256(content).hexdigest()[:16] / name
                if not path.exists() or path.stat().st_size != len(content):
                    write_whole(path, content)
                yield path, {"emotion": ""} | {column: str(cell or "") for column, cell in row.items()}
    except (pyarrow.ArrowException, OSError, KeyError, TypeError) as error:
        raise InputError(f"{file} is cut off, or is not in RESD's format ({error!r}).") from error
