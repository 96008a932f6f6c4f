"""The readers, on small folders in each format."""

import csv
import hashlib
import io
import json
import shutil
from contextlib import suppress

import numpy as np
import openpyxl
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from media import KIDS

from ser_core import InputError, corpora
from ser_core.cli import main
from ser_core.corpora import Clip, ReadOptions, download
from ser_core.corpora.dusha import dawid_skene
from ser_core.train.recipe import Recipe
from ser_core.ui.examples import Examples


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def test_ravdess_takes_speech_only_and_each_file_once(tmp_path):
    names = ("a/03-01-05-01-02-01-12.wav", "b/03-01-05-01-02-01-12.wav", "a/03-02-05-01-02-01-12.wav")
    layout, [clip] = corpora.read(fill(tmp_path, dict.fromkeys(names, "")))
    assert (layout, clip.emotion, clip.speaker, clip.sex) == ("ravdess", "angry", "12", "female")
    assert clip.text == "Dogs are sitting by the door."


def test_cremad(tmp_path):
    votes = '"","A","D","F","H","N","S","fileName"\n"100001",7,1,0,0,2,0,"{0}"\n"200001",9,0,0,0,0,0,"{0}"\n'
    names = ["AudioWAV/1001_DFA_ANG_XX.wav", "AudioMP3/1001_DFA_ANG_XX.mp3", "AudioWAV/1076_MTI_SAD_XX.wav", "a.csv"]
    layout, [bare] = corpora.read(fill(tmp_path, dict.fromkeys(names, "")))
    assert (layout, bare) == ("cremad", Clip(tmp_path / names[0], "angry", "1001", "", "en", "Don't forget a jacket."))
    fill(tmp_path, {
        "VideoDemographics.csv": '"ActorID","Age","Sex"\n1001,51,"Male"\n',
        "processedResults/tabulatedVotes.csv": votes.format("1001_DFA_ANG_XX"),
    })  # fmt: skip
    [clip] = corpora.read(tmp_path)[1]
    assert (clip.sex, {emotion: count for emotion, count in clip.votes if count}) == (
        "male",
        {"angry": 7, "disgusted": 1, "neutral": 2},
    )


def test_iemocap(tmp_path):
    labels = (
        "% [START_TIME - END_TIME] TURN_NAME EMOTION [V, A, D]\r\n\r\n"
        "[6.2 - 8.2]\tSes01F_impro01_M000\texc\t[2.5, 2.5, 2.5]\r\nC-E2:\tNeutral;\t()\r\n"
        "[9.0 - 9.9]\tSes01F_impro01_F001\txxx\t[2.5, 2.5, 2.5]\r\n"
    )
    text = "Ses01F_impro01_M000 [006.2-008.2]: Yes! [LAUGHTER]\r\nM: Hm."
    audio = "Session1/sentences/wav/Ses01F_impro01/Ses01F_impro01_M000.wav"
    fill(tmp_path, {
        "Session1/dialog/EmoEvaluation/Ses01F_impro01.txt": labels,
        "Session1/dialog/EmoEvaluation/._Ses01F_impro01.txt": b"\x00\x05\x16\x07\xff",
        "Session1/dialog/transcriptions/Ses01F_impro01.txt": text,
        audio: "",
    })  # fmt: skip
    expected = Clip(tmp_path / audio, "excited", "Session1", "male", "en", "Yes! [LAUGHTER]")
    assert corpora.read(tmp_path) == ("iemocap", [expected])


