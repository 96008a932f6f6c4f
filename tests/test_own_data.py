"""A lab's own study: its table of words, its transcripts, and a model's scores on its folder."""

import json
import shutil
from unittest.mock import Mock

import numpy as np
import pandas as pd
import parselmouth
import pytest
import torch
import transformers
from media import DATA, KIDS, KIDS_WORDS, PENGUIN, hiss, silence, write
from praatio import textgrid

from ser_core import Analyzer, InputError
from ser_core.cli import main
from ser_core.examples import example_clips
from ser_core.pipeline.audio import load_audio
from ser_core.pipeline.prosody import word_prosody
from ser_core.reports.cards import comparison
from ser_core.reports.takes import Labelled
from ser_core.ui.examples import Examples

pytestmark = pytest.mark.usefixtures("own_cache")


def ser(*arguments):
    return main(list(map(str, arguments)))


def save_grid(path, **tiers):
    grid = textgrid.Textgrid()
    for name, intervals in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, intervals, 0, 100))
    grid.save(str(path), "short_textgrid", includeBlankSpaces=True)
    return path


def test_a_folder_gives_one_table_of_words(lab, tmp_path, analyzer, capsys):
    assert ser("analyze", lab, "--table", tmp_path / "words.csv", "--transcripts") == 0
    assert "12/12" in capsys.readouterr().err
    table = pd.read_csv(tmp_path / "words.csv")
    assert table.groupby(["speaker", "true_label"]).size().tolist() == [12] * 6
    file = lab / "1-0-Happiness.wav"
    alone = analyzer.analyze(file, "Kids are talking by the door.", "en").compare().to_frame()
    own = table[table["file"] == str(file)].reset_index(drop=True)
    known = ["speaker", "true_label"]
    pd.testing.assert_frame_equal(own.drop(columns=known), alone.drop(columns=known), atol=1e-5)
    assert own["duration"].tolist() == pytest.approx((own["end"] - own["start"]).tolist())
    assert own["pause_before"].tolist()[1:] == pytest.approx((own["start"] - own["end"].shift()).tolist()[1:])
    pitch = table.groupby("true_label")["f0_mean"].median()
    assert pitch["happy"] / pitch["neutral"] == pytest.approx(1.175 / 0.825, rel=0.05)  # as their speeds


def test_the_table_and_the_csv_export_share_one_measurement(tmp_path, monkeypatch):
    spy = Mock(wraps=word_prosody)
    monkeypatch.setattr("ser_core.reports.word_table.word_prosody", spy)
    assert ser("analyze", KIDS, "--table", tmp_path / "words.csv", "--export", "csv", "--out", tmp_path) == 0
    assert (tmp_path / "words.csv").read_bytes() == (tmp_path / f"{KIDS.stem}.csv").read_bytes()
    spy.assert_called_once()


def test_the_table_overwrites_only_an_earlier_one_and_folders_are_not_taken_for_labels(tmp_path, capsys):
    (tmp_path / "anna").mkdir()
    shutil.copy(KIDS, tmp_path / "anna")
    for _ in range(2):
        assert ser("analyze", tmp_path, "--table", tmp_path / "words.csv") == 0
        assert pd.read_csv(tmp_path / "words.csv")["true_label"].isna().all()
    (tmp_path / "labels.csv").write_text("file,emotion")
    assert ser("analyze", tmp_path, "--table", tmp_path / "labels.csv") == 1
    assert "would overwrite" in capsys.readouterr().err
    assert (tmp_path / "labels.csv").read_text() == "file,emotion"


def test_the_pitch_is_praats_at_any_level_and_a_whisper_has_none(analyzer):
    differences = []
    for clip in example_clips():
        analysis = analyzer.analyze(clip)
        praat = parselmouth.Sound(analysis.waveform.astype(float), 16_000).to_pitch()
        hertz = praat.selected_array["frequency"]
        for word, ours in zip(analysis.words, word_prosody(analysis.waveform / 100, analysis.words), strict=True):
            voiced = hertz[(word.start <= praat.xs()) & (praat.xs() < word.end) & (hertz > 0)]
            if len(voiced) >= 5 and ours.f0_mean:
                differences.append(abs(12 * np.log2(ours.f0_mean / voiced.mean())))
    assert len(differences) > 25
    assert np.median(differences) < 0.25
    assert np.mean(np.array(differences) < 1) > 0.85
    assert {own.f0_mean for own in word_prosody(hiss(analysis.waveform.size), analysis.words)} == {None}


