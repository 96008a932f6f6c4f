"""`ser train` and `ser evaluate` on a tiny corpus."""

import errno
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import numpy as np
import pytest
import torch
import transformers
from media import KIDS, silence, write
from safetensors.numpy import load_file

from ser_core import Analyzer, InputError, corpora
from ser_core.cli import main
from ser_core.inference import runtime
from ser_core.inference.checkpoints import cache_folder
from ser_core.pipeline.audio import load_audio
from ser_core.pipeline.classifier import Classifier
from ser_core.pipeline.features import FeatureSet
from ser_core.train import extraction, fine_tuning, views
from ser_core.train.augmentation import Sound, Sounds, training_channel
from ser_core.train.cache import Cache
from ser_core.train.dataset import Dataset, checked
from ser_core.train.recipe import Recipe

pytestmark = pytest.mark.usefixtures("own_cache")

RECIPE = """
labels = ["neutral", "happy"]
[[features]]
kind = "egemaps"
[[corpora]]
name = "lab"
views = 3
[head]
steps = 100
[evaluation]
folds = 3
"""


def run(command, lab, out, recipe=RECIPE, *changes):
    path = out.with_name("recipe.toml")
    path.write_text(recipe)
    return main([command, str(path), "--data", str(lab), "--out", str(out), *(f"--set={change}" for change in changes)])


def dataset(data, folder):
    (folder / "recipe.toml").write_text(RECIPE)
    return Dataset.read(Recipe.load(folder / "recipe.toml"), data)


def test_a_trained_model_is_served_and_a_second_run_only_reads_the_cache(lab, tmp_path, monkeypatch):
    assert run("train", lab, tmp_path / "model") == 0
    card = json.loads((tmp_path / "model/card.json").read_text())
    assert (card["format_version"], card["labels"], card["data"][0]["clips"]) == (1, ["neutral", "happy"], 12)
    assert corpora.trained_on(card, "table", lab.name, "s1")
    [figures] = card["scores"].values()
    assert figures["Whole utterance"]["all"] == 100
    analyzer = Analyzer(tmp_path / "model")
    assert analyzer.analyze(lab / "0-0-Happiness.wav").compare().baseline.label == "happy"
    assert analyzer.analyze(lab / "0-0-neutral.wav").compare().baseline.label == "neutral"

    monkeypatch.setattr(extraction, "load_audio", None)
    assert run("evaluate", lab, tmp_path / "again") == 0
    assert (tmp_path / "again/report.md").read_text() == (tmp_path / "model/report.md").read_text()


def test_training_sees_the_features_that_the_app_serves_alone_or_among_others(analyzer, kids, lab):
    clips = [corpora.Clip(KIDS, "neutral", language="en", text=kids.transcript), *corpora.table(lab)]
    sets = analyzer.classifier.feature_sets
    rows = extraction.extract_features(
        checked(clips[:4]),
        lambda _, words: [views.View(views.top(words, [word.surprisal for word in words], 4))],
        sets,
        {"en": analyzer.language_models["en"]},
        "",
    )
    served = kids.features([word.span for word in kids.compare().words if word.selected])
    assert np.array_equal(rows.features[0], served)


def test_cached_features_are_not_served_after_a_change_of_conversion(lab, monkeypatch):
    def extract():
        features = [FeatureSet("encoder", "openai/whisper-small", layers=(5, 6, 7, 8))]
        clips = checked(list(corpora.table(lab))[:1])
        return extraction.extract_features(clips, lambda _, words: [views.View(views.whole(words))], features, {}, "")

    first = extract().features
    monkeypatch.setattr(FeatureSet, "__call__", lambda *_: np.zeros(3, np.float32))
    assert np.array_equal(extract().features, first)
    monkeypatch.setattr(runtime, "CONVERSION_VERSION", runtime.CONVERSION_VERSION + 1)
    assert extract().features.tolist() == [[0, 0, 0]]


@pytest.mark.parametrize("kept", [10, 5000])
def test_a_truncated_feature_cache_mends_itself(kept):
    def fill(store):
        return [store.get(lambda key=key: bytes([key]) * 3000, key) for key in range(20)]

    expected = fill(first := Cache())
    first.database.close()
    first.path.write_bytes(first.path.read_bytes()[:kept])
    assert fill(Cache()) == expected
    assert Cache().get(None, 19) == expected[19]


@pytest.mark.parametrize("found", [b"", b"not a database" * 100], ids=["new", "damaged"])
def test_runs_that_start_together_can_share_a_cache(tmp_path, monkeypatch, found):
    start = Barrier(4)

    def use(store, key):
        start.wait()
        return store.get(lambda: key, key)

    keys = [b"a", b"b", b"c", b"d"]
    for attempt in range(30):
        monkeypatch.setattr("ser_core.train.cache.cache_folder", lambda attempt=attempt: tmp_path / str(attempt))
        stores = [Cache() for _ in keys]
        stores[0].path.write_bytes(found)
        with ThreadPoolExecutor(len(keys)) as pool:
            assert list(pool.map(use, stores, keys)) == keys
        assert [stores[0].get(None, key) for key in keys] == keys
        for store in stores:
            store.database.close()