@pytest.mark.parametrize("form", ["tsv", "jsonl", "aggregated"])
def test_dusha(tmp_path, form):
    nan, files, merged = float("nan"), {}, "processed_dataset_090/aggregated_dataset"
    for name in ("crowd_train", "crowd_test", "podcast_test"):
        rows = [
            {
                "hash_id": key,
                "audio_path": f"wavs/{key}.wav",
                "golden_emo": golden,
                "speaker_text": text,
                "source_id": "s",
            }
            | ({"emotion": label} if form == "aggregated" else {"annotator_emo": label, "annotator_id": str(vote)})
            for key, label, golden, text in (
                ("a", "sad", nan, '"ещё" раз'),
                ("b", "positive", nan, nan),
                ("c", "sad", 1.0, nan),
                ("d", "other", nan, nan),
            )
            for vote in range(1 if form == "aggregated" else 3)
        ]
        path = f"{merged}/{name}.jsonl" if form == "aggregated" else f"{name}/raw_{name}.{form}"
        table = ["\t".join(str(cell).replace("nan", "") for cell in row) for row in (rows[0], *map(dict.values, rows))]
        files[path] = "\n".join(table if form == "tsv" else map(json.dumps, rows))
        files |= {f"{name}/wavs/{key}.wav": "" for key in "abcd" if name != "podcast_test"}
    layout, clips = corpora.read(fill(tmp_path, files))
    assert (layout, [(clip.path.stem, clip.emotion, clip.part, clip.text) for clip in clips]) == (
        "dusha",
        [clip for part in ("train", "test") for clip in (("a", "sad", part, '"ещё" раз'), ("b", "happy", part, ""))],
    )
    stored = Recipe(labels=["sad", "positive"], features=[{"kind": "mfcc"}], corpora=[{"name": "dusha"}])
    assert {clip.emotion for clip in corpora.read(tmp_path, stored.read_options(stored.corpora[0]))[1]} == {
        "sad",
        "positive",
    }


@pytest.mark.parametrize("columns", [{}, {"text": ["Да."]}])
def test_resd_as_the_hub_has_it(tmp_path, monkeypatch, columns):
    monkeypatch.setenv("SER_CACHE", str(tmp_path / "cache"))
    (tmp_path / "resd/data").mkdir(parents=True)
    for part, name in (("train", "32_happiness_enthusiasm_h_120"), ("test", "../7_fear_anger_f_1")):
        speech = [{"bytes": part.encode(), "path": None}]
        table = pyarrow.table(
            {"name": [name], "path": ["a/b.wav"], "emotion": ["happiness"], "speech": speech} | columns
        )
        pyarrow.parquet.write_table(table, tmp_path / f"resd/data/{part}-00000-of-00001-1f5f.parquet")
    layout, clips = corpora.read(tmp_path / "resd")
    assert (layout, clips[0].speaker, clips[0].emotion, clips[0].text) == (
        "resd",
        "32",
        "happy",
        "Да." if columns else "",
    )
    assert [(clip.part, clip.path.read_text()) for clip in clips] == [("train", "train"), ("test", "test")]
    assert all(clip.path.parents[2] == tmp_path / "cache" for clip in clips)


def test_timit_in_upper_case(tmp_path):
    files = {"SA1.WAV": "", "SA1.WAV.wav": "", "SA1.WRD": "", "SA1.TXT": "0 46797 She had your dark suit."}
    layout, [clip] = corpora.read(fill(tmp_path, {f"TRAIN/DR1/FCJF0/{name}": text for name, text in files.items()}))
    assert (layout, clip) == (
        "timit",
        Clip(clip.path, "neutral", "fcjf0", "female", "en", "She had your dark suit.", "train"),
    )


@pytest.mark.parametrize("name", ["labels.xlsx", "labels.txt", "notes/labels.csv"])
def test_a_table_is_never_passed_over_for_the_folders_names(tmp_path, name):
    fill(
        tmp_path,
        {"001/a.wav": "", "003/a.wav": "", "003/07.wav": "", "003/a.txt": "Yes, a", "README.txt": "a.wav is good"},
    )
    rows = [["Study 2"], [], ["File", "Emotion", "Participant", "Transcription"], ["a.wav", "sad", 1, "No."]]
    rows += [["a.wav", "angry", "003", "Yes."], [7, "sad", 3, None]]
    if name.endswith(".xlsx"):
        book = openpyxl.Workbook()
        book.active.append(["Read me first"])
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
        sheet.merge_cells("C5:C6")
        book.save(tmp_path / name)
        (tmp_path / "~$labels.xlsx").touch()
    else:
        fill(tmp_path, {name: "\r\n".join("\t".join(str(cell or "") for cell in row) for row in rows).encode("utf-16")})
    assert corpora.read(tmp_path) == ("table", [
        Clip(tmp_path / "001/a.wav", "sad", "1", text="No."),
        Clip(tmp_path / "003/a.wav", "angry", "003", text="Yes."),
        Clip(tmp_path / "003/07.wav", "sad", "003"),
    ])  # fmt: skip


