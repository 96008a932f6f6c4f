"""Word times and features on disk, so that a stopped run goes on where it was."""

import hashlib
import sqlite3
import threading
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from ser_core.files import make_folder
from ser_core.inference import runtime
from ser_core.inference.checkpoints import cache_folder
from ser_core.output import tell
from ser_core.pipeline import alignment, transcription
from ser_core.pipeline.features import FeatureSet
from ser_core.types import Floats

VERSION = 4  # raise it when a stage changes what it computes from the same audio and settings
WORDS_VERSION = 1  # or this, if only the words change: features of the same spans are then kept
SETUP = """
PRAGMA journal_mode=WAL;
PRAGMA synchronous=NORMAL;
CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB)
"""


class Cache:
    def __init__(self) -> None:
        make_folder(cache_folder())
        self.path, self.lock = cache_folder() / "features.sqlite", threading.Lock()
        # SQLite does not wait for another run that is setting the file up or removing it: it fails at once.
        self.file_lock = FileLock(self.path.with_suffix(".lock"))
        self.database: sqlite3.Connection | None = None
        self.inode = 0

    def get(self, compute: Callable[[], bytes], *settings: object) -> bytes:
        """What `compute` gives. The reprs of `settings` must say everything that it depends on."""
        key = hashlib.sha256(repr((VERSION, settings)).encode()).digest()
        if row := self._execute("SELECT value FROM entries WHERE key = ?", key):
            return bytes(row[0])
        value = compute()
        self._execute("INSERT OR REPLACE INTO entries VALUES (?, ?)", key, value)
        return value

    def _execute(self, statement: str, *values: bytes) -> Any:
        """A damaged cache is emptied, and then lacks whatever was asked for."""
        with self.lock:
            try:
                return self._connection().execute(statement, values).fetchone()
            except sqlite3.OperationalError as error:
                advice = "Free some space, or name another folder with SER_CACHE"
                raise OSError(f"{self.path} cannot be written: {error}. {advice}") from error
            except sqlite3.DatabaseError:
                tell(f"{self.path} is damaged, and is made again.")
                self._remove()
                return None

    def _connection(self) -> sqlite3.Connection:
        if not self.database:
            with self.file_lock:
                self.database = sqlite3.connect(self.path, timeout=60, isolation_level=None, check_same_thread=False)
                self.inode = self.path.stat().st_ino
                self.database.executescript(SETUP)
        return self.database

    def _remove(self) -> None:
        """Unless another run has replaced the damaged file already."""
        with self.file_lock:
            replaced = self.path.exists() and self.path.stat().st_ino != self.inode
            if self.database:
                self.database.close()
            self.database = None
            if not replaced:
                for file in self.path.parent.glob(f"{self.path.name}*"):
                    file.unlink(missing_ok=True)

    def floats(self, compute: Callable[[], Floats], *settings: object) -> Floats:
        return np.frombuffer(self.get(lambda: compute().tobytes(), *settings), np.float32)


def features_key(features: FeatureSet) -> str:
    """All that a block's values depend on besides the audio."""
    return repr((features, _network_key(features.checkpoint, features.revision)))


def words_key(language_models: Mapping[str, str]) -> str:
    """All that a clip's words depend on besides the clip."""
    checkpoints = [alignment.CHECKPOINT, *transcription.TRANSCRIBERS, *sorted(language_models.values())]
    networks = [(name, _network_key(name)) for name in checkpoints]
    return repr((WORDS_VERSION, sorted(language_models.items()), networks))


def _network_key(checkpoint: str, revision: str | None = None) -> list[str]:
    """A folder's weights may change under the same name."""
    if not checkpoint:
        return []
    files = [file for file in sorted(Path(checkpoint).glob("*")) if file.suffix in (".safetensors", ".bin", ".json")]
    return [runtime.fingerprint(checkpoint, revision), *map(content_hash, files)]


def content_hash(path: Path) -> str:
    status = path.stat()
    return _hash(path, status.st_mtime_ns, status.st_size)


@cache
def _hash(path: Path, modified: int, size: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
