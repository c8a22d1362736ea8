"""Simulated scenes, for what no real set labels: dead and yellowed leaves, and disease in a canopy."""

import math
from dataclasses import replace

import leaves
import numpy as np
from brushes import Colours, Rng, blurred, clouds, log_uniform, pick, ramp
from canvas import MAN_MADE, SHAPE, SIDE_PX, SOILS, Canvas, board, repainted, view
from crops import Crop, strip
from material import DEAD, HEALTHY, INFECTED, NON_PLANT, Photo, Piece
from stock import Stock

_KINDS_OF_LEAF = 10
_MOST_LEAVES = 260
_STRAW = Colours((30, 48), (0.05, 0.3), (0.5, 0.9))


def simulated(stock: Stock, rng: Rng) -> Photo:
    """One scene, of any kind."""
    chances = {_canopy: 0.36, _laid_out: 0.26, _spotted_plants: 0.15, _fading_plants: 0.16, _bare_soil: 0.07}
    return rng.choice(list(chances), p=list(chances.values()))(stock, rng)


def _canopy(stock: Stock, rng: Rng) -> Photo:
    """Leaves piled over real ground, with their shadows."""
    crop = Crop.draw(stock, log_uniform(rng, 40, 300), rng)
    canvas = Canvas(_ground(stock, rng), crop.leaf_px, rng)
    _scatter_clutter(canvas, crop, rng)
    kinds = [crop.leaf(stock, rng, rng.random() < crop.dead) for _ in range(_KINDS_OF_LEAF)]
    kinds += [crop.stem(rng) for _ in range(rng.integers(4))]
    cover = rng.choice([0.3, 0.8, 1.6, 2.8])
    spread_px = SIDE_PX + crop.leaf_px
    area_px = np.mean([each.rgba[..., 3].sum() for each in kinds]) * 0.8 + 1
    count = min(math.ceil(cover * spread_px**2 / area_px), _MOST_LEAVES)
    deepest = rng.uniform(0.3, 0.9) if cover > 1 else 0.9
    for index in range(count):
        if index == count // 2 and rng.random() < 0.3:
            canvas.defocus(log_uniform(rng, 1, 3))
        light = deepest + (1 - deepest) * (index + 1) / count
        centre = rng.uniform(0, spread_px, 2) - crop.leaf_px / 2
        canvas.lay(pick(rng, kinds), centre, rng.uniform(0, 6.28), light, rng.uniform(0.4, 1.4))
    return canvas.photographed()


def _laid_out(stock: Stock, rng: Rng) -> Photo:
    """A few large leaves on a sheet, on the ground, or in front of a field that is out of focus."""
    crop = Crop.draw(stock, log_uniform(rng, 130, 520), rng)
    is_indoors = rng.random() < 0.55
    ground = board(rng) if is_indoors else view(pick(rng, stock.soils), rng.uniform(0.8, 1.6), rng)
    canvas = Canvas(ground, crop.leaf_px, rng)
    if not is_indoors:
        canvas.defocus(log_uniform(rng, 0.6, 7))
    angle = rng.uniform(0, 6.28)
    height = rng.choice([0, 0.1, 0.3])
    for _ in range(1 + rng.poisson(500 / crop.leaf_px)):
        leaf = crop.leaf(stock, rng, rng.random() < crop.dead / 2)
        canvas.lay(leaf, rng.uniform(0.1, 0.9, 2) * SIDE_PX, angle + rng.normal(0, 0.3), 1.0, height)
    return canvas.photographed(dappled=0.1)


def _spotted_plants(stock: Stock, rng: Rng) -> Photo:
    """A real canopy with lesions added, often in colours that its own gaps also have."""
    plants = _real_plants(stock, rng)
    disease = replace(leaves.Disease.draw(rng, 100, stock.lesions), radius_px=log_uniform(rng, 1.8, 10))
    if rng.random() < 0.5:
        disease = replace(disease, real=[], elongation=1.0, colour=pick(rng, leaves.GAP_LIKE_SPOTS).draw(rng))
    leaves.infect(plants, disease, log_uniform(rng, 0.02, 0.3), rng)
    return Canvas(plants, 150, rng).photographed(dappled=0.2)


