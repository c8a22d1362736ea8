"""Rounding the fine layers of `leaf`, so that a CPU can run them in whole numbers.

The rounded weights are written back into the network, so a GPU runs the same ones. The encoder's coarse
layers stay as they are, because rounding them moves the severity of some photos by several points.
"""

from typing import NamedTuple

import codes
import torch
from calibration import Seen, watch
from codes import Code
from sources import Picture
from torch import Tensor, nn

from geoleaf.models.torch_backend.leaf import LeafNetwork
from geoleaf.models.torch_backend.rounding import Rounding

FINE_STAGES = 3
_LARGEST_WEIGHT = 63
"""Without VNNI, a CPU adds pairs of products in 16 bits, which larger weights would overflow."""
_DAMPING = 0.01
_Samples = dict[nn.Module, Seen]


class _Pair(NamedTuple):
    convolution: nn.Conv2d
    norm: nn.BatchNorm2d | None


class Layer(NamedTuple):
    """A convolution in whole numbers. Its sums times `gains` are the bytes that it gives, less their zero."""

    source: _Pair
    kernel: Tensor
    bias: Tensor
    gains: Tensor
    taken: Code
    given: Code


class Level(NamedTuple):
    """A level of the decoder, whose `layers` take the sum of the coarser features and the skipped ones."""

    coarser: Code
    skip: Layer
    layers: list[Layer]


class Rounded(NamedTuple):
    """The layers that run in whole numbers. The head's gains give class scores."""

    encoder: list[list[Layer]]
    decoder: list[Level]
    head: Layer


def round_network(network: LeafNetwork, pictures: list[Picture]) -> Rounded:
    """Round the network in place, by what it computes on these pictures."""
    _centre(network.head)
    parts = [network.encoder[:FINE_STAGES], network.context, network.decoder]
    watched = [each for part in parts for pair in _pairs(part) for each in pair]
    seen = watch(network.eval(), [*watched, network.head], pictures)
    encoder = []
    skipped = [codes.of_pixels()]
    for stage in network.encoder[:FINE_STAGES]:
        encoder.append(_chain(_pairs(stage), skipped[-1], seen))
        skipped.append(encoder[-1][-1].given)
    skipped.append(codes.signed(seen[network.decoder[0].skip[0]].taken))
    decoder = _decoder(network, skipped, seen)
    scores = Code(torch.ones(network.head.out_channels))
    head = _layer(_Pair(network.head, None), decoder[-1].layers[-1].given, scores, seen)
    return Rounded(encoder, decoder, head)


def roundings(network: nn.Module, rounded: Rounded) -> list[Rounding]:
    """List where torch must round to compute the same. `network` is the one that holds the `LeafNetwork`."""
    names = {module: name for name, module in network.named_modules()}
    first = rounded.decoder[0]
    layers = [layer for stage in rounded.encoder for layer in stage]
    layers += [layer for level in rounded.decoder for layer in (level.skip, *level.layers)]
    from_floats = [first.skip, *(level.layers[0] for level in rounded.decoder)]
    places = [
        ("body.decoder.0", "input", first.coarser),
        *((names[each.source.convolution], "input", each.taken) for each in from_floats),
        *((names[each.source.norm], "output", each.given) for each in layers),
    ]
    return [
        Rounding(layer=layer, side=side, steps=code.steps.tolist(), zero=code.zero)
        for layer, side, code in places
    ]


def _centre(head: nn.Conv2d) -> None:
    """Take from the class scores what they all share. The weights shrink, and no probability changes."""
    for each in head.parameters():
        by_class = each.data.unflatten(0, (-1, 4))
        each.data = (by_class - by_class.mean(0)).flatten(0, 1)


def _pairs(part: nn.Module) -> list[_Pair]:
    convolutions = [each for each in part.modules() if isinstance(each, nn.Conv2d)]
    norms = [each for each in part.modules() if isinstance(each, nn.BatchNorm2d)]
    return [_Pair(*each) for each in zip(convolutions, norms, strict=True)]


def _decoder(network: LeafNetwork, skipped: list[Code], seen: _Samples) -> list[Level]:
    """Round the levels from the finest, since each sets the code in which the coarser one must end."""
    levels: list[Level] = []
    stages = [_pairs(each) for each in (network.context, *network.decoder)]
    for taken in skipped[1:]:
        skip, *others = stages.pop()
        ranges = seen[stages[-1][-1].norm].given, seen[skip.norm].given, seen[others[0].convolution].taken
        coarser, side, total = codes.for_sum(*ranges)
        end = levels[0].coarser if levels else None
        levels.insert(0, Level(coarser, _layer(skip, taken, side, seen), _chain(others, total, seen, end)))
    return levels


def _chain(pairs: list[_Pair], taken: Code, seen: _Samples, end: Code | None = None) -> list[Layer]:
    """Round layers that follow one another, each with a ReLU. `end` is the last one's code, if it is set."""
    given = [codes.unsigned(seen[each.norm].given) for each in pairs]
    given[-1] = end or given[-1]
    return [_layer(*each, seen) for each in zip(pairs, [taken, *given[:-1]], given, strict=True)]


@torch.no_grad()
def _layer(pair: _Pair, taken: Code, given: Code, seen: _Samples) -> Layer:
    """Round one convolution with its normalisation, and write the result back into both."""
    convolution, norm = pair
    scale = norm.weight / (norm.running_var + norm.eps).sqrt() if norm else torch.ones_like(convolution.bias)
    shift = norm.bias if norm else convolution.bias
    bias = shift - (norm.running_mean * scale if norm else 0)
    shape = convolution.weight.shape
    steps = taken.steps.repeat_interleave(shape[2:].numel())
    offsets = (taken.offsets + torch.zeros_like(taken.steps)).repeat_interleave(shape[2:].numel())
    patches = torch.cat(seen[convolution].patches).float()
    weights = convolution.weight.flatten(1) * scale[:, None]
    units = (weights * steps).abs().amax(1) / _LARGEST_WEIGHT
    kernel = _whole_numbers(weights * steps / units[:, None], (patches / steps).T.cov())
    new_weights = kernel * units[:, None] / steps
    lost_on_average = (weights - new_weights) @ patches.mean(0)
    whole_bias = ((bias + lost_on_average + new_weights @ offsets) / units).round()
    convolution.weight.copy_((new_weights / scale[:, None]).view(shape))
    shift += whole_bias * units - new_weights @ offsets - bias
    return Layer(pair, kernel.view(shape), whole_bias, units / given.steps, taken, given)


def _whole_numbers(weights: Tensor, covariance: Tensor) -> Tensor:
    """Round column by column, and let the later columns make up each error (GPTQ, Frantar et al. 2023)."""
    order = covariance.diagonal().argsort(descending=True)
    damping = _DAMPING * covariance.diagonal().mean() * torch.eye(len(order))
    inverse = (covariance[order][:, order] + damping).double().inverse()
    left = weights[:, order]
    for column, spread in enumerate(torch.linalg.cholesky(inverse, upper=True).float()):
        error = left[:, column] - left[:, column].round().clamp(-_LARGEST_WEIGHT, _LARGEST_WEIGHT)
        left -= error[:, None] * spread / spread[column]
    return left.round()[:, order.argsort()]
