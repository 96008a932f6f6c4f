"""What the benchmarks compare against: plain float32 transformers, as most people would write it.

Run with a file, it is the obvious pipeline from process start to first result.
"""

import sys
from functools import cache
from typing import Any

import numpy as np
import soundfile
import torch
import transformers

from ser_core.inference.checkpoints import configure_hub
from ser_core.inference.hardware import device

WHISPER, WAV2VEC2, GPT2 = "openai/whisper-base", "facebook/wav2vec2-base-960h", "openai-community/gpt2"
RATE = 16_000

transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
torch.set_grad_enabled(False)
configure_hub()


@cache
def load(kind: str, checkpoint: str) -> Any:
    """A network goes on the device that ours use."""
    loaded = getattr(transformers, kind).from_pretrained(checkpoint)
    return loaded.to(device()) if isinstance(loaded, torch.nn.Module) else loaded


def windows(file: str, seconds: int) -> list[Any]:
    """Attention is quadratic, so one pass over a long file would be an unfairly slow rival."""
    samples = soundfile.read(file, dtype="float32")[0]
    return np.array_split(samples, -(-len(samples) // (seconds * RATE)))


def bare_label(file: str) -> None:
    """The usual emotion demo. Its head is untrained, which costs the same."""
    for window in windows(file, 15):
        audio = torch.as_tensor(window, device=device())[None]
        load("Wav2Vec2ForSequenceClassification", WAV2VEC2)(audio).logits.argmax().item()


def transcribe(samples: Any, language: str | None = None) -> str:
    processor = load("WhisperProcessor", WHISPER)
    mel = processor(samples, sampling_rate=RATE, return_tensors="pt").input_features.to(device())
    tokens = load("WhisperForConditionalGeneration", WHISPER).generate(mel, language=language, max_new_tokens=200)
    return str(processor.batch_decode(tokens, skip_special_tokens=True)[0]).strip()


def obvious_pipeline(file: str) -> None:
    """Whisper's `generate`, a CTC pass, GPT-2 and two encoder passes. Aligning and classifying are counted as free."""
    for window in windows(file, 30):
        text, audio = transcribe(window), torch.as_tensor(window, device=device())[None]
        load("Wav2Vec2ForCTC", WAV2VEC2)(audio)
        load("GPT2LMHeadModel", GPT2)(
            load("AutoTokenizer", GPT2)(f"<|endoftext|>{text}", return_tensors="pt").input_ids.to(device())
        )
        for part in (audio, audio[:, : min(audio.shape[1] // 2, 2 * RATE)]):
            load("Wav2Vec2ForCTC", WAV2VEC2).wav2vec2(part).last_hidden_state.cpu()


if __name__ == "__main__":
    obvious_pipeline(sys.argv[1])
