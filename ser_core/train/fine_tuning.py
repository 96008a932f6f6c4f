"""Fine-tunes a recipe's encoder with the transformers Trainer. The result is a checkpoint folder like any other."""

import hashlib
import shutil
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import Trainer, TrainingArguments, set_seed

from ser_core.corpora import Clip
from ser_core.inference import hardware
from ser_core.inference.checkpoints import cache_folder
from ser_core.pipeline.audio import load_audio
from ser_core.pipeline.features import FeatureSet
from ser_core.pipeline.features.encoder import MAX_SAMPLES, encoder_spec
from ser_core.train.cache import features_key
from ser_core.train.dataset import Dataset
from ser_core.train.recipe import FineTuning

HEAD_SPEED = 20  # the new layer's learning rate over the encoder's


class Tuned(nn.Module):
    """The encoder with a linear layer on its pooled frames. It takes a batch clip by clip, as serving does."""

    def __init__(self, features: FeatureSet, classes: int) -> None:
        super().__init__()
        spec = encoder_spec(features.checkpoint, features.revision, features.layers)
        with torch.no_grad():
            self.encoder = replace(spec, trainable=True).build()
            width = self.encoder(torch.randn(1, 8000)).mean(dim=1).numel()
        self.head = nn.Linear(width, classes)

    def forward(self, waveforms: list[Tensor], labels: Tensor) -> dict[str, Tensor]:
        means = torch.stack([self.encoder(waveform[None]).mean(dim=1) for waveform in waveforms])
        logits = self.head(nn.functional.layer_norm(means, means.shape[-1:]).flatten(1))
        return {"loss": nn.functional.cross_entropy(logits, labels)}


class OneGpuEach(TrainingArguments):
    """With several GPUs in one process the Trainer would use `DataParallel`, which splits our waveforms along time."""

    @property
    def n_gpu(self) -> int:
        return min(1, int(super().n_gpu))


def fine_tuned(dataset: Dataset, settings: FineTuning) -> Dataset:
    """The same dataset with the tuned encoder as its features. The test fold's clips take no part."""
    recipe, [features], [fold] = dataset.recipe, dataset.recipe.feature_sets(), dataset.folds
    trained = [clip for corpus in recipe.corpora for clip in dataset.training_clips(corpus)]
    clips = [clip for clip in trained if not fold.holds(clip)]
    content = [(clip.checksum, clip.emotion) for clip in clips]
    key = hashlib.sha256(repr((features_key(features), settings, recipe.seed, recipe.labels, content)).encode())
    folder = cache_folder() / "fine-tuned" / key.hexdigest()[:16]
    if not (folder / "encoder").exists():
        _train(features, clips, recipe.labels, settings, recipe.seed, folder)
    return dataset.changed(
        {"features": [recipe.features[0] | {"checkpoint": str(folder / "encoder"), "revision": None}]}
    )


def _train(
    features: FeatureSet, clips: Sequence[Clip], labels: list[str], settings: FineTuning, seed: int, folder: Path
) -> None:
    def batch(chosen: list[Clip]) -> dict[str, Any]:
        waveforms = [torch.from_numpy(features.prepared(load_audio(clip.path)[:MAX_SAMPLES])) for clip in chosen]
        return {"waveforms": waveforms, "labels": torch.tensor([labels.index(clip.emotion) for clip in chosen])}

    arguments = OneGpuEach(
        output_dir=str(folder / "steps"),
        num_train_epochs=settings.epochs,
        per_device_train_batch_size=settings.batch,
        gradient_accumulation_steps=settings.accumulation,
        save_steps=settings.save_every,
        save_total_limit=2,
        save_on_each_node=True,
        logging_steps=10,
        disable_tqdm=False,
        bf16=hardware.trains_in_bfloat16(),
        use_cpu=hardware.device() == "cpu",
        dataloader_pin_memory=False,
        remove_unused_columns=False,
        report_to="none",
        seed=seed,
    )
    set_seed(seed)
    model = Tuned(features, len(labels))
    groups: list[dict[str, Any]] = [
        {"params": [weight for weight in model.encoder.parameters() if weight.requires_grad]},
        {"params": model.head.parameters(), "lr": HEAD_SPEED * settings.learning_rate},
    ]
    optimiser = torch.optim.AdamW(groups, settings.learning_rate)
    trainer = Trainer(model, arguments, batch, clips, optimizers=(optimiser, None))
    # The Trainer writes this file last, so a checkpoint that a kill cut short lacks it.
    saved = sorted(folder.glob("steps/*/trainer_state.json"), key=lambda file: file.stat().st_mtime_ns)
    with redirect_stdout(sys.stderr):
        trainer.train(resume_from_checkpoint=str(saved[-1].parent) if saved else None)
    if trainer.is_local_process_zero():
        model.encoder.save(folder / "partial")
        (folder / "partial").rename(folder / "encoder")
        shutil.rmtree(folder / "steps")
    trainer.accelerator.wait_for_everyone()