def test_transcripts_beside_the_recordings_are_mentioned_once_and_used_on_request(tmp_path, capsys):
    texts = {
        "a.TXT": "Kids are walking\r\nby the door".encode("utf-16"),
        "b.lab": b"0 30000 Kids are balking by the door",
    }
    for name, content in texts.items():
        (tmp_path / name).write_bytes(content)
    save_grid(tmp_path / "c.TextGrid", sentence=[(0, 2, "Kids are stalking by the door")])
    for name in "abcd":
        shutil.copy(KIDS, tmp_path / f"{name}.flac")
    for flags, verbs in (([], ["talking"] * 4), (["--transcripts"], ["walking", "balking", "stalking", "talking"])):
        assert ser("analyze", tmp_path, "--json", *flags) == 0
        out, err = capsys.readouterr()
        assert [json.loads(line)["words"][2]["text"] for line in out.splitlines()] == verbs
        assert err.count("Add --transcripts") == (0 if flags else 1)


def test_export_correct_and_run_again_is_a_round_trip(tmp_path, capsys):
    speech = np.concatenate([load_audio(DATA / "symbols.flac"), silence(0.4), load_audio(KIDS)])
    file, grid_file = write(tmp_path / "take.wav", speech), tmp_path / "take.TextGrid"

    def analysed(*flags):
        assert ser("analyze", file, "--json", *flags) == 0
        result = json.loads(capsys.readouterr().out)
        return result | {"words": [word | {"confidence": 1} for word in result["words"]]}

    first = analysed("--export", "textgrid", "--out", tmp_path)
    assert analysed("--transcripts") == first
    grid = textgrid.openTextgrid(grid_file, includeEmptyIntervals=False)
    last = grid.getTier("words").entries[-1]
    grid.getTier("words").insertEntry((last.start + 0.0123, last.end, "flöor"), "replace", "silence")
    grid.save(str(grid_file), "long_textgrid", includeBlankSpaces=True)
    grid_file.write_text(grid_file.read_text(encoding="utf-8"), encoding="utf-16")  # as Praat saves such letters
    corrected = analysed("--transcripts")
    assert corrected["transcript"] == first["transcript"].replace("door", "flöor")
    assert corrected["words"][-1]["start"] == pytest.approx(last.start + 0.0123)


def test_an_aligners_word_tier_is_taken_as_it_stands(analyzer, kids, tmp_path):
    words = [(word.start, word.end, word.text.lower()) for word in kids.words]
    grid = save_grid(tmp_path / "a.TextGrid", phones=[(0, 1, "K")], words=[*words, (words[-1][1], 9, "sil")])
    result = analyzer.analyze(KIDS, text=grid).compare()
    assert [(word.start, word.end, word.text) for word in result.words] == words
    assert result.prediction == kids.compare().prediction
    long = save_grid(grid, words=[(second / 2, second / 2 + 0.5, "door") for second in range(80)])
    parts = analyzer.analyze((np.resize(kids.waveform, 640_000), 16_000), long, "en").compare().utterances
    assert [part.end - part.start for part in parts] == [10] * 4
    for tiers, message in (
        ({"words": [(0, 1, "a"), (50, 51, "b")]}, "belong together"),
        ({"phones": [(0, 1, "K")], "tones": [(0, 1, "H")]}, "Its interval tiers: phones, tones"),
        ({"A - words": [(0, 1, "a")], "B - words": [(0.5, 1, "b")]}, "overlap at 0.50 s"),
    ):
        with pytest.raises(InputError, match=message):
            analyzer.analyze(KIDS, text=save_grid(grid, **tiers))
    grid.write_text("not a grid")
    with pytest.raises(InputError, match="not a valid TextGrid"):
        analyzer.analyze(KIDS, text=grid)


def test_each_refusal_names_the_option_that_mends_it_until_the_folder_is_scored(lab, tmp_path, capsys, analyzer):
    folder = shutil.copytree(lab, tmp_path / "corpus")
    rows = pd.read_csv(folder / "metadata.csv").rename(columns={"emotion": "gt_emotion", "speaker": "Participant"})
    rows["gt_emotion"] = ["B", *rows["gt_emotion"].str[0].str.upper()[1:]]
    rows.loc[12] = ["absent.wav", "N", "s0", "en", ""]
    rows.to_csv(folder / "clips.csv", index=False)
    (folder / "metadata.csv").rename(folder / "raters.csv").write_text("rater,age\n1,30")
    command = ["evaluate", "--model", "default", "--data", folder, "--out", tmp_path / "out", "--n", "2"]
    for said, mend in (
        (["clips.csv, raters.csv", "--labels"], ["--labels", "clips.csv"]),
        (["gt_emotion", "--column emotion="], ["--column", "emotion=gt_emotion"]),
        (["no class for b (1 clips), h (6 clips), n (6 clips)", "--map"], ["--map", "N=neutral,H=Happiness"]),
        (["absent.wav", "--skip-missing"], ["--skip-missing"]),
    ):
        assert ser(*command) == 1
        message = capsys.readouterr().err
        assert all(part in message for part in said), message
        command += mend
    assert ser(*command) == 0
    assert (
        "from clips.csv. Speakers: 3. With a transcript: 12. Labels: b 1, happy 6, neutral 5" in capsys.readouterr().err
    )

    predictions, report = pd.read_csv(tmp_path / "out/predictions.csv"), (tmp_path / "out/report.md").read_text()
    assert predictions["true_label"].value_counts().to_dict() == {"happy": 6, "neutral": 5, "b": 1}
    row = predictions.iloc[3]
    alone = analyzer.analyze(row["file"], "Kids are talking by the door.", "en").compare(n=2)
    assert (row["selected"], row["prediction"]) == ("Kids by", alone.prediction.label)
    assert row["baseline_p_sad"] == pytest.approx(alone.baseline.probabilities["sad"], abs=1e-5)
    scored = predictions[predictions["true_label"] != "b"]
    for title, column in (
        ("Selected words", "prediction"),
        ("Whole utterance", "baseline"),
        ("Random words", "random"),
    ):
        line = next(line for line in report.splitlines() if line.startswith(f"| {title}"))
        assert line.split("|")[2].strip().startswith(f"{100 * (scored[column] == scored['true_label']).mean():.1f} [")
    assert all(part in report for part in ("no class for b", "intervals by speaker", "Confusion matrix"))
    assert "Warning" not in report