def test_a_head_can_start_from_a_shipped_model(lab, tmp_path, analyzer):
    recipe = RECIPE.replace('kind = "egemaps"', 'kind = "encoder"\ncheckpoint = "default"')
    assert run("train", lab, tmp_path / "model", recipe) == 0
    own = Analyzer(tmp_path / "model")
    assert np.array_equal(own.classifier.weights["layer0.weight"], analyzer.classifier.weights["layer0.weight"])
    assert own.classifier.card["licence"] == analyzer.classifier.card["licence"]
    assert corpora.trained_on(own.classifier.card, "ravdess", "ravdess", "03")
    voice = own.calibrate(lab / "1-0-neutral.wav")
    for name, label in (("0-0-Happiness.wav", "happy"), ("0-0-neutral.wav", "neutral")):
        assert own.analyze(lab / name, voice=voice).compare().baseline.label == label


def test_one_process_never_spreads_a_batch_over_several_gpus(monkeypatch):
    monkeypatch.setattr(transformers.TrainingArguments, "n_gpu", 2)
    arguments = fine_tuning.OneGpuEach(per_device_train_batch_size=2, use_cpu=True)
    assert (arguments.n_gpu, arguments.train_batch_size) == (1, 2)


def test_an_encoder_that_cannot_load_is_not_blamed_on_the_clips(lab, tmp_path, capsys):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    encoder = f"kind = 'encoder'\ncheckpoint = '{tmp_path}'\nlayers = [1]"
    assert run("train", lab, tmp_path / "model", RECIPE.replace('kind = "egemaps"', encoder)) == 1
    assert f"ser: {tmp_path} is not a speech encoder" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("steps", "stepz", "head.stepz"),
        ("egemaps", "vibes", "no features of kind 'vibes'"),
        ('"happy"]', '"happy", "sad"]', "No training clip is labelled sad"),
        ("views = 3", 'format = "ravdess"', "no clips in the ravdess format"),
        ("folds = 3", 'leave_out = ["other"]', "not among its training corpora"),
        ("folds = 3", 'folds = "official"', "no official split"),
        ("steps = 100", 'kind = "svm"', "gives no model"),
        ("[head]", "[fine_tuning]\n[head]", "needs one encoder"),
        ("steps = 100", "ordinary_neutral = 0.9", "needs neutral speech"),
        ("[head]", "[head", "cannot be read as TOML"),
    ],
)
def test_bad_recipes_name_the_cause(lab, tmp_path, capsys, old, new, message):
    assert run("train", lab, tmp_path / "model", RECIPE.replace(old, new)) == 1
    assert message in capsys.readouterr().err


def test_missing_and_unreadable_files_are_listed_together_before_any_other_work(tmp_path):
    (tmp_path / "metadata.csv").write_text("file_name,emotion\na.wav,happy\nb.wav,neutral\n")
    (tmp_path / "b.wav").write_text("not audio")
    with pytest.raises(
        InputError,
        match=r"(?s)2 files cannot be used.*a\.wav: No such file.*b\.wav: This is not an audio.*--skip-missing",
    ):
        dataset(tmp_path, tmp_path)


def test_a_folder_for_each_emotion_needs_no_labels_text_or_speakers(lab, tmp_path):
    for clip in corpora.table(lab):
        folder = tmp_path / "own" / {"neutral": "Sleepy", "happy": "Wide awake"}[clip.emotion]
        folder.mkdir(parents=True, exist_ok=True)
        (folder / clip.path.name).write_bytes(clip.path.read_bytes())
    recipe = RECIPE.replace('labels = ["neutral", "happy"]', "")
    assert run("train", tmp_path / "own", tmp_path / "model", recipe, "head.kind=paper", "head.learning_rate=1e-3") == 0
    assert "Speakers are unknown" in (tmp_path / "model/report.md").read_text()
    assert Analyzer(tmp_path / "model").analyze(lab / "0-0-neutral.wav").compare().baseline.label == "sleepy"


def tuning_recipe(folder, family):
    if family == "Whisper":
        checkpoint = "openai/whisper-tiny"
    else:
        config = getattr(transformers, f"{family}Config")(
            hidden_size=32, num_hidden_layers=2, num_attention_heads=2, intermediate_size=64, conv_dim=[16] * 7
        )
        torch.manual_seed(0)
        # A checkpoint that was fine-tuned before, by others.
        getattr(transformers, f"{family}ForSequenceClassification")(config).save_pretrained(
            checkpoint := folder / "start"
        )
        transformers.Wav2Vec2FeatureExtractor().save_pretrained(checkpoint)
    encoder = f"kind = 'encoder'\ncheckpoint = '{checkpoint}'\nlayers = [1]"
    return RECIPE.replace('kind = "egemaps"', encoder) + "[fine_tuning]\naccumulation = 1\nsave_every = 2\n"


