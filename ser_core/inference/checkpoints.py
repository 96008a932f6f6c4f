"""The pretrained checkpoints, and their files on disk."""

import json
import os
import time
from pathlib import Path
from typing import Any

from ser_core.errors import CheckpointError
from ser_core.files import is_folder

# Users of a slow mirror set timeouts of years, and the client's sockets overflow on any over 24 days.
MAX_TIMEOUT_SECONDS = 24 * 60 * 60

# Pinned, so that results stay reproducible and a cached file needs no network. These also get the fast CPU path.
REVISIONS = {
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
    "facebook/w2v-bert-2.0": "da985ba0987f70aaeb84a80f2851cfac8c697a7b",
    "facebook/wav2vec2-base-960h": "22aad52d435eb6dbaf354bdad9b0da84ce7d6156",
    "openai-community/gpt2": "607a30d783dfa663caf39e06633721c8d4cfcd7e",
}

RETRY_SECONDS = 30.0  # for which a failed download is not tried again, so that a batch does not wait for each file
_failures: dict[tuple[str, str], tuple[str, float]] = {}

# What loading is busy with, in words, for the page to show.
activity: dict[str, str] = {}


def cache_folder() -> Path:
    """Where converted networks and extracted features are kept."""
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("SER_CACHE") or base / "ser")


def unprepared_list() -> Path:
    """The language models that `ser prepare` could not get, one on each line. Nothing else then asks for them."""
    return cache_folder() / "unprepared.txt"


def unprepared() -> list[str]:
    return unprepared_list().read_text(encoding="utf-8").splitlines() if unprepared_list().exists() else []


def configure_hub() -> None:
    """Called at each use and not at import, since the Hub's client reads `HF_HOME` and the like when it is imported."""
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True  # or it calls home even for a file that it has
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, MAX_TIMEOUT_SECONDS)
    constants.HF_HUB_DOWNLOAD_TIMEOUT = min(constants.HF_HUB_DOWNLOAD_TIMEOUT, MAX_TIMEOUT_SECONDS)


def checkpoint_file(checkpoint: str, name: str, revision: str | None = None) -> Path:
    """One file of a checkpoint in a folder or on the Hub, downloaded if need be."""
    if checkpoint not in REVISIONS and is_folder(Path(checkpoint)):
        return Path(checkpoint, name)
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache
    from tqdm import tqdm

    configure_hub()
    revision = revision or REVISIONS.get(checkpoint)

    class Progress(tqdm):  # type: ignore[type-arg]
        def update(self, n: Any = 1) -> Any:
            activity[checkpoint] = f"Downloading {checkpoint}: {self.n / 1e6:.0f} of {(self.total or 0) / 1e6:.0f} MB"
            return super().update(n)

    message, retry_at = _failures.get((checkpoint, name), ("", 0))
    if message and time.monotonic() < retry_at:
        raise CheckpointError(message)
    try:
        cached = try_to_load_from_cache(checkpoint, name, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        # Asked once first, since the download would retry a dead network for minutes.
        get_hf_file_metadata(hf_hub_url(checkpoint, name, revision=revision), timeout=constants.HF_HUB_ETAG_TIMEOUT)
        return Path(hf_hub_download(checkpoint, name, revision=revision, tqdm_class=Progress))
    except Exception as error:  # the Hub client raises its own, its HTTP library's and the system's errors
        message = (
            f"{checkpoint} is not on this machine and could not be downloaded ({type(error).__name__}). "
            "Check its name, the connection and the free disk space. To work offline, run `ser prepare` while online."
        )
        _failures[checkpoint, name] = message, time.monotonic() + RETRY_SECONDS
        raise CheckpointError(message) from error
    finally:
        activity.pop(checkpoint, None)


def checkpoint_config(checkpoint: str, revision: str | None = None) -> dict[str, Any]:
    file = checkpoint_file(checkpoint, "config.json", revision)
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise CheckpointError(f"{checkpoint} is not a checkpoint: it has no valid config.json.") from error


def located(checkpoint: str) -> tuple[str, str | None]:
    """A folder's whole path, or a name on the Hub with its revision. Either says which weights are meant."""
    if checkpoint not in REVISIONS and is_folder(Path(checkpoint)):
        return str(Path(checkpoint).resolve()), None
    return checkpoint, checkpoint_file(checkpoint, "config.json").parent.name
