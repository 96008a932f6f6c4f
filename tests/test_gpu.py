"""CUDA against the CPU, on small networks with random weights, so that nothing is downloaded."""

from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from media import KIDS

from ser_core.corpora import Clip
from ser_core.inference import hardware, runtime, specs
from ser_core.pipeline.audio import load_audio, normalised
from ser_core.pipeline.classifier import Classifier
from ser_core.pipeline.features import FeatureSet
from ser_core.train import fine_tuning
from ser_core.train.heads.paper import fit_together
from ser_core.train.recipe import FineTuning, Recipe

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

SMALL = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 128}
WHISPER = {"d_model": 48, "encoder_layers": 2, "decoder_layers": 2}
MODELS = {
    "whisper": ("WhisperForConditionalGeneration", WHISPER),
    "wav2vec2": ("Wav2Vec2ForCTC", SMALL),
    "wavlm": ("WavLMForSequenceClassification", SMALL),
    "w2v-bert": ("Wav2Vec2BertModel", SMALL),
    "gpt2": ("GPT2LMHeadModel", {"n_embd": 48, "n_layer": 2}),
}


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    folder = tmp_path_factory.mktemp("random")
    torch.manual_seed(0)
    for name, (kind, settings) in MODELS.items():
        model = getattr(transformers, kind)
        model(model.config_class(**settings)).save_pretrained(folder / name)
        transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder / name)
    return {name: str(folder / name) for name in MODELS}


@pytest.mark.parametrize(
    ("name", "kind", "settings"),
    [
        ("whisper", specs.WhisperEncoderSpec, []),
        ("whisper", specs.WhisperDecoderSpec, []),
        ("whisper", specs.WhisperLayersSpec, [(1, 2)]),
        ("wav2vec2", specs.CtcSpec, [2]),
        ("wav2vec2", specs.Wav2Vec2LayersSpec, [(1, 2)]),
        ("wavlm", specs.Wav2Vec2LayersSpec, [(1, 2)]),
        ("wavlm", specs.AudioClassifierSpec, []),
        ("w2v-bert", specs.W2vBertLayersSpec, [(1, 2)]),
        ("gpt2", specs.LanguageModelSpec, []),
    ],
)
def test_every_network_gives_what_it_gives_on_the_cpu(checkpoints, name, kind, settings):
    assert hardware.device().startswith("cuda")
    spec = kind(checkpoints[name], *settings)
    on_cpu = runtime.build(spec)
    with torch.no_grad():
        inputs = on_cpu.example(torch.from_numpy(normalised(load_audio(KIDS)))[None])
        expected = on_cpu(*inputs)
    found = runtime.load(spec)(*(part.numpy() for part in inputs))
    for ours, exact in zip(found, expected if isinstance(expected, tuple) else [expected], strict=True):
        assert np.linalg.norm(ours - exact.numpy()) < 1e-3 * np.linalg.norm(exact)


@pytest.mark.parametrize("name", ["whisper", "wav2vec2", "wavlm"])
def test_fine_tuning_gives_an_encoder_that_loads(checkpoints, tmp_path, name):
    start, clips = FeatureSet("encoder", checkpoints[name], layers=(2,)), [Clip(KIDS, "happy")] * 8
    torch.cuda.reset_peak_memory_stats()
    fine_tuning._train(start, clips, ["neutral", "happy"], FineTuning(accumulation=1), 0, tmp_path)
    assert torch.cuda.max_memory_allocated() > torch.cuda.memory_allocated()
    before = start(load_audio(KIDS))
    after = FeatureSet("encoder", str(tmp_path / "encoder"), layers=(2,))(load_audio(KIDS))
    assert 1e-4 < np.linalg.norm(after - before) / np.linalg.norm(before) < 0.5


def test_the_papers_head_learns():
    changes = ["head.epochs=20", "head.learning_rate=1e-3", 'labels=["a", "b"]']
    recipe = Recipe.load(Path(__file__).parents[1] / "training/paper.toml", changes)
    features = np.random.default_rng(0).normal(50, [1, 100, 0.01], (600, 3)).astype(np.float32)
    labels = (features[:, 2] > 50).astype(int)
    [weights] = fit_together(features, labels, [(np.arange(400), np.arange(400, 500))], recipe)
    assert np.mean(Classifier({}, weights).logits(features[500:]).argmax(axis=1) == labels[500:]) > 0.85