def test_speakers_that_the_model_was_trained_on_are_warned_of(tmp_path):
    for name in ("03-01-01-01-01-01-03", "03-01-05-01-01-01-04"):
        shutil.copy(KIDS, tmp_path / f"{name}.flac")
    write(tmp_path / "03-01-04-01-01-01-04.wav", silence(1))
    assert ser("evaluate", "--model", "default", "--data", tmp_path, "--out", tmp_path) == 0
    assert "was trained on speakers here, which raises its scores: 03, 04" in (tmp_path / "report.md").read_text()
    assert pd.read_csv(tmp_path / "predictions.csv")["error"].fillna("").tolist() == ["", "No speech found.", ""]


def small_classifier(folder, family, **settings):
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    whisper = {"d_model": 24, "encoder_layers": 1, "encoder_ffn_dim": 32, "decoder_layers": 0}
    config, extractor = {
        "wav2vec2": (transformers.Wav2Vec2Config(**sizes, conv_dim=[16] * 7), transformers.Wav2Vec2FeatureExtractor()),
        "whisper": (transformers.WhisperConfig(**whisper), transformers.WhisperFeatureExtractor()),
    }[family]
    config.update({"id2label": {0: "Neutral", 1: "happiness", 2: "<b>x"}, "initializer_range": 0.3, **settings})
    torch.manual_seed(0)
    model = transformers.AutoModelForAudioClassification.from_config(config).eval()
    model.save_pretrained(folder)
    extractor.save_pretrained(folder)
    return model, extractor


@pytest.mark.parametrize("family", ["wav2vec2", "whisper"])
def test_a_transformers_classifier_is_a_model_and_its_code_is_never_run(tmp_path, lab, family):
    model, extractor = small_classifier(tmp_path, family, auto_map={"AutoModelForAudioClassification": "own.Model"})
    (tmp_path / "own.py").write_text("raise SystemExit('remote code ran')")
    analyzer = Analyzer(tmp_path)
    result = analyzer.analyze(KIDS).compare(n=2)
    logits = model(**extractor(result.selected_audio, sampling_rate=16_000, return_tensors="pt")).logits[0]
    expected = dict(zip(["Neutral", "happiness", "<b>x"], logits.softmax(dim=0).tolist(), strict=True))
    assert result.prediction.probabilities == pytest.approx(expected, abs=1e-5)
    assert [word.text for word in result.words] == KIDS_WORDS
    with pytest.raises(InputError, match="cannot be calibrated"):
        analyzer.calibrate(PENGUIN)
    if family == "wav2vec2":
        examples = Examples(lab)
        assert examples.facts(next(iter(examples.real)), analyzer)[1:] == ["The model may have been trained on it."]
        assert "✓ right" in comparison(Labelled(result, truth=result.baseline.label.upper()))
        assert ser("evaluate", "--model", tmp_path, "--data", lab, "--out", tmp_path / "out") == 0
        assert set(pd.read_csv(tmp_path / "out/predictions.csv")["true_label"]) == {"Neutral", "happiness"}


def test_a_checkpoint_that_would_give_nonsense_is_refused(tmp_path):
    with pytest.raises(InputError, match="not an audio classifier"):
        Analyzer("openai/whisper-base")
    with pytest.raises(InputError, match="There is no model 'tests/mine'"):
        Analyzer("tests/mine")
    small_classifier(tmp_path, "wav2vec2", problem_type="regression")
    with pytest.raises(InputError, match="does not choose among classes"):
        Analyzer(tmp_path)
    model, _ = small_classifier(tmp_path, "wav2vec2")
    model.save_pretrained(tmp_path, state_dict={k: v for k, v in model.state_dict().items() if "classifier" not in k})
    with pytest.raises(InputError, match="lacks the weights classifier"):
        Analyzer(tmp_path)
