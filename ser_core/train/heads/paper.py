"""The paper's feed-forward network. Several copies train as one batch, each on rows of its own."""

from collections.abc import Iterator, Sequence
from itertools import batched, pairwise

import numpy as np
import torch
from torch import Tensor, nn

from ser_core.inference import hardware
from ser_core.pipeline.classifier import Classifier, Weights
from ser_core.train.feature_table import FeatureTable
from ser_core.train.recipe import HeadSettings, Recipe
from ser_core.types import Features, Indices, Mask

BATCH_WEIGHTS = 4_000_000  # of the first layers that train together


class Networks(nn.Module):
    """Independent networks, one along the first axis for each split. Adam treats every weight on its own."""

    def __init__(self, count: int, inputs: int, classes: int, head: HeadSettings) -> None:
        super().__init__()
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        # Dropout masks are windows on one long draw. Drawing each afresh would take a third of the time.
        self.masks: Tensor = nn.Buffer(
            nn.functional.dropout(torch.ones(4 * count * head.batch * max(head.layers)), head.dropout)
        )
        for rows, columns in pairwise([inputs, *head.layers, classes]):  # as nn.Linear starts
            self.weights.append(torch.empty(count, rows, columns).uniform_(-(rows**-0.5), rows**-0.5))
            self.biases.append(torch.empty(count, 1, columns).uniform_(-(rows**-0.5), rows**-0.5))

    def forward(self, rows: Tensor) -> Tensor:
        for index, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            rows = (rows.relu() if index else rows) @ weight.to(rows.dtype) + bias.to(rows.dtype)
            if self.training and index < len(self.weights) - 2:  # every hidden layer but the last
                start = int(torch.randint(len(self.masks) - rows.numel(), ()))
                rows = rows * self.masks[start : start + rows.numel()].view_as(rows)
        return rows.float()


def fit_validated(table: FeatureTable, folds: Sequence[Mask], recipe: Recipe) -> Iterator[Classifier]:
    """As in the paper. With more than two folds, the next one's speakers choose the epoch and are not trained on."""
    splits = []
    for training, following in zip(folds, [*folds[1:], folds[0]], strict=True):
        validation = training & ~following if len(folds) > 2 else np.zeros_like(training)
        splits.append((np.flatnonzero(training & ~validation), np.flatnonzero(validation)))
    together = max(1, BATCH_WEIGHTS // (table.features.shape[1] * recipe.head.layers[0]))
    for batch in batched(splits, together):
        for weights in fit_together(table.features, table.labels(recipe.labels), batch, recipe):
            yield Classifier({}, weights)


def fit_together(
    features: Features, labels: Indices, splits: Sequence[tuple[Indices, Indices]], recipe: Recipe
) -> list[Weights]:
    """A head for each (training rows, validation rows), from its most accurate epoch, or else from its last.

    A split with fewer rows than the largest repeats some, to keep in step.
    """
    head, device, own = recipe.head, hardware.device(), torch.arange(len(splits))[:, None]
    torch.manual_seed(recipe.seed)
    rng = np.random.default_rng(recipe.seed)
    means = np.stack([features[training].mean(axis=0) for training, _ in splits])[:, None]
    deviations = np.stack([features[training].std(axis=0) for training, _ in splits])[:, None].clip(min=1e-6)
    kind = torch.bfloat16 if hardware.trains_in_bfloat16() else torch.float32
    inputs = torch.from_numpy((features - means) / deviations).to(device, kind)
    truth = torch.from_numpy(labels).to(device)
    targets = nn.functional.one_hot(truth, len(recipe.labels)).float()

    def rows_of(indices: Tensor) -> Tensor:
        places = (indices + own * len(labels)).flatten().to(device)
        return inputs.flatten(0, 1).index_select(0, places).view(*indices.shape, features.shape[1])

    validation = _filled([rows for _, rows in splits])
    held_out = rows_of(validation)
    networks = Networks(len(splits), features.shape[1], len(recipe.labels), head).to(device)
    networks.masks = networks.masks.to(kind)
    optimiser = torch.optim.Adam(networks.parameters(), head.learning_rate, fused=True)
    best, kept = torch.zeros(len(splits), device=device), [part.detach().clone() for part in networks.parameters()]
    for _ in range(head.epochs):
        networks.train()
        for batch in torch.split(_filled([rng.permutation(rows) for rows, _ in splits]), head.batch, dim=1):
            loss = nn.functional.binary_cross_entropy_with_logits(networks(rows_of(batch)), targets[batch])
            optimiser.zero_grad()
            (len(splits) * loss).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
        with torch.no_grad():
            right = (networks.eval()(held_out).argmax(dim=-1) == truth[validation]).sum(dim=1)
            for split in (right >= best).nonzero().flatten().tolist():
                for copy, part in zip(kept, networks.parameters(), strict=True):
                    copy[split] = part[split]
            best = best.maximum(right)

    arrays = [part.cpu().numpy() for part in kept]
    weights, biases = arrays[: len(networks.weights)], arrays[len(networks.weights) :]
    weights[0] = weights[0] / deviations.transpose(0, 2, 1)  # the standardisation folds into the first layer
    biases[0] = biases[0] - np.einsum("sri,sio->sro", means, weights[0])
    return [
        {
            f"layer{index}.{name}": values
            for index, (weight, bias) in enumerate(zip(weights, biases, strict=True))
            for name, values in (("weight", weight[split]), ("bias", bias[split, 0]))
        }
        for split in range(len(splits))
    ]


def _filled(indices: Sequence[Indices]) -> Tensor:
    return torch.from_numpy(np.stack([np.resize(rows, max(map(len, indices))) for rows in indices]))
