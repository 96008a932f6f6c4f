"""Our rearranged and converted networks against plain transformers."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from media import KIDS

from ser_core import Analyzer, InputError
from ser_core.inference import hardware, runtime
from ser_core.inference.checkpoints import REVISIONS
from ser_core.inference.networks.base import pretrained
from ser_core.inference.quantisation import in_int8
from ser_core.inference.specs import WhisperLayersSpec
from ser_core.pipeline.audio import load_audio, normalised
from ser_core.pipeline.features import FeatureSet, extract
from ser_core.pipeline.features.encoder import encoder_spec

WAV2VEC2, WHISPER = "facebook/wav2vec2-base-960h", "openai/whisper-tiny"
MATRICES = arrays(np.float32, array_shapes(min_dims=2, max_dims=2), elements=st.floats(-9, 9, width=32))


@pytest.fixture(scope="module")
def speech():
    return normalised(load_audio(KIDS))


def ours(checkpoint, speech, layers):
    frames = runtime.build(encoder_spec(checkpoint, None, tuple(layers)))(torch.from_numpy(speech)[None])
    return statistics(frames[:, None], range(len(layers)))


def statistics(states, layers, frames=None):
    states = torch.cat([states[layer][:, :frames] for layer in layers]).detach().numpy()
    return np.stack([states.mean(axis=1), states.std(axis=1)], axis=1)


def test_wav2vec2_is_the_same_network(speech):
    model = transformers.AutoModel.from_pretrained(WAV2VEC2, revision=REVISIONS[WAV2VEC2])
    states = model(torch.from_numpy(speech * 10)[None], output_hidden_states=True).hidden_states
    assert ours(WAV2VEC2, speech, [0, 4]) == pytest.approx(statistics(states, [0, 4]), abs=2e-3)


def test_whisper_with_summarised_silence_is_close_to_its_full_window(speech):
    encoder = transformers.WhisperModel.from_pretrained(WHISPER, revision=REVISIONS[WHISPER]).encoder
    mel = transformers.WhisperFeatureExtractor()(speech, sampling_rate=16000, return_tensors="pt").input_features
    full = statistics(encoder(mel, output_hidden_states=True).hidden_states, [1, 3], speech.size // 320)
    assert np.linalg.norm(ours(WHISPER, speech, [1, 3]) - full) < 0.1 * np.linalg.norm(full)


def test_the_general_path_agrees_with_the_fast_one(kids, monkeypatch):
    fast = kids.compare()
    monkeypatch.setenv("SER_RUNTIME", "torch")
    plain = Analyzer().analyze(KIDS).compare()
    assert [(word.text, word.selected) for word in plain.words] == [(word.text, word.selected) for word in fast.words]
    assert [word.start for word in plain.words] == pytest.approx([word.start for word in fast.words], abs=0.041)
    assert plain.baseline.probabilities == pytest.approx(fast.baseline.probabilities, abs=0.1)
    assert plain.baseline != fast.baseline


@pytest.mark.parametrize("family", ["Wav2Vec2", "Hubert", "WavLM"])
@pytest.mark.parametrize("large", [False, True])
def test_any_encoder_from_a_folder(speech, tmp_path, family, large):
    config = getattr(transformers, f"{family}Config")(
        hidden_size=32, num_hidden_layers=3, num_attention_heads=2, intermediate_size=64, conv_dim=[16] * 7,
        do_stable_layer_norm=large, feat_extract_norm="layer" if large else "group", conv_bias=large,
    )  # fmt: skip
    torch.manual_seed(0)
    model = getattr(transformers, f"{family}Model")(config).eval()
    model.save_pretrained(tmp_path)
    transformers.Wav2Vec2FeatureExtractor(do_normalize=large).save_pretrained(tmp_path)
    states = model(torch.from_numpy(speech * (10 if large else 1))[None], output_hidden_states=True).hidden_states
    features = extract(speech, [FeatureSet("encoder", str(tmp_path), layers=(1, 2))])
    assert features == pytest.approx(statistics(states, [1, 2]).ravel(), abs=1e-3)


def test_int8_wav2vec2_is_as_exact_in_silence_as_in_speech(speech):
    hush = np.random.default_rng(0).normal(0, 1e-4, 32_000).astype(np.float32)
    audio = np.concatenate([hush, speech, hush])
    fast = FeatureSet("encoder", WAV2VEC2, layers=(12,), keep_level=True)(audio)
    exact = ours(WAV2VEC2, audio, [12]).ravel()
    assert np.linalg.norm(fast - exact) < 0.1 * np.linalg.norm(exact)


@pytest.mark.parametrize("samples", [1, 160, 900, 16_000])
def test_short_and_full_scale_audio_gives_finite_features(analyzer, speech, samples):
    audio = np.sign(speech[8000 : 8000 + samples])
    egemaps = extract(audio, [FeatureSet("egemaps", keep_level=True)])
    assert egemaps.shape == (88,)
    assert np.isfinite([*egemaps, *extract(audio, [*analyzer.classifier.feature_sets, FeatureSet("mfcc")])]).all()


def test_features_are_the_same_on_any_number_of_threads(speech):
    file = str(runtime.converted(WhisperLayersSpec(WHISPER, (2,))))
    one, two = runtime.open_onnx(file, 1), runtime.open_onnx(file, 2)
    for samples in range(5000, 45_000, 2711):
        audio = np.resize(speech, (1, samples))
        assert np.array_equal(one(audio)[0], two(audio)[0])


def test_no_kernels_are_fetched_from_the_hub():
    assert not pretrained(transformers.WhisperModel, WHISPER, REVISIONS[WHISPER]).use_kernels


def test_a_layer_that_does_not_exist(speech):
    with pytest.raises(InputError, match="layers 0 to 4"):
        extract(speech, [FeatureSet("encoder", WHISPER, layers=(5,))])


@given(MATRICES)
def test_weights_use_all_8_bits_where_pairs_are_not_limited(weight):
    rounded, scale = in_int8(weight, limit_pairs=False)
    assert (np.abs(rounded * scale - weight) <= 0.501 * scale).all()
    assert (np.abs(rounded).max(axis=0) == 127)[np.abs(weight).max(axis=0) > 1e-12].all()


@given(MATRICES)
def test_no_input_makes_a_pair_of_weights_overflow_16_bits(weight):
    rounded, scale = in_int8(weight, limit_pairs=True)
    for first in range(0, len(weight), 2):
        pair = rounded[first : first + 2].astype(int)
        assert 255 * max(pair.clip(min=0).sum(axis=0).max(), -pair.clip(max=0).sum(axis=0).min()) < 2**15
    assert (np.abs(rounded * scale - weight) <= 0.501 * scale).all()
    assert (scale <= 2.001 * np.abs(weight).max(axis=0).clip(min=1e-12) / 127).all()


def test_this_processor_multiplies_safe_pairs_exactly():
    rounded, _ = in_int8(np.random.default_rng(0).uniform(-1, 1, (768, 256)).astype(np.float32), limit_pairs=True)
    assert (runtime.product_with_full_inputs(rounded) == 255 * rounded.sum(axis=0)).all()


def test_a_killed_or_damaged_conversion_is_redone_and_safe_pairs_agree_with_float32(speech, tmp_path, monkeypatch):
    monkeypatch.setenv("SER_CACHE", str(tmp_path))
    monkeypatch.setattr(runtime, "signed_weights_overflow", lambda: True)
    spec = WhisperLayersSpec(WHISPER, (2,))
    path = runtime.converted_path(spec)
    path.parent.mkdir()
    path.with_suffix(".partial").write_bytes(b"half a network")
    fast = runtime.open_onnx(str(runtime.converted(spec)))(speech[None])[0]
    exact = runtime.build(spec)(torch.from_numpy(speech)[None]).numpy()
    assert np.linalg.norm(fast - exact) < 0.05 * np.linalg.norm(exact)
    assert not list(tmp_path.rglob("*.partial"))

    whole = path.read_bytes()
    path.write_bytes(whole[:1000])
    monkeypatch.setattr(runtime, "_convert", lambda _, path: path.write_bytes(whole))
    assert runtime.load(spec)(speech[None])[0] == pytest.approx(fast, abs=1e-4)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a torch that cannot use a GPU")
def test_a_gpu_that_cannot_run_is_tried_once_and_passed_over(monkeypatch, capsys):
    monkeypatch.setattr(hardware, "ctypes", SimpleNamespace(CDLL=lambda _: None))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert hardware.device.__wrapped__() == "cpu"
    assert "The GPU cannot be used" in capsys.readouterr().err
