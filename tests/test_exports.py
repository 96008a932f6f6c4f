import csv
import errno
import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import webvtt
from media import KIDS, KIDS_WORDS, PENGUIN, silence, write
from praatio import textgrid

from ser_core import InputError, Prediction
from ser_core.cli import main
from ser_core.pipeline.audio import load_audio
from ser_core.reports import exports
from ser_core.reports.charts.plane import POSITIONS, position
from ser_core.reports.documents import Table
from ser_core.reports.takes import AnalysedTake


def test_a_folder_is_analysed_and_exported_without_overwriting(tmp_path, capsys, kids):
    (tmp_path / "clips/more").mkdir(parents=True)
    for name in ("a.flac", "a.WAV", "more/a.flac"):
        (tmp_path / "clips" / name).write_bytes(KIDS.read_bytes())
    (tmp_path / "clips/a.TextGrid").write_text("my own annotation")
    out = tmp_path / "clips"
    assert main(["analyze", str(out), "--json", "--export", "json,CSV,textgrid,wav,html", "--out", str(out)]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 3
    assert (out / "a.TextGrid").read_text() == "my own annotation"
    assert sorted(file.relative_to(out).as_posix() for file in out.rglob("*.json")) == [
        "a-2.json",
        "a-3.json",
        "more/a.json",
    ]
    result = kids.compare()
    assert json.loads((out / "more/a.json").read_text())["words"] == result.to_dict()["words"]
    assert load_audio(out / "more/a.selected.wav") == pytest.approx(result.selected_audio, abs=1e-4)
    grid = textgrid.openTextgrid(out / "more/a.TextGrid", includeEmptyIntervals=False, reportingMode="error")
    assert [tuple(entry) for entry in grid.getTier("words").entries] == [(w.start, w.end, w.text) for w in result.words]
    assert [entry.label for entry in grid.getTier("selected").entries] == ["Kids", "talking", "by", "door"]
    assert grid.getTier("baseline").entries[0].label.startswith(result.baseline.label)


def test_a_long_recording_has_each_utterances_labels(analyzer, tmp_path, capsys):
    file = write(tmp_path / "long.wav", np.concatenate([load_audio(PENGUIN), silence(14), load_audio(KIDS)]))
    options = ["--mode", "independent", "--n", "7", "--export", "csv,textgrid,vtt", "--out", str(tmp_path)]
    assert main(["analyze", str(file), *options]) == 0
    assert capsys.readouterr().out.count("= selected words:") == 2
    rows = list(csv.DictReader((tmp_path / "long.csv").read_text("utf-8-sig").splitlines()))
    assert [row["text"] for row in rows if not row["prediction"]] == KIDS_WORDS
    assert textgrid.openTextgrid(tmp_path / "long.TextGrid", includeEmptyIntervals=True).validate()
    first, second = webvtt.read(tmp_path / "long.vtt")
    assert (first.raw_text.count("<b>"), second.text.splitlines()[0]) == (1, "Kids are talking by the door.")
    assert second.start == f"00:00:{float(rows[-6]['start']):06.3f}"


def test_an_export_that_fails_leaves_nothing_and_any_name_will_do(tmp_path, monkeypatch):
    [saved] = exports.save({".TextGrid": b"whole"}, tmp_path / ("ё" * 125))
    assert saved.read_bytes() == b"whole"

    def fill_the_disk(path, content):
        path.write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(InputError, match=r"a\.json cannot be written: No space left"):
        exports.save({".json": b"whole"}, tmp_path / "a")
    assert list(tmp_path.iterdir()) == [saved]


def test_text_stays_text_in_every_export(kids, tmp_path):
    texts = ["=1+1", "<b>x</b>", 'say"so', "</script><script>alert(1)", "ё", "@a"]
    analysis = replace(
        kids, words=[replace(w, text=t) for w, t in zip(kids.words, texts, strict=True)], transcript=" ".join(texts)
    )
    take = AnalysedTake(analysis.compare(), analysis)
    table, grid, report, subtitles = exports.save(
        exports.contents(take, ["csv", "textgrid", "html", "vtt"]), tmp_path / "x"
    )
    assert [row["text"] for row in csv.DictReader(table.read_text("utf-8-sig").splitlines())] == [
        "'=1+1",
        *texts[1:5],
        "'@a",
    ]
    assert [entry.label for entry in textgrid.openTextgrid(grid, False).getTier("words").entries] == texts
    for text in (report.read_text(), subtitles.read_text(), take.result._repr_html_()):
        assert "<b>x" not in text
        assert "<script>alert" not in text
    tricky = Table("50%", [["a|b"], ["x_1 & \\y"]])
    assert r"| a\|b " in tricky.markdown()
    assert r"x\_1 \& \textbackslash{}y" in tricky.latex()


def test_an_unsure_answer_is_unsure_in_every_export(kids):
    result, torn = kids.compare(), Prediction({"sad": 0.35, "neutral": 0.33, "angry": 0.32})
    result = replace(result, prediction=torn, utterances=[replace(result.utterances[0], prediction=torn)])
    take = AnalysedTake(result, kids)
    content = {name: kind.content(take, None) for name, kind in exports.FORMATS.items()}
    row = next(csv.DictReader(content["csv"].decode("utf-8-sig").splitlines()))
    assert (row["prediction"], row["prediction_certainty"]) == ("sad", "unsure")
    assert b'"sad (unsure)"' in content["textgrid"]
    assert b"perhaps sad, or neutral" in content["html"]


def test_the_plane_is_a_weighted_mean_of_the_published_positions():
    assert position(Prediction({"sad": 1.0, "happy": 0.0})) == POSITIONS["sad"]
    assert position(Prediction({"sad": 0.5, "happy": 0.5})) == pytest.approx((0.09, 0.12))
    assert position(Prediction({"Anger": 0.5, "ang": 0.5})) == POSITIONS["angry"]
    assert position(Prediction({"sad": 0.2, "sleepy": 0.8})) is None


def test_the_sweep_ends_at_all_words_and_agrees_with_compare(kids):
    for n, (word, top, alone) in enumerate(kids.sweep("unigram"), 1):
        assert top.to_dict() == kids.compare("unigram", n).prediction.to_dict()
        assert alone.to_dict() == kids.compare("unigram", n, "independent").prediction.to_dict()
        assert alone.to_dict() == kids.choose([kids.words.index(word)]).prediction.to_dict()
    assert n == 6
    assert kids.choose([]).reason == "No word is selected."


def test_two_runs_at_once_overwrite_nothing(tmp_path, monkeypatch):
    theirs = tmp_path / "a.csv"
    theirs.write_bytes(b"theirs")
    monkeypatch.setattr(os.path, "lexists", lambda _: False)  # as if it came just after the look
    saved = exports.save({".json": b"1", ".csv": b"2"}, tmp_path / "a")
    assert [file.name for file in saved] == ["a-2.json", "a-2.csv"]
    assert sorted(tmp_path.iterdir()) == sorted([theirs, *saved])
    assert theirs.read_bytes() == b"theirs"
