"""The Muon optimiser of Jordan et al. 2024, for convolutions. Torch's own takes matrices alone."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.9
_POLYNOMIAL = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 4


class Muon(torch.optim.Optimizer):
    """Moves each kernel equally in all the directions of its momentum, by the share `lr` of its norm.

    A kernel keeps its norm, which the batch normalisation after it would undo anyway.
    """

    def __init__(self, groups: Iterable[dict[str, Any]]) -> None:
        super().__init__(groups, {})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:
        for group in self.param_groups:
            for kernel in group["params"]:
                momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
                momentum.lerp_(kernel.grad, 1 - _MOMENTUM)
                move = _evened(kernel.grad.lerp(momentum, _MOMENTUM).flatten(1)).reshape(kernel.shape)
                norm = kernel.norm()
                kernel -= move * (group["lr"] * norm / move.norm().clamp(min=1e-9))
                kernel *= norm / kernel.norm()


def _evened(matrix: Tensor) -> Tensor:
    """Bring a matrix's singular values near to 1, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _evened(matrix.T).T
    linear, cubic, quintic = _POLYNOMIAL
    matrix = matrix / matrix.norm().clamp(min=1e-12)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix
