"""Dusha, from its annotators' raw votes or from the publisher's merged labels."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ser_core.corpora.clips import Clip, by_stem, emotion
from ser_core.corpora.tables import rows
from ser_core.errors import InputError
from ser_core.output import tell

FOLDERS = ("crowd_train", "crowd_test", "podcast_train", "podcast_test")
SURE = 0.9  # the publisher's threshold for a merged label
MISSING = ("", "nan", "none")


def dusha(folder: Path) -> Iterator[Clip]:
    """As in the publisher's experiments, golden items (tests for the annotators) and the label other are dropped."""
    homes = {name: folder if folder.name == name else folder / name for name in FOLDERS}
    listed: dict[str, dict[str, tuple[str, str, str]]] = {}
    votes = []  # of all the parts together, since the same people annotated them
    for name, home in homes.items():
        for row in _rows(table) if (table := _table(folder, home, name)) else ():
            key = row["hash_id"]
            if not row.get("golden_emo"):
                fields = row.get("emotion", ""), row.get("source_id", ""), row.get("speaker_text", "")
                listed.setdefault(name, {})[key] = fields
            if row.get("annotator_emo"):
                votes.append((key, sys.intern(row.get("annotator_id", "")), sys.intern(row["annotator_emo"])))
    merged = dawid_skene(votes) if votes else {}
    for name, clips in listed.items():
        wavs, part = homes[name] / "wavs", name.partition("_")[2]
        if not (files := by_stem(wavs)):
            tell(f"Dusha: skipping {name}, which has no audio.")
            continue
        for key, (label, speaker, text) in clips.items():
            if (label := label or merged.get(key, "")) not in ("", "other"):
                yield Clip(files.get(key) or wavs / f"{key}.wav", emotion(label), speaker, "", "ru", text, part)


def _table(folder: Path, home: Path, name: str) -> Path | None:
    """The merged labels if there are any, at the publisher's own threshold first."""
    parents = [folder / "processed_dataset_090", *sorted(folder.glob("processed_dataset_*")), folder, home]
    stems = [*(parent / "aggregated_dataset" / name for parent in parents), home / f"raw_{name}"]
    return next(
        filter(Path.is_file, (stem.with_suffix(suffix) for stem in stems for suffix in (".tsv", ".jsonl"))), None
    )


def _rows(table: Path) -> Iterator[dict[str, str]]:
    try:
        with table.open("rb") as lines:
            # Python's JSON reader takes the bare NaN that these files hold.
            for row in (
                rows(table, "hash_id") if table.suffix == ".tsv" else map(json.loads, filter(bytes.strip, lines))
            ):
                known = {column: str(cell) for column, cell in row.items() if str(cell).lower() not in MISSING}
                yield known | {"hash_id": known["hash_id"]}
    except InputError:
        raise
    except (ValueError, KeyError, AttributeError) as error:
        raise InputError(f"{table} has a row that is not in Dusha's format ({error!r}).") from error


def dawid_skene(votes: list[tuple[str, str, str]], rounds: int = 30) -> dict[str, str]:
    """(clip, annotator, label) -> the label of each clip that is sure, weighing votes by each annotator's habits."""
    places: list[dict[str, int]] = [{}, {}, {}]
    clip, annotator, label = (
        np.array([place.setdefault(vote[column], len(place)) for vote in votes]) for column, place in enumerate(places)
    )
    clips, annotators, classes = map(len, places)
    said = annotator * classes + label
    beliefs = np.stack([np.bincount(clip, label == truth, clips) for truth in range(classes)]).astype(float)
    beliefs /= beliefs.sum(axis=0)
    for _ in range(rounds):
        habits = np.stack([np.bincount(said, belief[clip], annotators * classes) for belief in beliefs]) + 1e-10
        habits = habits.reshape(classes, annotators, classes)
        habits = np.log(habits / habits.sum(axis=2, keepdims=True)).reshape(classes, -1)
        evidence = np.stack([np.bincount(clip, habit[said], clips) for habit in habits])
        beliefs = np.exp(evidence - evidence.max(axis=0)) * (beliefs.mean(axis=1, keepdims=True) + 1e-10)
        beliefs /= beliefs.sum(axis=0)
    labels, best, sure = list(places[2]), beliefs.argmax(axis=0), beliefs.max(axis=0) >= SURE
    return {key: labels[best[place]] for key, place in places[0].items() if sure[place]}
