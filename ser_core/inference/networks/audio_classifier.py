"""Any transformers audio classifier."""

import torch
import transformers
from scipy.signal import resample_poly
from torch import Tensor

from ser_core.errors import CheckpointError
from ser_core.inference.networks.base import Network, from_hub, pretrained
from ser_core.output import some
from ser_core.types import SAMPLE_RATE

ONLY_FOR_TRAINING = "masked_spec_embed"


class AudioClassifier(Network):
    """Waveform -> a logit for each of the checkpoint's labels, through its own feature extractor."""

    def __init__(self, checkpoint: str, revision: str | None) -> None:
        super().__init__()
        kind = transformers.AutoModelForAudioClassification
        self.model, loaded = pretrained(kind, checkpoint, revision, output_loading_info=True)
        if missing := sorted(name for name in loaded["missing_keys"] if ONLY_FOR_TRAINING not in name):
            raise CheckpointError(
                f"{checkpoint} lacks the weights {some(missing, 2)}, so its answers would be random. "
                "It needs its author's own code, which is never run here."
            )
        self.extractor = from_hub(transformers.AutoFeatureExtractor, checkpoint, revision)

    def forward(self, waveform: Tensor) -> Tensor:
        rate = self.extractor.sampling_rate
        samples = resample_poly(waveform[0].cpu().numpy(), rate, SAMPLE_RATE)
        inputs = self.extractor(samples, sampling_rate=rate, return_tensors="pt").to(waveform.device)
        logits: Tensor = self.model(**inputs).logits[0].to(torch.float32)
        return logits
