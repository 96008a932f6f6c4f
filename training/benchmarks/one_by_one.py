"""What the paper's two tables would cost if each condition were extracted and trained on its own, from a sample.

python training/benchmarks/one_by_one.py CORPORA
"""

import sys
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import rivals
import torch
from torch import nn

from ser_core import corpora
from ser_core.inference.hardware import device
from ser_core.pipeline.audio import load_audio
from ser_core.pipeline.features import FeatureSet
from ser_core.pipeline.selection import join
from ser_core.train.dataset import Dataset
from ser_core.train.experiments.conditions import conditions, view
from ser_core.train.extraction import timed_words
from ser_core.train.recipe import HeadSettings, Recipe, Selection
from ser_core.types import Waveform

CHECKPOINT = "facebook/wav2vec2-base-960h"
CLIPS_EACH, EPOCHS, FOLDS, TRAINING_ROWS = 4, 20, 10, 1200


def plain_wav2vec2(waveform: Waveform) -> Waveform:
    samples = torch.as_tensor((waveform - waveform.mean()) / np.sqrt(waveform.var() + 1e-7), device=device())
    frames = rivals.load("Wav2Vec2Model", CHECKPOINT)(samples[None]).last_hidden_state[0].cpu().numpy()
    return np.concatenate([frames.mean(axis=0), frames.std(axis=0)])


@torch.enable_grad()
def training_seconds(width: int) -> float:
    """Of one network for one fold."""
    head, layers = HeadSettings(), list[nn.Module]()
    for inputs, outputs in pairwise([width, *head.layers]):
        layers += [nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout(head.dropout)]
    network = nn.Sequential(*layers[:-1], nn.Linear(head.layers[-1], 7))
    optimiser, rows = torch.optim.Adam(network.parameters(), head.learning_rate), torch.randn(TRAINING_ROWS, width)
    start = time.perf_counter()
    for _ in range(EPOCHS):
        for batch in torch.split(torch.randperm(TRAINING_ROWS), head.batch):
            optimiser.zero_grad()
            loss = nn.functional.binary_cross_entropy_with_logits(network(rows[batch]), torch.eye(7)[batch % 7])
            torch.autograd.backward(loss)
            optimiser.step()
    return (time.perf_counter() - start) * head.epochs / EPOCHS


def main(data: Path) -> None:
    recipe, study = Recipe.load(Path(__file__).parents[1] / "paper.toml"), Selection(order="ranked", controls=[])
    clips, rng = Dataset.read(recipe, data).clips["ravdess"], np.random.default_rng(0)
    words, grid = timed_words(clips, recipe.language_models, "Timing the words"), conditions(study, "", has_frames=True)
    sample: list[tuple[corpora.Clip, Waveform]] = []
    for condition in grid:
        for clip in (clips[place] for place in rng.choice(len(clips), CLIPS_EACH)):
            if heard := view(condition, clip, words[clip], study, 0):
                sample.append((clip, join(load_audio(clip.path), heard.spans)))
    exact, total = {}, 0.0
    for name, extractor in (("wav2vec2", plain_wav2vec2), ("eGeMAPS", FeatureSet("egemaps", keep_level=True))):
        extractor(sample[0][1])
        start = time.perf_counter()
        exact[name] = np.array([(load_audio(clip.path), extractor(audio))[1] for clip, audio in sample])
        extraction = (time.perf_counter() - start) / len(sample) * len(grid) * len(clips) / 60
        training = training_seconds(exact[name].shape[1]) * FOLDS * len(grid) / 60
        total += extraction + training
        print(f"{name}: {extraction:.0f} minutes of extraction and {training:.0f} of training")
    print(f"{total:.0f} minutes in all, from {len(sample)} extractions and {EPOCHS} epochs of one fold.")
    fast = np.array([FeatureSet("encoder", CHECKPOINT, layers=(12,), keep_level=True)(audio) for _, audio in sample])
    agreement = np.median([np.corrcoef(pair)[0, 1] for pair in zip(fast.T, exact["wav2vec2"].T, strict=True)])
    print(f"Our int8 wav2vec2 features correlate with float32's at {agreement:.3f} (the median feature).")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
