"""Telling orthomosaics, drone frames and handheld photos apart. A run is of one kind."""

import datetime
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice, tracked
from geoleaf.core.scene import Kind
from geoleaf.scenes.camera.choice import best_camera
from geoleaf.scenes.camera.picture import Picture
from geoleaf.scenes.camera.tags import CameraTags, read_tags
from geoleaf.scenes.dates import date_in
from geoleaf.scenes.discovery import PICTURE_SUFFIXES, RAW_SUFFIXES

_TIFF_SUFFIXES = (".tif", ".tiff")
_WORLD_SUFFIXES = (".jgw", ".jpgw", ".jpegw", ".pgw", ".pngw", ".bpw", ".wld")


@dataclass
class Inputs:
    """The images of a run, by name. `unread` has the reason for each picture that will not be scored."""

    kind: Kind
    rasters: dict[str, Path] = field(default_factory=dict)
    pictures: list[Picture] = field(default_factory=list)
    unread: dict[str, str] = field(default_factory=dict)
    flags: dict[str, str] = field(default_factory=dict)
    """The flag of each picture that was set aside although it can be read."""

    def set_aside(self, is_unfit: Callable[[CameraTags], bool], flag: str, reason: str) -> None:
        """Move some of the pictures to those that will not be scored."""
        names = [each.name for each in self.pictures if is_unfit(each.tags)]
        self.unread |= dict.fromkeys(names, reason)
        self.flags |= dict.fromkeys(names, flag)
        self.pictures = [each for each in self.pictures if each.name not in self.unread]


def sort_images(paths: Mapping[str, Path], expected: Kind | None, progress: Listener) -> Inputs:
    """`expected` is the kind that the user's options are for, if they are for one."""
    rasters = {name: path for name, path in paths.items() if is_raster(path)}
    others = {name: path for name, path in paths.items() if name not in rasters}
    if not others:
        return Inputs("orthomosaic", rasters)
    pictures, unread = _read_pictures(others, progress)
    is_from_camera = any(picture.tags.has_camera for picture in pictures)
    if not is_from_camera and expected not in ("photo", "frame"):
        # A TIFF with neither a CRS nor a camera is a broken orthomosaic, unless it lies among photos.
        tiffs = {name: path for name, path in others.items() if path.suffix.lower() in _TIFF_SUFFIXES}
        if rasters or len(tiffs) == len(others):
            if ignored := [name for name in others if name not in tiffs]:
                progress(Notice(f"Left out, as not georeferenced: {listing(ignored)}."))
            return Inputs("orthomosaic", {name: paths[name] for name in paths if name not in ignored})
    if mosaics := [name for name, path in rasters.items() if _band_count(path) not in (1, 2)]:
        raise GeoleafError(
            f"The images are of two kinds: orthomosaics ({listing(mosaics, 3)}) and pictures from a camera "
            f"({listing(others, 3)}). Name only one kind. "
            "To place frames on an orthomosaic, give it as --reference."
        )
    return _camera_inputs(pictures, unread, expected)


def _camera_inputs(pictures: list[Picture], unread: dict[str, str], expected: Kind | None) -> Inputs:
    """Keep the handheld colour photos, or the colour frames of one camera."""
    is_flight = expected == "frame" or 2 * sum(each.tags.is_from_drone for each in pictures) > len(pictures)
    inputs = Inputs("frame" if is_flight else "photo", pictures=pictures, unread=unread)
    reason = "its tags name a thermal or multispectral sensor"
    inputs.set_aside(lambda tags: not tags.is_colour, "false_colour", reason)
    if is_flight:
        camera = best_camera(inputs.pictures)
        reason = f"the frames that are scored are from another camera ({camera}): score it apart"
        inputs.set_aside(lambda tags: tags.camera not in (camera, None), "other_camera", reason)
    else:
        reason = "it is a drone frame among handheld photos: score it apart"
        inputs.set_aside(lambda tags: tags.is_from_drone, "other_camera", reason)
    return inputs


def _read_pictures(paths: Mapping[str, Path], progress: Listener) -> tuple[list[Picture], dict[str, str]]:
    pictures, unread = [], {}
    for name, path in tracked(paths.items(), "Reading tags", len(paths), progress):
        try:
            if path.suffix.lower() in RAW_SUFFIXES:
                raise GeoleafError(f"{path} is a raw file. Export it as JPEG.")
            tags = read_tags(path)
            pictures.append(Picture(path, name, tags, tags.date or _date_in_path(name)))
        except GeoleafError as error:
            unread[name] = reason_from(error, path)
    return pictures, unread


def _date_in_path(name: str) -> datetime.date | None:
    """Of the file's name, else its nearest dated folder: stripped tags must not make two visits one."""
    return next(filter(None, map(date_in, reversed(name.split("/")))), None)


def reason_from(error: GeoleafError, path: Path) -> str:
    """A message about a file, for the row that already names it."""
    return str(error).replace(str(path), "it", 1).replace(str(path), path.name)


def is_raster(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in _TIFF_SUFFIXES:
        return _band_count(path) is not None
    if suffix in PICTURE_SUFFIXES:
        return any(
            path.with_suffix(case).exists() for world in _WORLD_SUFFIXES for case in (world, world.upper())
        )
    return suffix not in RAW_SUFFIXES


def _band_count(path: Path) -> int | None:
    """Of a georeferenced TIFF, and None for any other file."""
    try:
        with (
            warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
            rasterio.open(path, driver="GTiff") as dataset,
        ):
            return int(dataset.count) if dataset.crs or not dataset.transform.is_identity else None
    except RasterioError:
        return None