@pytest.mark.parametrize("name", ["labels.xlsx", "labels.numbers", "labels.csv"])
def test_a_table_that_cannot_be_read_is_refused(tmp_path, name):
    with pytest.raises(InputError, match=name):
        corpora.read(fill(tmp_path, {"001/a.wav": "", "003/b.wav": "", name: "junk"}))
    assert len(corpora.read(tmp_path, ReadOptions("folders"))[1]) == 2


def test_votes_are_weighed_by_who_casts_them():
    rng, votes = np.random.default_rng(0), []
    truth = {str(clip): str(rng.integers(4)) for clip in range(600)}
    for clip, label in truth.items():
        for annotator, care in enumerate([0.95, 0.95, 0.1, 0.1, 0.1]):
            votes.append((clip, str(annotator), label if rng.random() < care else str(rng.integers(4))))
    merged = dawid_skene(votes)
    assert 480 < len(merged) < 600
    assert np.mean([truth[clip] == label for clip, label in merged.items()]) > 0.95


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (
            '\ufeffClips\r\n\r\nFile Name;Emotion;Text\r\n\r\nДень.wav; Anger ;"Да; ещё раз, пожалуйста"\r\n;;\r\n',
            "utf-8",
        ),
        ("Transcript\tfile\tLabel\nДа; ещё раз, пожалуйста\tclips\\день.WAV\tangry\n", "utf-16"),
        ('file,emotion,text,speaker\rДень,angry,"Да; ещё раз, пожалуйста",N/A\r', "cp1251"),
    ],
)
def test_tables_as_people_save_them(tmp_path, content, encoding):
    fill(tmp_path, {"Labels.CSV": content.encode(encoding), "clips/День.wav": ""})
    assert corpora.read(tmp_path) == (
        "table",
        [Clip(tmp_path / "clips/День.wav", "angry", text="Да; ещё раз, пожалуйста")],
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file,mood\nx/a.wav,sad", "no column for the emotion. Its columns: file, mood. .*--column emotion=NAME"),
        ("file,emotion,label\nx/a.wav,sad,1", "more than one column for the emotion"),
        ("file,text,emotion\nx/a.wav,Yes, please,sad", "Line 2 .* has more cells"),
        ('file,emotion\nx/a.wav,"sad\ny/a.wav,sad', "never closed"),
        ("file,emotion\na.wav,sad", "fits 2 files"),
        ("file,emotion\nx/a.wav,sad\nX/A.wav,happy", "twice"),
    ],
)
def test_an_ambiguous_table_names_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        corpora.read(fill(tmp_path, {"metadata.csv": content, "x/a.wav": "", "y/a.wav": ""}))


words = st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]) | st.just("\n"), max_size=20).map(
    lambda text: f"a{text}z"
)


@given(
    st.lists(words, min_size=1, max_size=4), st.sampled_from(",;\t|"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])
)
def test_any_text_survives_any_separator(tmp_path_factory, texts, separator, encoding):
    table = io.StringIO()
    csv.writer(table, delimiter=separator).writerows(
        [["file", "text", "emotion"], *([f"{i}.wav", t, "sad"] for i, t in enumerate(texts))]
    )
    folder = fill(tmp_path_factory.getbasetemp() / "any-text", {"metadata.csv": table.getvalue().encode(encoding)})
    assert [clip.text for clip in corpora.table(folder)] == texts