def _fading_plants(stock: Stock, rng: Rng) -> Photo:
    """A real canopy, part or all of which has turned yellow or dried."""
    plants = _real_plants(stock, rng)
    rgb, labels, green = plants.rgba[..., :3], plants.labels, plants.labels == HEALTHY
    if not green.any():
        return Canvas(plants, 150, rng).photographed()
    # Each pixel changes as far as it is green, so soil stays as it is and a leaf keeps no green fringe.
    logs = np.log(rgb + 0.03)
    greenness = logs[..., 1] - 0.7 * logs[..., 0] - 0.3 * logs[..., 2]
    leafy = np.clip(greenness / max(float(greenness[green].mean()), 0.05), 0, 1.4)
    is_dry = rng.random() < 0.6
    colour = leaves.dead_colour(rng) if is_dry else leaves.YELLOW.draw(rng)
    shift = np.log(colour + 0.03) - logs[green].mean(axis=0)
    shift -= shift.mean() * rng.uniform(0, 0.6)
    by_leaf = blurred(logs[..., 1] - logs[..., 1][green].mean(), 2) * rng.normal(0, 1.5)
    field = clouds(rng, SHAPE, log_uniform(rng, 25, 250), 2) + by_leaf + rng.uniform(-0.8, 2)
    amount = ramp(field, 0, rng.uniform(0.1, 0.7))
    rgb[:] = np.maximum(np.exp(logs + shift * (amount * leafy)[..., None]) - 0.03, 0)
    turned = DEAD if is_dry else INFECTED
    labels[(amount > 0.3) & (labels & HEALTHY > 0)] |= INFECTED | turned
    labels[(amount > 0.85) & green] = turned
    return Canvas(plants, 150, rng).photographed(dappled=0.2)


def _bare_soil(stock: Stock, rng: Rng) -> Photo:
    """Wide soil in the very colours of dead leaves, with only its own plants."""
    share = rng.uniform(0, 2)
    colour = (SOILS[0].draw(rng) + leaves.dead_colour(rng) * share) / (1 + share)
    ground = view(pick(rng, stock.ground), log_uniform(rng, 0.6, 1.6), rng)
    return Canvas(repainted(ground, colour, rng), 150, rng).photographed()


def _real_plants(stock: Stock, rng: Rng) -> Piece:
    """Part of a real photo. Its green leaves are opaque, so that painters take their light from them."""
    photos = [pick(rng, stock.ground if rng.random() < 0.45 else stock.fields) for _ in range(3)]
    leafiest = max(photos, key=lambda photo: np.mean(photo.labels[::8, ::8] == HEALTHY))
    piece = view(leafiest, log_uniform(rng, 0.7, 1.6), rng)
    piece.rgba[..., 3] = piece.labels == HEALTHY
    return piece


def _ground(stock: Stock, rng: Rng) -> Piece:
    """Real soil with its own plants, often in another soil's colour."""
    if rng.random() < 0.25:
        return view(pick(rng, stock.soils), rng.uniform(0.65, 1.4), rng)
    ground = view(pick(rng, stock.ground), log_uniform(rng, 0.5, 1.8), rng)
    return repainted(ground, pick(rng, SOILS).draw(rng), rng) if rng.random() < 0.5 else ground


def _scatter_clutter(canvas: Canvas, crop: Crop, rng: Rng) -> None:
    """Old straw, and the odd stake, label or drip line."""
    clutter = []
    if rng.random() < 0.25:
        label = NON_PLANT | DEAD if crop.dead else NON_PLANT
        straw = strip(crop.leaf_px * rng.uniform(0.3, 1.5), crop.leaf_px * 0.04, _STRAW.draw(rng), label, rng)
        clutter += [straw] * rng.integers(3, 50)
    if rng.random() < 0.2:
        colour = pick(rng, MAN_MADE).draw(rng)
        clutter.append(strip(rng.uniform(40, 500), log_uniform(rng, 8, 120), colour, NON_PLANT, rng))
    for piece in clutter:
        canvas.lay(piece, rng.uniform(0, SIDE_PX, 2), rng.uniform(0, 6.28), 1.0, 0.15)
