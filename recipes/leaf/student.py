"""Training the small network that is shipped, on the teacher's labels and on simulated scenes."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from batches import Batches, relit
from brushes import Rng
from fitting import fit, normalised
from torch import Tensor, nn

_SETTLING_BATCHES = 100


def train_student(network: nn.Module, batches: Batches, steps: int, checkpoint: Path) -> None:
    def lessons(rng: Rng) -> Iterator[tuple[Tensor, Tensor]]:
        for chips, labels in batches.drawn(rng):
            y, x = rng.integers(2, size=2)  # every fourth pixel teaches as much, for a quarter of the work
            yield network(normalised(relit(chips)))[..., y::2, x::2], labels[..., y::2, x::2]

    encoder = list(network.encoder.parameters())
    decoder = [each for name, each in network.named_parameters() if not name.startswith("encoder")]
    fit(
        network,
        [{"params": encoder, "lr": 7e-4}, {"params": decoder, "lr": 3e-3}],
        lessons,
        steps,
        checkpoint,
    )
    settle(network, batches)


def settle(network: nn.Module, batches: Batches, count: int = _SETTLING_BATCHES) -> None:
    """Measure the statistics of batch normalisation on many batches, since each one is small."""
    drawn = itertools.islice(batches.drawn(np.random.default_rng(0)), count)
    torch.optim.swa_utils.update_bn((normalised(relit(chips)) for chips, _ in drawn), network)
