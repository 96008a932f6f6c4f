"""Other languages, and other language models."""

import math
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers
from media import KIDS, KIDS_WORDS, PENGUIN, write
from safetensors.torch import load_file
from tokenizers import ByteLevelBPETokenizer

from ser_core import Analyzer, InputError
from ser_core import corpora as readers
from ser_core.inference import checkpoints
from ser_core.pipeline import informativeness
from ser_core.pipeline.audio import load_audio, normalised
from ser_core.pipeline.informativeness import score_words, unigram_surprisal, why_unavailable
from ser_core.pipeline.languages import LANGUAGE_NAMES
from ser_core.pipeline.text import tokenize
from ser_core.reports import exports
from ser_core.reports.takes import AnalysedTake
from ser_core.reports.terminal import as_text

SMOL = "HuggingFaceTB/SmolLM2-135M"


@pytest.fixture(scope="module")
def russian_model(tmp_path_factory):
    """Random weights, laid out as rugpt3small is: a GPT-2 with no tokenizer.json."""
    folder, tokenizer = tmp_path_factory.mktemp("russian"), ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(["Ещё 25 ёжиков идут домой"] * 3, 300, special_tokens=["<|endoftext|>"])
    tokenizer.save_model(str(folder))
    torch.manual_seed(0)
    config = transformers.GPT2Config(vocab_size=300, n_embd=16, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    return str(folder)


def bits(checkpoint, text):
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint)
    tokens = torch.tensor([[tokenizer.bos_token_id, *tokenizer.encode(text, add_special_tokens=False)]])
    model = transformers.AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32)
    return model(tokens, labels=tokens).loss.item() * (tokens.numel() - 1) / math.log(2)


def test_another_language_model_from_the_hub(kids):
    words = Analyzer(language_models={"en": SMOL}).analyze(KIDS).words
    assert sum(word.surprisal for word in words) == pytest.approx(bits(SMOL, "Kids are talking by the door"), abs=0.05)
    assert [word.surprisal for word in words] != pytest.approx([word.surprisal for word in kids.words], abs=0.5)
    assert [word.unigram for word in words] == [word.unigram for word in kids.words]


def test_a_russian_model_from_a_folder_scores_numerals_and_yo(russian_model):
    text = "Ещё 25 ёжиков идут домой"
    tokens = tokenize(text, "ru")
    assert tokens[1].spoken == ("двадцать", "пять")
    assert sum(score.surprisal for score in score_words(tokens, "ru", russian_model)) == pytest.approx(
        bits(russian_model, text), rel=0.1
    )
    assert unigram_surprisal("ещё", "ru") == unigram_surprisal("еще", "ru") < 12


