"""Corpus feature extraction from a cold cache, against float32 loops over the same files with the same encoder.

python training/benchmarks/extraction.py CORPORA
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import rivals

from ser_core import Analyzer, corpora
from ser_core.inference.checkpoints import cache_folder
from ser_core.inference.hardware import device
from ser_core.pipeline.audio import load_audio
from ser_core.pipeline.informativeness import LANGUAGE_MODELS
from ser_core.train.dataset import checked
from ser_core.train.extraction import extract_features, timed_words
from ser_core.train.views import View, whole
from ser_core.types import SAMPLE_RATE

ENGLISH = {"en": LANGUAGE_MODELS["en"]}


def main(data: Path, scratch: Path) -> None:
    clips, features = checked(list(corpora.ravdess(data / "ravdess"))[::12]), Analyzer().classifier.feature_sets
    (scratch / "networks").symlink_to(cache_folder() / "networks")
    os.environ["SER_CACHE"] = str(scratch)
    extract_features([clips.pop()], lambda _, words: [View((words[0].span,))], features, ENGLISH, "Loading")

    start = time.perf_counter()
    timed_words(clips, ENGLISH, "Timing the words")
    aligned = time.perf_counter()
    extract_features(clips, lambda _, words: [View(whole(words))], features, ENGLISH, "Features")
    ours, timing = (time.perf_counter() - aligned) / len(clips), (aligned - start) / len(clips)
    print(f"{len(clips)} RAVDESS clips, one run.\n\n| | ms a clip | Times our features |\n|---|---|---|")
    print(f"| Our features | {1000 * ours:.0f} | 1 |\n| Our word times, once a corpus | {1000 * timing:.0f} | |")

    encoder = rivals.load("WhisperModel", features[0].checkpoint).encoder
    extractor = rivals.load("WhisperFeatureExtractor", features[0].checkpoint)
    for title, padding, sample in (
        ("as transformers runs it, on 30 s", "max_length", clips[:8]),
        ("patched to the file's length", False, clips),
    ):
        start = time.perf_counter()
        for clip in sample:
            mel = extractor(
                load_audio(clip.path), sampling_rate=SAMPLE_RATE, padding=padding, return_tensors="pt"
            ).input_features.to(device())
            encoder.config.max_source_positions = encoder.embed_positions.num_embeddings = mel.shape[-1] // 2
            encoder(mel[..., : mel.shape[-1] // 2 * 2], output_hidden_states=True).last_hidden_state.cpu()
        each = (time.perf_counter() - start) / len(sample)
        print(f"| float32, {title} ({len(sample)} clips) | {1000 * each:.0f} | {each / ours:.1f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
