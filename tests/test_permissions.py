"""What is out of reach is named with its cause, and is never called missing or passed over."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from ser_core import InputError
from ser_core.batch import find_recordings
from ser_core.cli import main
from ser_core.corpora import ReadOptions, audio_files, read
from ser_core.inference.checkpoints import located
from ser_core.pipeline.classifier import Classifier
from ser_core.ui.examples import Examples

NOBODY = 65534


@pytest.fixture
def study():
    folder = Path(tempfile.mkdtemp())  # pytest's own is closed to other users
    folder.chmod(0o755)
    for name in ("angry", "sad"):
        (folder / name).mkdir()
        (folder / name / f"{name}.wav").touch()
    yield folder
    shutil.rmtree(folder)


@contextmanager
def locked(folder):
    user = os.geteuid()
    folder.chmod(0)
    os.seteuid(user or NOBODY)  # nothing is closed to root
    try:
        yield
    finally:
        os.seteuid(user)
        folder.chmod(0o755)


@pytest.mark.parametrize(
    "attempt",
    [
        read,
        lambda study: read(study / "sad/takes"),
        lambda study: Classifier.load(study / "sad"),
        lambda study: located(str(study / "sad/encoder")),
    ],
    ids=["a part of a corpus", "a corpus", "a model", "a checkpoint"],
)
def test_a_locked_folder_is_named(study, attempt):
    with pytest.raises(InputError, match=r"sad.* cannot be read: Permission denied"), locked(study / "sad"):
        attempt(study)


def test_locked_files_are_not_skipped_as_missing(study):
    (study / "metadata.csv").write_text("file,emotion\nangry/angry.wav,angry\nsad/sad.wav,sad\n")
    with pytest.raises(InputError, match="Permission denied"), locked(study / "sad"):
        read(study, ReadOptions(skip_missing=True))


def test_an_example_that_a_table_lists_in_a_locked_folder_elsewhere_is_not_dropped(study):
    (study / "angry/metadata.csv").write_text("file,emotion\nangry.wav,angry\n../sad/sad.wav,sad\n")
    with pytest.raises(InputError, match=r"sad\.wav cannot be read: Permission denied"), locked(study / "sad"):
        Examples(study / "angry")


def test_a_locked_clip_in_a_table_does_not_stop_a_batch(study):
    (study / "angry/metadata.csv").write_text("file,emotion\nangry.wav,angry\n../sad/sad.wav,sad\n")
    with locked(study / "sad"):
        found = find_recordings([str(study / "angry")], ReadOptions(table="metadata.csv"), with_labels=True)
    assert [recording.clip.emotion for recording in found] == ["angry"]


def test_a_locked_table_is_not_called_missing(study):
    with pytest.raises(InputError, match=r"labels\.csv cannot be read: Permission denied"), locked(study / "sad"):
        read(study / "angry", ReadOptions(table=str(study / "sad/labels.csv")))


def test_a_drives_own_folder_does_not_stop_a_corpus(study):
    (study / "lost+found").mkdir()
    with locked(study / "lost+found"):
        assert [file.name for file in audio_files(study)] == ["angry.wav", "sad.wav"]


def test_the_data_option_names_why_a_folder_cannot_be_reached(tmp_path, capsys):
    (loop := tmp_path / "loop").symlink_to(loop)
    assert main(["train", "own", "--data", str(loop), "--out", str(tmp_path / "model")]) == 1
    assert "Too many levels of symbolic links" in capsys.readouterr().err