@pytest.mark.parametrize("family", ["Whisper", "WavLM"])
def test_fine_tuning_resumes_spares_the_test_speaker_and_gives_a_folder_that_can_move(
    lab, tmp_path, monkeypatch, family
):
    recipe, heard = tuning_recipe(tmp_path, family), []

    def listen(path):
        heard.append(path.name)
        if len(heard) == 13:
            raise KeyboardInterrupt
        return load_audio(path)

    monkeypatch.setattr(fine_tuning, "load_audio", listen)
    assert run("train", lab, tmp_path / "model", recipe) == 130
    assert run("train", lab, tmp_path / "model", recipe) == 0
    assert len(heard) < 13 + 16  # two epochs of eight clips were not begun again
    assert len({name[0] for name in heard}) == 2
    (tmp_path / "model").rename(tmp_path / "moved")
    (tmp_path / "cache").rename(tmp_path / "gone")
    analyzer = Analyzer(tmp_path / "moved")
    assert analyzer.analyze(lab / "0-0-neutral.wav").compare().baseline.label == "neutral"
    [tuned], [start] = analyzer.classifier.feature_sets, Recipe.load(tmp_path / "recipe.toml").feature_sets()
    monkeypatch.setenv("SER_RUNTIME", "torch")
    before, after = start(load_audio(KIDS)), tuned(load_audio(KIDS))
    assert 1e-5 < np.linalg.norm(after - before) / np.linalg.norm(before) < 0.5


def test_two_processes_share_the_fine_tuning_and_the_features(lab, tmp_path, kids):
    (tmp_path / "recipe.toml").write_text(tuning_recipe(tmp_path, "Wav2Vec2"))
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/networks").symlink_to(cache_folder() / "networks")
    (tmp_path / "spy.py").write_text(SPY)
    launch = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--multi_gpu",
        "--num_processes=2",
        "--main_process_port=0",
    ]
    done = subprocess.run(
        [*launch, "spy.py", "train", "recipe.toml", "--data", str(lab), "--out", "model"],
        cwd=tmp_path,
        env=os.environ | {"SER_CACHE": str(tmp_path / "shared"), "CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    first, second = (json.loads((tmp_path / f"heard-{rank}.json").read_text()) for rank in (0, 1))
    assert len(first["tuning"]) == len(second["tuning"]) == 8
    assert first["tuning"] != second["tuning"]
    assert len({*first["features"], *second["features"]}) == 12 > len(set(second["features"])) >= 6
    assert first["weights"] == second["weights"]
    assert load_file(tmp_path / "model/encoder/model.safetensors")
    assert Analyzer(tmp_path / "model").analyze(lab / "0-0-neutral.wav").compare().baseline.label == "neutral"


SPY = """
import json, os, sys
from ser_core.inference import runtime
from ser_core.pipeline.features import FeatureSet
from ser_core.cli import main
from ser_core.train import extraction, fine_tuning

heard, load, tuned = {"tuning": [], "features": []}, extraction.load_audio, []
fine_tuning.load_audio = lambda path: heard["tuning"].append(path.name) or load(path)
extraction.load_audio = lambda path: heard["features"].append(path.name) or load(path)
fine_tuning.Tuned = lambda *given, make=fine_tuning.Tuned: tuned.append(make(*given)) or tuned[0]
status = main(sys.argv[1:])
heard["weights"] = tuned[0].head.weight.tolist()
json.dump(heard, open(f"heard-{os.environ['RANK']}.json", "w"))
sys.exit(status)
"""


def test_channels_keep_the_words_where_they_were(tmp_path):
    rng, speech = np.random.default_rng(0), np.concatenate([silence(1), load_audio(KIDS), silence(1)])
    noise = Sound(write(tmp_path / "noise.wav", rng.normal(0, 0.1, 8000)))
    room = Sound(write(tmp_path / "room.wav", np.r_[silence(0.2), 1, rng.normal(0, 0.02, 2000)]))
    envelope = np.abs(speech[:56_000]).reshape(-1, 160).mean(axis=1)
    for _ in range(20):
        heard = training_channel(rng, Sounds([noise], [room])).apply(speech, slice(16_000, 40_000))
        assert heard.shape == speech.shape
        other = np.abs(heard[:56_000]).reshape(-1, 160).mean(axis=1)
        assert abs(np.correlate(other, envelope, "full").argmax() - len(envelope) + 1) <= 3


def test_a_damaged_or_newer_model_is_named(analyzer, tmp_path):
    analyzer.classifier.save(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"half")
    with pytest.raises(InputError, match="damaged"):
        Analyzer(tmp_path)
    (tmp_path / "card.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="newer release"):
        Analyzer(tmp_path)


def test_a_full_disk_leaves_the_earlier_model_whole(tmp_path, monkeypatch):
    Classifier.load("paper-egemaps").save(tmp_path)
    before, write_bytes = {file: file.read_bytes() for file in tmp_path.iterdir()}, Path.write_bytes

    def full_at_the_card(path, content):
        if content.startswith(b'{\n "format_version"'):
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_bytes(path, content)

    monkeypatch.setattr(Path, "write_bytes", full_at_the_card)
    with pytest.raises(InputError, match="No space"):
        Classifier.load("paper-wav2vec2").save(tmp_path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
