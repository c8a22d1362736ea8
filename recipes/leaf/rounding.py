"""Rounding the layers of `leaf`, so that a CPU can run them in whole numbers.

The rounded weights are written back into the network, so a GPU runs the same ones.
"""

import itertools
from typing import NamedTuple

import codes
import torch
from calibration import Seen, watch
from codes import Code
from sources import Picture
from torch import Tensor, nn

from geoleaf.models.torch_backend.leaf import LeafNetwork
from geoleaf.models.torch_backend.rounding import Rounding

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
    units: Tensor
    """What one of each channel's sum stands for."""
    taken: Code
    given: Code

    @property
    def gains(self) -> Tensor:
        return self.units / self.given.steps


class Block(NamedTuple):
    """Layers of the encoder that follow one another.

    A block with a `shortcut` adds what it takes to what they give. The shortcut only changes its code.
    """

    source: nn.Module
    layers: list[Layer]
    shortcut: Layer | None

    @property
    def given(self) -> Code:
        return self.layers[-1].given


class Level(NamedTuple):
    """A level of the decoder, whose `layers` take the sum of the coarser features and the skipped ones."""

    coarser: Code
    skip: Layer
    layers: list[Layer]


class Rounded(NamedTuple):
    """The network in whole numbers. The head's gains give class scores."""

    encoder: list[list[Block]]
    context: Layer
    decoder: list[Level]
    head: Layer


def round_network(network: LeafNetwork, pictures: list[Picture]) -> Rounded:
    """Round the network in place, by what it computes on these pictures."""
    _centre(network.head)
    stages = [[network.encoder[0]], *map(list, network.encoder[1:])]
    parts = [network.encoder, network.context, network.decoder]
    watched = [each for part in parts for pair in _pairs(part) for each in pair]
    seen = watch(network.eval(), [*watched, *itertools.chain(*stages), network.head], pictures)
    encoder = []
    code = codes.of_pixels()
    for sources in stages:
        encoder.append([])
        for source in sources:
            encoder[-1].append(_block(source, code, seen))
            code = encoder[-1][-1].given
    decoder = _decoder(network, [stage[-1].given for stage in encoder[:-1]], seen)
    context = _layer(*_pairs(network.context), code, decoder[0].coarser, seen)
    scores = Code(torch.ones(network.head.out_channels))
    head = _layer(_Pair(network.head, None), decoder[-1].layers[-1].given, scores, seen)
    return Rounded(encoder, context, decoder, head)


def roundings(network: nn.Module, rounded: Rounded) -> list[Rounding]:
    """List where torch must round to compute the same. `network` is the one that holds the `LeafNetwork`."""
    names = {module: name for name, module in network.named_modules()}
    blocks = [block for stage in rounded.encoder for block in stage]
    layers = [*(layer for block in blocks for layer in block.layers), rounded.context]
    layers += [layer for level in rounded.decoder for layer in (level.skip, *level.layers)]
    after_sums = [level.layers[0] for level in rounded.decoder]
    places = [
        *((names[each.source], "output", each.given, None) for each in blocks if each.shortcut),
        *((names[each.source.convolution], "input", each.taken, None) for each in after_sums),
        *((names[each.source.norm], "output", each.given, each.units.tolist()) for each in layers),
    ]
    return [
        Rounding(layer=layer, side=side, steps=code.steps.tolist(), zero=code.zero, units=units)
        for layer, side, code, units in places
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


def _block(source: nn.Module, taken: Code, seen: _Samples) -> Block:
    """Round a block of the encoder. If it adds, its last code holds both terms and their sum.

    A stage's blocks cannot share that code, because some channels grow fiftyfold from one to the last.
    """
    pairs = _pairs(source)
    adds = getattr(source, "has_skip", False)
    held = [[seen[each.norm].given] for each in pairs]
    held[-1] += [seen[source].taken, seen[source].given] if adds else []
    layers = _chain(pairs, taken, [codes.holding(*each) for each in held], seen)
    ones = torch.ones_like(taken.steps)
    shortcut = Layer(pairs[-1], ones.view(-1, 1, 1, 1), 0 * ones, taken.steps, taken, layers[-1].given)
    return Block(source, layers, shortcut if adds else None)


def _decoder(network: LeafNetwork, skipped: list[Code], seen: _Samples) -> list[Level]:
    """Round the levels from the finest, since each sets the code in which the coarser one must end."""
    levels: list[Level] = []
    stages = [_pairs(each) for each in (network.context, *network.decoder)]
    for taken in skipped:
        skip, *others = stages.pop()
        ranges = seen[stages[-1][-1].norm].given, seen[skip.norm].given, seen[others[0].convolution].taken
        coarser, side, total = codes.for_sum(*ranges)
        given = [codes.unsigned(seen[each.norm].given) for each in others]
        given[-1] = levels[0].coarser if levels else given[-1]
        levels.insert(0, Level(coarser, _layer(skip, taken, side, seen), _chain(others, total, given, seen)))
    return levels


def _chain(pairs: list[_Pair], taken: Code, given: list[Code], seen: _Samples) -> list[Layer]:
    """Round layers that follow one another, to these codes."""
    return [_layer(*each, seen) for each in zip(pairs, [taken, *given[:-1]], given, strict=True)]


@torch.no_grad()
def _layer(pair: _Pair, taken: Code, given: Code, seen: _Samples) -> Layer:
    """Round one convolution with its normalisation, and write the result back into both.

    The layer then takes its values without their offsets.
    """
    convolution, norm = pair
    scale = norm.weight / (norm.running_var + norm.eps).sqrt() if norm else torch.ones_like(convolution.bias)
    shift = norm.bias if norm else convolution.bias
    bias = shift - (norm.running_mean * scale if norm else 0)
    shape = convolution.weight.shape
    steps, offsets = (
        each.expand_as(taken.steps).repeat_interleave(shape[2:].numel()).view(convolution.groups, -1)
        for each in (taken.steps, torch.as_tensor(taken.offsets))
    )
    covariances = seen[convolution].covariances / steps[:, None] / steps[:, :, None]
    weights = convolution.weight.flatten(1) * scale[:, None]
    units = (weights * steps).abs().amax(1) / _LARGEST_WEIGHT
    by_group = (weights * steps / units[:, None]).chunk(convolution.groups)
    kernel = torch.cat([_whole_numbers(*each) for each in zip(by_group, covariances, strict=True)])
    new_weights = kernel * units[:, None] / steps
    lost_on_average = ((weights - new_weights) * seen[convolution].means.float()).sum(1)
    whole_bias = ((bias + lost_on_average + (new_weights * offsets).sum(1)) / units).round()
    convolution.weight.copy_((new_weights / scale[:, None]).view(shape))
    shift += whole_bias * units - bias
    return Layer(pair, kernel.view(shape), whole_bias, units, taken, given)


def _whole_numbers(weights: Tensor, covariance: Tensor) -> Tensor:
    """Round column by column, and let the later columns make up each error (GPTQ, Frantar et al. 2023)."""
    order = covariance.diagonal().argsort(descending=True)
    damping = _DAMPING * covariance.diagonal().mean().clamp(min=1) * torch.eye(len(order))
    inverse = (covariance[order][:, order] + damping).inverse()
    left = weights[:, order]
    for column, spread in enumerate(torch.linalg.cholesky(inverse, upper=True).float()):
        error = left[:, column] - left[:, column].round().clamp(-_LARGEST_WEIGHT, _LARGEST_WEIGHT)
        left -= error[:, None] * spread / spread[column]
    return left.round()[:, order.argsort()]