def test_a_model_that_is_asked_for_must_load(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(InputError, match="could not be loaded"):
        Analyzer(language_models={"en": str(tmp_path)})
    assert "cannot be loaded" in why_unavailable(str(tmp_path))


def test_a_start_token_that_the_model_lacks_is_passed_over(tmp_path):
    """As dbmdz/german-gpt2 is: its tokenizer adds a start past the vocabulary, and its config names a word piece."""
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(["Der Lappen liegt auf dem Eisschrank"] * 3, 280, special_tokens=["<s>"])
    tokenizer.save_model(str(tmp_path))
    size = tokenizer.get_vocab_size()
    config = transformers.GPT2Config(vocab_size=size, n_embd=16, n_layer=1, n_head=2, bos_token_id=size - 9)
    transformers.GPT2LMHeadModel(config).save_pretrained(tmp_path)
    assert transformers.AutoTokenizer.from_pretrained(tmp_path).bos_token_id == size
    assert informativeness.language_model(str(tmp_path)).start == 0
    assert all(score.surprisal > 0 for score in score_words(tokenize("Der Lappen liegt", "de"), "de", str(tmp_path)))


def test_a_model_that_cannot_score_falls_back_on_unigram(russian_model, tmp_path):
    shutil.copytree(russian_model, tmp_path, dirs_exist_ok=True)
    config = transformers.GPT2Config(vocab_size=5, n_embd=16, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0)
    transformers.GPT2LMHeadModel(config).save_pretrained(tmp_path)
    assert "cannot score a word" in why_unavailable(str(tmp_path))
    assert score_words(tokenize("Ещё", "ru"), "ru", str(tmp_path))[0].surprisal is None


def publish(folder, name, cache, weights):
    """Put a model in the Hub's cache as if it had been downloaded, with a `pytorch_model.bin` for its only weights."""
    home = cache / f"models--{name.replace('/', '--')}"
    snapshot = shutil.copytree(folder, home / "snapshots" / ("0" * 40), ignore=shutil.ignore_patterns("*.safetensors"))
    torch.save(weights, snapshot / "pytorch_model.bin")
    (home / "refs").mkdir()
    (home / "refs/main").write_text("0" * 40)


def test_models_with_only_a_bin_file_load_without_asking_the_hub(russian_model, tmp_path):
    publish(russian_model, "lab/gpt", tmp_path, load_file(f"{russian_model}/model.safetensors"))
    config = transformers.WavLMConfig(
        hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=64, conv_dim=[16] * 7
    )
    (model := transformers.WavLMModel(config)).save_pretrained(tmp_path / "wavlm")
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(tmp_path / "wavlm")
    publish(tmp_path / "wavlm", "lab/wavlm", tmp_path, model.state_dict())
    script = """
import numpy as np
from ser_core.pipeline.features import FeatureSet
from ser_core.pipeline.informativeness import why_unavailable
assert not why_unavailable("lab/gpt"), why_unavailable("lab/gpt")
assert FeatureSet("encoder", "lab/wavlm", layers=(1,))(np.sin(np.arange(8000, dtype=np.float32))).size == 64
"""
    with socket.create_server(("127.0.0.1", 0)) as hub:
        hub.setblocking(False)
        settings = {"HF_HUB_CACHE": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}"}
        subprocess.run([sys.executable, "-c", script], env=os.environ | settings, check=True, timeout=120)
        with pytest.raises(BlockingIOError):
            hub.accept()


def test_a_bin_file_cannot_run_code(russian_model, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    shutil.copytree(russian_model, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.safetensors"))
    torch.save({"weight": Trap()}, tmp_path / "pytorch_model.bin")
    assert "cannot be loaded" in why_unavailable(str(tmp_path))
    assert not (tmp_path / "ran").exists()


def test_a_model_that_failed_is_tried_again_later_and_nobody_waits_for_it(russian_model, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "RETRY_SECONDS", 0)
    assert why_unavailable(str(tmp_path))
    shutil.copytree(russian_model, tmp_path, dirs_exist_ok=True)
    others = set(threading.enumerate())
    assert why_unavailable(str(tmp_path))
    for retry in set(threading.enumerate()) - others:
        retry.join(60)
    assert not why_unavailable(str(tmp_path))


def test_a_failed_download_is_not_tried_again_for_each_file(monkeypatch):
    asked = []

    def dead_network(address, **_):
        asked.append(address)
        raise ConnectionError

    def download():
        with pytest.raises(InputError, match="could not be downloaded"):
            checkpoints.checkpoint_config("lab/unreachable")

    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", dead_network)
    download(), download()
    assert len(asked) == 1
    later = time.monotonic() + checkpoints.RETRY_SECONDS
    monkeypatch.setattr(checkpoints, "time", SimpleNamespace(monotonic=lambda: later))
    download()
    assert len(asked) == 2


def test_a_language_that_the_speech_plainly_is_not_is_refused(analyzer):
    with pytest.raises(InputError, match="set to Russian, but this sounds like English"):
        analyzer.analyze(PENGUIN, language="ru")


@pytest.mark.parametrize("typed", [False, True])
def test_a_russian_sentence_among_english_ones(analyzer, corpora, tmp_path, typed):
    clip = next(clip for clip in readers.resd(corpora / "resd") if clip.text.startswith("Вы ещё и профессию"))
    parts = [normalised(load_audio(file), 0.05) for file in (PENGUIN, clip.path, KIDS)]
    file = write(tmp_path / "mixed.wav", np.concatenate([np.pad(part, 4000) for part in parts]))
    text = f"I opened the door of the fridge and found a penguin. {clip.text} Kids are talking by the door."
    analysis = analyzer.analyze(file, text if typed else None)
    result = analysis.compare("surprisal")
    first, *middle, last = result.utterances
    assert {(part.language, part.metric) for part in middle} == {("ru", "unigram")}
    assert [(part.language, part.metric) for part in (first, last)] == [("en", "surprisal")] * 2
    english = [word.text for word in result.words if word.text.isascii()]
    assert english == [*(word.text for word in analysis.utterances[0]), *KIDS_WORDS]
    assert all((word.surprisal is None) != word.text.isascii() for word in result.words)
    assert "Russian has no surprisal" in as_text(result)
    exports.save(exports.contents(AnalysedTake(result, analysis), list(exports.FORMATS)), tmp_path / "mixed")
    again = analyzer.analyze(file, tmp_path / "mixed.TextGrid")
    assert [(word.language, word.surprisal) for word in again.words] == [
        (w.language, w.surprisal) for w in result.words
    ]


def test_a_sentence_in_a_language_that_we_lack_is_named_and_not_charted(analyzer, corpora, monkeypatch):
    monkeypatch.delitem(LANGUAGE_NAMES, "de")
    german = load_audio(corpora / "emodb/wav/03a05Nd.opus")
    parts = [normalised(part) for part in (load_audio(PENGUIN), german, load_audio(KIDS))]
    analysis = analyzer.analyze((np.concatenate([np.pad(part, 6000) for part in parts]), 16_000))
    assert [words[-1].text for words in analysis.utterances] == ["penguin", "door"]
    assert "sounds like German, which is not supported" in analysis.notes[0]


def test_what_prepare_could_not_get_is_not_asked_for_again(tmp_path, monkeypatch):
    monkeypatch.setenv("SER_CACHE", str(tmp_path))
    monkeypatch.setattr(informativeness, "language_model", None)
    (tmp_path / "unprepared.txt").write_text("some/model")
    assert "ser prepare" in why_unavailable("some/model")


def test_gpt2_never_scores_cyrillic(analyzer):
    with pytest.raises(InputError, match="another script"):
        analyzer.analyze(KIDS, "Кидс ар токинг бай зе дор", "en")


def test_russian_speech_with_and_without_its_language_model(corpora, russian_model, tmp_path):
    clip = next(clip for clip in readers.resd(corpora / "resd") if clip.text.startswith("Вы ещё и профессию"))
    analyzer = Analyzer(language_models={"Russian": russian_model})
    for text in (None, clip.text):
        result = analyzer.analyze(clip.path, text).compare()
        assert (result.language, result.metric, bool(result.prediction)) == ("ru", "surprisal", True)
    analyzer.language_models = {"ru": str(tmp_path)}
    analysis = analyzer.analyze(clip.path)
    assert (analysis.compare().metric, analysis.words[0].surprisal) == ("unigram", None)
    with pytest.raises(InputError, match=r"unavailable for Russian\. Its language model cannot be loaded"):
        analysis.compare("rank")
