"""Training the small network that is shipped, on the teacher's labels and on simulated scenes."""

import functools
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from batches import Batches, relit
from brushes import Rng
from fitting import fit, normalised
from torch import Tensor, nn

_SMALL_CHIPS = (8, 256)
_LARGE_CHIPS = (3, 448)
"""Both are the number of chips in a batch, and their side in pixels."""
_SETTLING_BATCHES = 60


def train_student(network: nn.Module, batches: Batches, steps: int, last_steps: int, work: Path) -> None:
    """Train in place, with checkpoints in the folder `work`."""

    def lessons(count: int, side_px: int, rng: Rng) -> Iterator[tuple[Tensor, Tensor]]:
        for chips, labels in batches.drawn(count, side_px, rng):
            y, x = rng.integers(2, size=2)  # every fourth pixel teaches as much, for a quarter of the work
            yield network(normalised(relit(chips)))[..., y::2, x::2], labels[..., y::2, x::2]

    encoder = list(network.encoder.parameters())
    decoder = [each for name, each in network.named_parameters() if not name.startswith("encoder")]
    network.train()
    groups = [{"params": encoder, "lr": 7e-4}, {"params": decoder, "lr": 3e-3}]
    fit(network, groups, functools.partial(lessons, *_SMALL_CHIPS), steps, work / "leaf.pt")
    # The last steps are like scoring: batch normalisation is held, and many pixels are far from any edge.
    _settle(network, batches)
    network.eval()
    groups = [{"params": encoder, "lr": 1e-4}, {"params": decoder, "lr": 4e-4}]
    fit(network, groups, functools.partial(lessons, *_LARGE_CHIPS), last_steps, work / "last.pt")


def _settle(network: nn.Module, batches: Batches) -> None:
    """Measure the statistics of batch normalisation on many batches, since each one is small."""
    drawn = itertools.islice(batches.drawn(*_SMALL_CHIPS, np.random.default_rng(0)), _SETTLING_BATCHES)
    torch.optim.swa_utils.update_bn((normalised(relit(chips)) for chips, _ in drawn), network)
