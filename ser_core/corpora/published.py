"""Readers for public corpora, each as its publisher lays it out."""

import re
from collections.abc import Iterator
from pathlib import Path

from ser_core.corpora.clips import Clip, audio_files, by_stem, emotion, files_under, named
from ser_core.corpora.tables import rows
from ser_core.files import is_file, read_text


def ravdess(folder: Path) -> Iterator[Clip]:
    emotions = ("neutral", "calm", "happy", "sad", "angry", "fearful", "disgusted", "surprised")
    sentences = {"1": "Kids are talking by the door.", "2": "Dogs are sitting by the door."}
    for file, (code, sentence, actor) in named(folder, r"03-01-0([1-8])-0\d-0([12])-0\d-(\d\d)"):
        sex = "male" if int(actor) % 2 else "female"
        yield Clip(file, emotions[int(code) - 1], actor, sex, "en", sentences[sentence])


def emodb(folder: Path) -> Iterator[Clip]:
    emotions = {
        "W": "angry", "L": "boredom", "E": "disgusted", "A": "fearful", "F": "happy", "T": "sad", "N": "neutral",
    }  # fmt: skip
    table = folder / "sentences.tsv"
    sentences = {row["code"]: row["text"] for row in rows(table, "code", "text")} if is_file(table) else {}
    for file, (speaker, sentence, code) in named(folder, r"(\d\d)([ab]\d\d)([WLEAFTN])\w"):
        sex = "male" if speaker in ("03", "10", "11", "12", "15") else "female"
        yield Clip(file, emotions[code], speaker, sex, "de", sentences.get(sentence, ""))


def nemo(folder: Path) -> Iterator[Clip]:
    listed, files = list(rows(folder / "data.tsv", "file_id", "emotion", "raw_text", "speaker_id")), by_stem(folder)
    for row in listed:
        file = files.get(Path(row["file_id"]).stem, folder / "samples" / row["file_id"])
        yield Clip(file, emotion(row["emotion"]), row["speaker_id"], row.get("gender", ""), "pl", row["raw_text"])


def iemocap(folder: Path) -> Iterator[Clip]:
    """The two actors of a session are heard on each other's microphone, so the session stands in for the speaker."""
    emotions = {
        "neu": "neutral", "hap": "happy", "exc": "excited", "sad": "sad", "ang": "angry", "fru": "frustrated",
        "fea": "fearful", "sur": "surprised", "dis": "disgusted", "oth": "other",
    }  # fmt: skip
    for session in sorted(folder.glob("Session[1-5]")):
        files = by_stem(session / "sentences")
        for labels in sorted(session.glob("dialog/EmoEvaluation/[!.]*.txt")):
            transcript = session / "dialog" / "transcriptions" / labels.name
            lines = read_text(transcript) if is_file(transcript) else ""
            texts = dict(re.findall(r"^(\S+) \[.*?\]:(.*)$", lines, re.MULTILINE))
            for name, code in re.findall(r"^\[.*?\]\t(\w+_[FM]\w+)\t(\w+)", read_text(labels), re.MULTILINE):
                if code in emotions:  # else the annotators did not agree
                    file = files.get(name, session / "sentences" / "wav" / labels.stem / f"{name}.wav")
                    sex = "female" if name.rpartition("_")[2].startswith("F") else "male"
                    yield Clip(file, emotions[code], session.name, sex, "en", texts.get(name, "").strip())


def timit(folder: Path) -> Iterator[Clip]:
    """Read speech, assumed to be neutral. It comes in upper or lower case, often with a converted SA1.WAV.wav."""
    texts = {(file.parent, file.name.lower()): file for file in files_under(folder, (".wrd", ".txt"))}
    recordings = {(file.parent, file.name.lower().partition(".")[0]): file for file in audio_files(folder)}
    for (parent, name), file in recordings.items():
        if (parent, f"{name}.wrd") in texts:
            speaker, sentence = parent.name.lower().rpartition("-")[2], texts.get((parent, f"{name}.txt"))
            text = " ".join(read_text(sentence).split()[2:]) if sentence else ""
            part = next(
                (own for own in map(str.lower, parent.relative_to(folder).parts) if own in ("train", "test")), ""
            )
            yield Clip(file, "neutral", speaker, "female" if speaker.startswith("f") else "male", "en", text, part)
