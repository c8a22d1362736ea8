"""What a picture's tags say of when, where and how it was taken, whoever made the camera."""

import contextlib
import datetime
import json
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from geoleaf.scenes.camera.lens import Lens
from geoleaf.scenes.camera.lens_tags import lens_from_tags, was_turned
from geoleaf.scenes.camera.metadata import Metadata, read_metadata
from geoleaf.scenes.camera.scans import scan_gsd_m
from geoleaf.scenes.camera.vendors import SENSOR_TAGS, VENDORS, Vendor

PHONE_ERROR_M = 5.0
DRONE_ERROR_M = 2.0
"""Typical errors of a fix that states none."""
RTK_ERROR_M = 0.03
"""The least that is believed: the antenna's error leaves out shutter timing and the base station."""
_NOT_COLOUR = re.compile(r"infra|thermal|(?<![a-z])(?:ms|ir|nir|lwir|red ?edge|ndvi)(?![a-z])", re.IGNORECASE)


class Fix(NamedTuple):
    """A satellite position in WGS 84, and its horizontal error."""

    longitude: float
    latitude: float
    error_m: float
    altitude_m: float | None = None


class Attitude(NamedTuple):
    """North-east-down angles, as the vendor gives them, of the picture as it is stored."""

    yaw_deg: float
    pitch_deg: float
    roll_deg: float
    vendor: Vendor


@dataclass(frozen=True)
class CameraTags:
    """Anything that the tags leave unsaid is None."""

    size: tuple[int, int]
    """Width and height when upright."""
    stored_size: tuple[int, int]
    orientation: int
    has_camera: bool
    """Whether the tags name a camera or a lens at all."""
    camera: str | None
    """What tells this camera from the others on one drone."""
    is_colour: bool
    """False if the tags name a thermal or multispectral sensor."""
    is_from_drone: bool
    date: datetime.date | None
    clock: datetime.time | None
    lens: Lens | None
    """Of the picture as stored."""
    fix: Fix | None
    attitude: Attitude | None
    height_m: float | None
    """Above the take-off point."""
    field_book_id: str | None
    scan_gsd_m: float | None


def read_tags(path: Path) -> CameraTags:
    tags = read_metadata(path)
    vendor = next((each for each in VENDORS if tags.text(*each.pitch, *each.height)), None)
    return CameraTags(
        size=tags.size,
        stored_size=tags.stored_size,
        orientation=tags.orientation,
        has_camera=bool(vendor or tags.text("Make", "Model", "FocalLength", "FocalLengthIn35mmFilm")),
        camera=_camera(tags),
        is_colour=not any(_NOT_COLOUR.search(tags.text(name)) for name in SENSOR_TAGS),
        # Parrot, Yuneec and others also name their XMP namespace drone-MAKER.
        is_from_drone=vendor is not None or any(name.startswith("drone-") for name in tags.values),
        date=_date(tags),
        clock=_clock(tags),
        lens=lens_from_tags(tags),
        fix=_fix(tags, vendor),
        attitude=_attitude(tags, vendor) if vendor else None,
        height_m=tags.number(*vendor.height) if vendor else None,
        field_book_id=_field_book_id(tags.text("UserComment")),
        scan_gsd_m=scan_gsd_m(tags),
    )


def _camera(tags: Metadata) -> str | None:
    words = [tags.text("Make"), tags.text("Model"), tags.text(*SENSOR_TAGS)]
    return " ".join(filter(None, words)) or None


def _date(tags: Metadata) -> datetime.date | None:
    """Plain `DateTime` is when the file was last edited, so it is not used."""
    for name in ("DateTimeOriginal", "DateTimeDigitized", "exif:DateTimeOriginal", "sensefly:UTCTime"):
        if match := re.match(r"(\d{4})\D(\d\d)\D(\d\d)", tags.text(name)):
            with contextlib.suppress(ValueError):  # a clock that was never set writes zeros
                return datetime.date(*map(int, match.groups()))
    return None


def _clock(tags: Metadata) -> datetime.time | None:
    match = re.search(r"[ T]([01]\d|2[0-3]):([0-5]\d)", tags.text("DateTimeOriginal"))
    return datetime.time(int(match[1]), int(match[2])) if match else None


def _fix(tags: Metadata, vendor: Vendor | None) -> Fix | None:
    longitude, latitude = _degrees(tags, "GPSLongitude", "W"), _degrees(tags, "GPSLatitude", "S")
    altitude_m = tags.number("GPSAltitude")
    if altitude_m is not None and tags.text("GPSAltitudeRef").endswith("1"):
        altitude_m = -altitude_m
    if vendor and tags.number(*vendor.longitude) and tags.number(*vendor.latitude):
        longitude, latitude = tags.number(*vendor.longitude), tags.number(*vendor.latitude)
    if vendor and tags.text(*vendor.altitude):
        altitude_m = tags.number(*vendor.altitude)
    if longitude is None or latitude is None or tags.text("GPSStatus") == "V":
        return None
    if abs(longitude) > 180 or abs(latitude) > 90 or longitude == latitude == 0:
        return None
    return Fix(longitude, latitude, max(_error_m(tags, vendor), RTK_ERROR_M), altitude_m)


def _degrees(tags: Metadata, name: str, negative: str) -> float | None:
    parts = tags.numbers(name)
    if len(parts) not in (1, 3):
        return None
    degrees = sum(part / 60**place for place, part in enumerate(parts))
    return -abs(degrees) if tags.text(f"{name}Ref").upper().startswith(negative) else degrees


def _error_m(tags: Metadata, vendor: Vendor | None) -> float:
    if vendor is None:
        return tags.positive("GPSHPositioningError") or PHONE_ERROR_M
    stated_m = math.hypot(*(tags.number(name) or 0 for name in vendor.errors))
    if vendor.fix_state is None:
        return stated_m or tags.positive("GPSHPositioningError") or DRONE_ERROR_M
    name, fixed = vendor.fix_state
    return stated_m if tags.text(name) == fixed else max(stated_m, DRONE_ERROR_M)


def _attitude(tags: Metadata, vendor: Vendor) -> Attitude | None:
    yaw, pitch = tags.number(*vendor.yaw), tags.number(*vendor.pitch)
    if yaw is None or pitch is None or was_turned(tags):
        return None
    roll = tags.number(*vendor.roll) or 0.0
    if vendor.nadir_pitch_deg and yaw == pitch == roll == 0:
        return None  # a gimbal that reports nothing, as on a DJI Mini 2
    return Attitude(yaw, pitch, roll, vendor)


def _field_book_id(comment: str) -> str | None:
    """The Field Book app writes JSON, after the comment's character code."""
    with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError):
        content, _ = json.JSONDecoder().raw_decode(comment, comment.index("{"))
        unit = content["observation_unit"]["observation_unit_db_id"]
        return (str(unit).strip() or None) if isinstance(unit, str | int) else None
    return None
