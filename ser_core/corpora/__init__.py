"""Folders of labelled recordings -> clips. Training reads them, and the page offers them as examples."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ser_core.corpora.clips import Clip, ReadOptions, audio_files, emotion
from ser_core.corpora.cremad import cremad
from ser_core.corpora.dusha import dusha
from ser_core.corpora.own import NO_OPTIONS, find_table, folders, table
from ser_core.corpora.published import emodb, iemocap, nemo, ravdess, timit
from ser_core.corpora.resd import resd
from ser_core.errors import InputError
from ser_core.files import is_file, is_folder
from ser_core.output import some, tell
from ser_core.pipeline.transcript_files import transcripts_beside

__all__ = [
    "READERS", "Clip", "ReadOptions", "audio_files", "emodb", "mention_transcripts", "ravdess", "read", "resd",
    "summary", "table", "timit", "trained_on",
]  # fmt: skip

PUBLISHED = (ravdess, emodb, cremad, nemo, resd, dusha, iemocap, timit)
READERS: dict[str, Callable[[Path], Iterator[Clip]]] = {
    reader.__name__: reader for reader in (*PUBLISHED, table, folders)
}
OUR_NAMES = {("dusha", "positive"): "happy"}  # for words that mean something else in other corpora
MAX_NAMED_LABELS = 15


def read(folder: Path, options: ReadOptions = NO_OPTIONS) -> tuple[str, list[Clip]]:
    """A corpus's format and its clips."""
    if not is_folder(folder):
        raise InputError(f"There is no folder {folder}.")
    layout, clips = _as_found(folder, options)
    if options.skip_missing and (missing := {clip.path for clip in clips if not is_file(clip.path)}):
        tell(f"Skipping {len(missing)} missing files: {some(sorted(path.name for path in missing))}.")
        clips = [clip for clip in clips if clip.path not in missing]
    spelled = {emotion(label): label for label in options.spellings}
    rename = spelled | {emotion(old): spelled.get(emotion(new), new) for old, new in options.rename.items()}
    ours = {label: OUR_NAMES.get((layout, label), label) for label in {clip.emotion for clip in clips}}
    names = {label: rename.get(label, rename.get(own, own)) for label, own in ours.items()}
    beside = transcripts_beside(clip.path for clip in clips) if options.transcripts else {}
    return layout, [replace(clip, emotion=names[clip.emotion], transcript=beside.get(clip.path)) for clip in clips]


def _as_found(folder: Path, options: ReadOptions) -> tuple[str, list[Clip]]:
    layout = options.format or ("table" if options.table or options.columns else "")
    if not layout and not is_file(folder / "metadata.csv"):
        for reader in PUBLISHED:
            with suppress(InputError):
                if clips := list(reader(folder)):
                    return reader.__name__, clips
    if not layout and (found := find_table(folder, options)):
        layout, options = "table", replace(options, table=str(found.relative_to(folder)))
    layout = layout or "folders"
    return layout, list(table(folder, options) if layout == "table" else READERS[layout](folder))


def summary(folder: Path, options: ReadOptions, layout: str, clips: Sequence[Clip]) -> str:
    """What was read, to be said before any long work."""
    source = {"folders": "its folders' names"}.get(layout, f"the {layout} format")
    if layout == "table" and (found := find_table(folder, options)):
        source = found.name
    speakers = len({clip.speaker for clip in clips} - {""})
    counts = sorted(Counter(clip.emotion or "(none)" for clip in clips).items())
    labels = some([f"{label} {count}" for label, count in counts], MAX_NAMED_LABELS) or "none"
    texts = sum(bool(clip.text or clip.transcript) for clip in clips)
    return (
        f"Read {len(clips)} clips in {folder} from {source}. "
        f"Speakers: {speakers or 'unknown'}. With a transcript: {texts}. Labels: {labels}."
    )


def mention_transcripts(recordings: Sequence[Path]) -> None:
    """Those that lie unused beside the recordings."""
    if found := [file.name for file in transcripts_beside(recordings).values()]:
        tell(f"Transcripts lie beside the recordings ({some(found, 2)}). Add --transcripts to use them.")


def trained_on(card: dict[str, Any], layout: str, folder_name: str, speaker: str) -> bool | None:
    """Whether the model with this card learned from a speaker of a corpus. None where that cannot be told.

    A published corpus is known by its format. Any lab's may be a table, so those go by their folder's name.
    """
    if "data" not in card:
        return None
    listed = [part for part in card["data"] if part["format"] == layout and speaker in part["speakers"]]
    is_published = READERS[layout] in PUBLISHED
    if any(is_published or folder_name in (part["name"], part.get("folder")) for part in listed):
        return True if speaker else None
    return None if listed and speaker else False  # the same id in another folder: perhaps it was renamed
