"""Training the small network that is shipped, on the teacher's labels and on simulated scenes."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import torch
from batches import SHARES, Batch, Batches
from fitting import adamw, fit
from material import GIST_WIDTH, Photo
from muon import Muon
from stock import Stock
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.utils.data import DataLoader

from geoleaf.models.torch_backend.leaf import DECODER_WIDTHS, LeafNetwork
from geoleaf.training.losses import cross_entropy, dice, possible_classes

_KERNEL_RATES = ((0.002, 0.008), (0.0016, 0.005))
"""For the encoder and the decoder, in each round. The ImageNet encoder moves slowly."""
_EARLY_CHIPS = (SHARES, 10, 256)
_LATE_CHIPS = (SHARES | {"coffee_masks": 18}, 6, 320)
"""Both are the sets' shares, the number of chips in a batch, and their side in pixels."""
_EARLY_SHARE = 0.7
_LATE_RIM_WEIGHT = 0.35
"""Exact lesions are small beside the others, so the late steps give them a Dice loss of their own."""
_CLASS_WEIGHTS = torch.tensor([1.0, 1.0, 1.25, 1.25])
_GIST_WEIGHT = 0.4
_VERDICT_WEIGHT = 0.06
_VERDICT_SHARE = 0.003
"""A picture's label is asked of this share of a chip's pixels: those that look the most diseased."""
_SHARPNESS = 3
"""Scores are multiplied by this, so that a sum of chances is close to a count of pixels."""
_RULED_OUT = 20.0
"""Taken from the score of a class that a label does not allow."""


class Student(nn.Module):
    """The network, with a head for training alone that guesses the gist of the teacher's features."""

    def __init__(self, network: LeafNetwork) -> None:
        super().__init__()
        self.network = network
        self.gist = nn.Conv2d(DECODER_WIDTHS[0], GIST_WIDTH, 1)
        for layer in network.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.momentum = 0.03  # a batch is too small a sample for the usual 0.1

    def forward(self, batch: Batch, rim_weight: float) -> Tensor:
        """Return the loss."""
        coarse = []
        with self.network.decoder[0].mix.register_forward_hook(lambda _, __, found: coarse.append(found)):
            scores = self.network(batch.rgb)
        y, x = torch.randint(2, (2,)).tolist()  # every fourth pixel teaches as much, for less work
        scores = scores[..., y::2, x::2].contiguous()
        possible = possible_classes(batch.labels[..., y::2, x::2], len(_CLASS_WEIGHTS))
        # Dead leaves are too rare in a batch for a Dice loss of their own.
        merged = torch.cat([scores[:, :2], scores[:, 2:].logsumexp(1, keepdim=True)], 1)
        allowed = torch.cat([possible[:, :2], possible[:, 2:].any(1, keepdim=True)], 1)
        likeness = (nn.functional.normalize(self.gist(coarse[0])) * batch.gist).sum(1).mean()
        return (
            cross_entropy(scores, possible, _CLASS_WEIGHTS)
            + dice(merged, allowed)
            + _severity_loss(scores[..., ::2, ::2], possible[..., ::2, ::2])
            + rim_weight * dice(merged[batch.is_exact], allowed[batch.is_exact])
            + _VERDICT_WEIGHT * _verdict_loss(merged, allowed, batch.verdict)
            + _GIST_WEIGHT * (1 - likeness)
        )


def _severity_loss(scores: Tensor, possible: Tensor) -> Tensor:
    """Ask for each chip's severity. The losses on pixels alone would draw uncertain spots too large."""
    corrected = scores.detach() - _RULED_OUT * ~possible
    ours, theirs = ((_severity(each) + 0.04).sqrt() for each in (scores, corrected))
    return (ours - theirs).abs().mean()


def _severity(scores: Tensor) -> Tensor:
    shares = (scores * _SHARPNESS).softmax(1).mean((2, 3))
    return shares[:, 2:].sum(1) / (shares[:, 1:].sum(1) + 0.05)  # steady where there is hardly a plant


def _verdict_loss(scores: Tensor, allowed: Tensor, verdict: Tensor) -> Tensor:
    """Ask for some disease in a diseased picture and none in a healthy one, where its labels allow that."""
    odds = scores[:, 2] - scores[:, :2].logsumexp(1)
    is_healthy = verdict.view(-1, 1, 1) < 0
    asked = torch.where(is_healthy, allowed.any(1) & ~allowed[:, 2], allowed[:, 2] & ~allowed[:, 0])
    count = round(_VERDICT_SHARE * odds[0].numel())
    worst = odds.masked_fill(~asked, -1e4).flatten(1).topk(count).values
    surprise = nn.functional.softplus(1 - verdict[:, None] * worst) * (worst > -1e4)
    # The logarithm keeps a picture whose symptoms cannot be seen from outweighing the rest.
    return surprise.mean(1).log1p()[verdict != 0].sum() / 2


def train_student(network: LeafNetwork, photos: list[Photo], steps: int, folder: Path) -> None:
    """Train in place, for this many steps in each round. Another process makes the batches."""
    student = Student(network)
    stock = Stock.of_all(photos)
    first_late = round(steps * _EARLY_SHARE)

    def losses(number: int, left: range) -> Iterator[Tensor]:
        early = range(left.start, first_late)
        late = range(max(left.start, first_late), left.stop)
        for stage, chips in ((early, _EARLY_CHIPS), (late, _LATE_CHIPS)):
            student.train(stage is early)  # the late steps hold batch normalisation, as scoring does
            batches = Batches(photos, stock, *chips, seed=number * steps + stage.start)
            loader = DataLoader(batches, None, num_workers=1, multiprocessing_context="fork")
            for step, batch in zip(stage, loader, strict=False):
                _set_padding(network, "reflect" if step % 2 else "zeros")
                yield student(batch, 0 if stage is early else _LATE_RIM_WEIGHT)

    for number, rates in enumerate(_KERNEL_RATES):
        checkpoint = folder / f"leaf-{number + 1}.pt"
        fit(student, _optimisers(student, *rates), partial(losses, number), steps, checkpoint)
    _set_padding(network, "zeros")


def _set_padding(network: LeafNetwork, mode: str) -> None:
    """Choose what the coarse layers see past a chip's edge. Varying it keeps them from leaning on edges."""
    for stage in (*network.encoder[-2:], network.decoder[0]):
        for layer in stage.modules():
            if isinstance(layer, nn.Conv2d) and layer.kernel_size > (1, 1):
                layer.padding_mode = mode
                layer._reversed_padding_repeated_twice = list(layer.padding * 2)


def _optimisers(student: Student, encoder_rate: float, decoder_rate: float) -> list[Optimizer]:
    """Muon for the kernels that mix channels, and AdamW for the rest."""
    groups: dict[tuple[bool, bool], list[Tensor]] = {}
    for name, each in student.named_parameters():
        mixes = each.ndim == 4 and each.shape[1] > 3 and not name.startswith(("gist", "network.head"))
        groups.setdefault((mixes, "encoder" in name), []).append(each)
    rates = {True: encoder_rate, False: decoder_rate}
    return [
        Muon([{"params": groups[True, is_encoder], "lr": rate} for is_encoder, rate in rates.items()]),
        adamw([{"params": groups[False, True], "lr": 7e-4}, {"params": groups[False, False], "lr": 2e-3}]),
    ]
