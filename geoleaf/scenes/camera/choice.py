"""Choosing one camera's colour pictures from a drone that carries several cameras."""

from collections import defaultdict
from collections.abc import Sequence

from geoleaf.core.errors import GeoleafError
from geoleaf.scenes.camera.decoding import decode
from geoleaf.scenes.camera.picture import Picture
from geoleaf.scenes.camera.quality import judge_quality


def best_camera(pictures: Sequence[Picture]) -> str | None:
    """Return the camera that took the most pixels in true colour. None if no tags name a camera."""
    by_camera: dict[str, list[Picture]] = defaultdict(list)
    for picture in pictures:
        if picture.tags.camera:
            by_camera[picture.tags.camera].append(picture)
    if len(by_camera) < 2:
        return next(iter(by_camera), None)
    return max(by_camera, key=lambda camera: _merit(by_camera[camera]))


def _merit(pictures: list[Picture]) -> tuple[bool, int]:
    pixel_count = sum(each.tags.size[0] * each.tags.size[1] for each in pictures)
    try:
        is_true_colour = not judge_quality(decode(pictures[len(pictures) // 2].path)).is_false_colour
    except GeoleafError:
        is_true_colour = False
    return is_true_colour, pixel_count
