"""Choosing the scale at which an object model works, and the sizes that follow from its objects'."""

import math
import re
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np

from geoleaf.core.card import Framing, ModelCard
from geoleaf.core.errors import GeoleafError
from geoleaf.core.objects import ObjectSample
from geoleaf.core.units import format_length
from geoleaf.models.detector_options import STRIDES_PX
from geoleaf.training.objects.settings import ObjectSettings

_TYPICAL_OBJECT_PX = 80
_SMALL_OBJECT_PX = 16
_CHIP_SPAN_PX = (128, 640)
_CONTEXT_PX = 32
_MOST_ENLARGEMENT = 2.02
_CUTTING = re.compile(r"(^|[_-])(tile|chip|patch|crop)[_-]?\d|_x\d+_y\d+", re.IGNORECASE)


def with_scale(card: ModelCard, samples: Sequence[ObjectSample], settings: ObjectSettings) -> ModelCard:
    """Give the card the GSD range and the framing at which these training pictures will be seen."""
    known = [sample.gsd_m for sample in samples if sample.gsd_m]
    is_whole = settings.pictures == "whole" if settings.pictures else not _look_like_cuttings(samples)
    span = settings.gsd_range_m
    photo_px = None
    if span is None and known:
        zoom = settings.zoom or _zoom_for_objects([each for each in samples if each.gsd_m], None)
        coarsest = max(known) * (1.5 if settings.geometry.rescale else 1)
        span = (min(known) / zoom, coarsest / zoom)
    card = card.model_copy(update={"gsd_range_m": span, "framing": None})
    side_px = float(np.median([max(sample.size_px) for sample in samples]))
    if known:
        zoom = float(np.median([card.zoom_for(gsd_m) for gsd_m in known]))
    elif span:
        zoom = settings.zoom or 1.0
    else:
        zoom = settings.zoom or _zoom_for_objects(samples, side_px if is_whole else None)
    if is_whole and span is None:
        photo_px = min(max(round(side_px * zoom), 16), 30_000)
    refuse_coarse_pictures(card, samples)
    framing = Framing(photo_px=photo_px, zoom=min(max(zoom, 0.001), 2))
    return card.model_copy(update={"framing": framing})


def refuse_coarse_pictures(card: ModelCard, samples: Sequence[ObjectSample]) -> None:
    coarsest = max(sample.gsd_m or 0 for sample in samples)
    if card.gsd_range_m and card.zoom_for(coarsest) > _MOST_ENLARGEMENT:
        raise GeoleafError(
            f"Pixels of {format_length(coarsest)} are too coarse for a model of up to "
            f"{format_length(card.gsd_range_m[1])}. Use another model, or set gsd_range_m."
        )


def with_sizes(settings: ObjectSettings, card: ModelCard, samples: Sequence[ObjectSample]) -> ObjectSettings:
    """Size the chips and the halo for the largest objects, and the pyramid for the smallest."""
    zooms = [card.zoom_for(sample.gsd_m, sample.size_px) for sample in samples]
    sides = _object_sides(samples, zooms)
    small, large = np.percentile(np.sqrt(sides.prod(axis=1)), 10), np.percentile(sides.max(axis=1), 99)
    picture_px = max(max(sample.size_px) * zoom for sample, zoom in zip(samples, zooms, strict=True))
    chip_px = settings.chip_px or max(min(np.clip(1.25 * large, *_CHIP_SPAN_PX), picture_px), 64)
    halo_px = min(_whole_strides(0.6 * large + _CONTEXT_PX), 1024)
    options = {"finest_stride_px": 4 if small < 24 else 8} | settings.network.options
    return settings.changed(
        {
            "chip_px": _whole_strides(chip_px),
            "halo_px": halo_px if settings.halo_px is None else settings.halo_px,
            "network": {"options": options},
        }
    )


def _look_like_cuttings(samples: Sequence[ObjectSample]) -> bool:
    return 2 * sum(bool(_CUTTING.search(PurePosixPath(each.name).stem)) for each in samples) > len(samples)


def _zoom_for_objects(samples: Sequence[ObjectSample], photo_px: float | None) -> float:
    """Choose a reduction that keeps small objects clear. Large objects cost time and gain nothing."""
    zooms = [photo_px / max(sample.size_px) if photo_px else 1.0 for sample in samples]
    sides = _object_sides(samples, zooms)
    if not len(sides):
        return 1.0
    small, typical = np.percentile(np.sqrt(sides.prod(axis=1)), [10, 50])
    fitting = _CHIP_SPAN_PX[1] / 1.25 / np.percentile(sides.max(axis=1), 90)
    return float(min(1.0, max(_TYPICAL_OBJECT_PX / typical, _SMALL_OBJECT_PX / small), fitting))


def _object_sides(samples: Sequence[ObjectSample], zooms: Sequence[float]) -> np.ndarray:
    boxes = np.concatenate([each.objects.boxes * zoom for each, zoom in zip(samples, zooms, strict=True)])
    return boxes[:, 2:] - boxes[:, :2]


def _whole_strides(length_px: float) -> int:
    return math.ceil(length_px / STRIDES_PX[-1]) * STRIDES_PX[-1]