TABLES = {
    "table": ("metadata.csv", "file,emotion,speaker\n"),
    "nemo": ("data.tsv", "file_id\temotion\traw_text\tspeaker_id\n"),
    "resd": ("train.csv", "name,path,emotion,text\n"),
    "emodb": ("sentences.tsv", "code\ttext\n"),
    "dusha": ("crowd_test/raw_crowd_test.jsonl", '{"hash_id": "a", "annotator_emo": "sad"}\n'),
    "iemocap": ("Session1/dialog/EmoEvaluation/a.txt", "[1 - 2]\ta_F0\tsad\t"),
    "timit": ("crowd_test/wavs/a.txt", ""),
}


@pytest.mark.parametrize("layout", TABLES)
@settings(max_examples=60)
@given(st.binary(max_size=30) | st.text('a1,;\t\n\r"{}[]:./\\\0 ё', max_size=40).map(str.encode))
def test_no_table_crashes_a_reader(tmp_path_factory, layout, noise):
    name, start = TABLES[layout]
    files = {name: start.encode() + noise, "crowd_test/wavs/a.wav": "", "crowd_test/wavs/a.wrd": ""}
    with suppress(InputError):
        _, clips = corpora.read(fill(tmp_path_factory.getbasetemp() / f"noise-{layout}", files), ReadOptions(layout))
        assert all(isinstance(clip.emotion, str) and isinstance(clip.text, str) for clip in clips)


def test_fetch_checks_the_archive_and_its_clips_are_marked_as_trained_on(
    publisher, tmp_path, monkeypatch, capsys, analyzer
):
    fill(tmp_path / "source", {"Actor_03/03-01-05-01-01-01-03.wav": KIDS.read_bytes()})
    archive = tmp_path / shutil.make_archive(str(publisher.folder / "speech"), "zip", tmp_path / "source")
    for name, checksum, status, message in (
        ("gone.zip", "0" * 32, 1, "could not be downloaded"),
        ("speech.zip", "0" * 32, 1, "does not match its checksum"),
        ("speech.zip", hashlib.md5(archive.read_bytes()).hexdigest(), 0, "100%"),
    ):
        assert not (tmp_path / "data/ravdess").exists()
        monkeypatch.setitem(
            download.SOURCES, "ravdess", download.Source(publisher.address, {name: f"md5:{checksum}"}, "")
        )
        assert main(["fetch", "ravdess", "--data", str(tmp_path / "data")]) == status
        assert message in capsys.readouterr().err
    examples = Examples(tmp_path / "data/ravdess")
    [audio] = examples.real
    assert "labelled angry, by speaker 03. The model was trained on this speaker" in " ".join(
        examples.facts(audio, analyzer)
    )


def test_the_example_voices_are_of_every_emotion_and_by_actors_whom_the_model_never_heard(analyzer, tmp_path):
    _, clips = corpora.read(fill(tmp_path, dict.fromkeys(download.SOURCES[download.EXAMPLES].checksums, "")))
    assert (len(clips), len({clip.emotion for clip in clips})) == (12, 6)
    assert not any(corpora.trained_on(analyzer.classifier.card, "cremad", "", clip.speaker) for clip in clips)


def test_the_app_fetches_the_real_voices_at_its_start_if_asked(publisher, tmp_path, monkeypatch):
    name, started = "1005_DFA_ANG_XX.wav", []
    source = download.Source(publisher.address, {name: hashlib.sha256(KIDS.read_bytes()).hexdigest()}, "")
    monkeypatch.setitem(download.SOURCES, download.EXAMPLES, source)
    monkeypatch.setattr("ser_core.ui.server.launch", lambda *given: started.append(given[-1].listing()["real"]))
    monkeypatch.setenv("SER_FETCH", download.EXAMPLES)
    monkeypatch.setenv("SER_CACHE", str(tmp_path))
    assert main(["app"]) == 0
    shutil.copy(KIDS, publisher.folder / name)
    assert main(["app"]) == 0
    assert [list(voices) for voices in started] == [[], ["angry"]]
