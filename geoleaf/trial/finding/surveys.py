"""The surveys among a folder's images: orthomosaics with their surface models, and folders of pictures."""

import datetime
import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rasterio.io import DatasetReader
from rasterio.windows import Window

from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import ignore
from geoleaf.core.scene import Kind
from geoleaf.scenes.dates import capture_date
from geoleaf.scenes.orthomosaic import open_orthomosaic
from geoleaf.scenes.overlap import refuse_repeat_flights
from geoleaf.scenes.raster.band_files import band_file_groups
from geoleaf.scenes.raster.bands import name_bands
from geoleaf.scenes.raster.file import RasterFile
from geoleaf.scenes.sorting import is_raster, sort_images
from geoleaf.trial.finding.timing import date_of, days_of

_HEIGHT_WORDS = {
    "dsm": re.compile(r"(?<![a-z])(dsm|dem|surface|elevation)s?(?![a-z])", re.IGNORECASE),
    "ground": re.compile(r"(?<![a-z])(dtm|terrain)s?(?![a-z])", re.IGNORECASE),
}
_FEWEST_PICTURES = 3
_MOST_PICTURES_OF_A_PLOT = 30
"""Smaller folders of undated pictures, side by side, are taken for the plots of one visit."""
_PICTURES_SAMPLED = 8
_SAMPLE_PX = 256


@dataclass
class Found:
    """One survey.

    Attributes:
        name: Its first file or folder, counted from the trial's folder.
        heights: Its files for `dsm` and `ground`.
        bands: A guess at its bands, if the file does not name them.
        set_aside: Why it is not to be scored unless the user says so.
    """

    name: str
    images: list[Path]
    kind: Kind
    date: datetime.date | None
    day: int | None = None
    heights: dict[str, Path] = field(default_factory=dict)
    bands: str | None = None
    set_aside: str = ""

    @property
    def time(self) -> int | datetime.date | None:
        return self.date if self.day is None else self.day


class _Folder(NamedTuple):
    name: str
    files: list[Path]
    kind: Kind
    date: datetime.date | None
    has_camera: bool


def find_surveys(images: dict[str, Path]) -> tuple[list[Found], datetime.date | None, list[str]]:
    """Return the surveys in order of time, the planting date if names give it, and the files not used."""
    rasters = {name: path for name, path in images.items() if is_raster(path)}
    flights, single, unread = _flights(rasters)
    pictures = _picture_surveys({name: path for name, path in images.items() if name not in rasters}, rasters)
    surveys = flights + pictures
    days, planted = days_of(each.name for each in surveys)
    for survey in surveys:
        survey.day = days.get(survey.name)
        if planted and survey.date and survey.day is None:
            survey.day = (survey.date - planted).days
    surveys = _one_for_each_day(surveys)
    unused = [name for name, path in single.items() if not _give_to_its_flight(name, path, surveys)]
    surveys.sort(
        key=lambda each: (each.time is None, each.day or 0, each.date or datetime.date.min, each.name)
    )
    return surveys, planted, unread + unused


def _flights(rasters: dict[str, Path]) -> tuple[list[Found], dict[str, Path], list[str]]:
    """Return the orthomosaics, the one-band files that belong to none, and the files that cannot be read."""
    flights = []
    single = {}
    dates = {}
    for name, path in rasters.items():
        try:
            file = RasterFile(path)
            with file.in_use(), file.borrow() as dataset:
                dates[name] = capture_date(dataset.tags() | dataset.tags(ns="IMAGERY"), path) or date_of(name)
                if dataset.count < 3:
                    single[name] = path
                else:
                    flights.append(
                        Found(name, [path], "orthomosaic", dates[name], bands=_unnamed_bands(dataset, path))
                    )
        except GeoleafError:
            dates.pop(name, None)
    for bands in band_file_groups(single).values():
        first = next(iter(bands))
        flights.append(Found(first, [single.pop(name) for name in bands], "orthomosaic", dates[first]))
    return flights, single, [name for name in rasters if name not in dates]


def _unnamed_bands(dataset: DatasetReader, path: Path) -> str | None:
    """Return None if a file's bands are known, and else a guess from their brightness."""
    try:
        name_bands(dataset, path, None)
    except GeoleafError:
        pass
    else:
        return None
    if dataset.count == 4:
        return "green,red,rededge,nir"
    if dataset.count == 3:
        return "red,green,blue"
    side = min(dataset.width, dataset.height, _SAMPLE_PX)
    middle = Window((dataset.width - side) // 2, (dataset.height - side) // 2, side, side)
    values = dataset.read([1, 2, 3, 4, 5], window=middle, masked=True).astype(float)
    first, _, third, fourth, fifth = np.ma.masked_invalid(values).mean(axis=(1, 2)).filled(0)
    # Leaves and soil both reflect less blue than red, and more near-infrared than red edge.
    colours = "red,green,blue" if first > third else "blue,green,red"
    return f"{colours},{'nir,rededge' if fourth > fifth else 'rededge,nir'}" + ",-" * (dataset.count - 5)


def _picture_surveys(pictures: dict[str, Path], rasters: dict[str, Path]) -> list[Found]:
    """Return a survey for each visit's photos or frames, which may be filed in folders by plot."""
    folders: dict[str, dict[str, Path]] = defaultdict(dict)
    for name, path in pictures.items():
        folders[name.rpartition("/")[0]][name] = path
    visits: dict[object, list[_Folder]] = defaultdict(list)
    for name, files in folders.items():
        if folder := _sampled(name, files):
            undated = name.rpartition("/")[0] if len(files) < _MOST_PICTURES_OF_A_PLOT else name
            day = days_of([name])[0].get(name)
            visits[folder.kind, (folder.date or undated) if day is None else day].append(folder)
    surveys = []
    for visit in visits.values():
        paths = [path for folder in visit for path in folder.files]
        dates = [folder.date for folder in visit if folder.date]
        images = _fewest_paths(paths, [*pictures.values(), *rasters.values()])
        survey = Found(visit[0].name, images, visit[0].kind, min(dates, default=None))
        if rasters and not any(folder.has_camera for folder in visit):
            survey.set_aside = "These pictures have no camera tags, and may be figures or previews."
        elif rasters and survey.kind == "frame":
            survey.set_aside = "These drone frames may be those that an orthomosaic was made from."
        if len(paths) >= _FEWEST_PICTURES:
            surveys.append(survey)
    return surveys


def _sampled(name: str, files: dict[str, Path]) -> _Folder | None:
    """Describe a folder of pictures by the tags of a few of them."""
    try:
        inputs = sort_images(dict(list(files.items())[:: len(files) // _PICTURES_SAMPLED + 1]), None, ignore)
    except GeoleafError:
        return None
    date = min((each.date for each in inputs.pictures if each.date), default=None)
    has_camera = any(each.tags.has_camera for each in inputs.pictures)
    return _Folder(name, list(files.values()), inputs.kind, date, has_camera) if inputs.pictures else None


def _fewest_paths(files: list[Path], all_images: list[Path]) -> list[Path]:
    """Name some files by their common folder, or by their own folders, where those hold no other images."""
    with_others = {parent for path in set(all_images) - set(files) for parent in path.parents}
    common = Path(os.path.commonpath([path.parent for path in files]))
    if common not in with_others:
        return [common]
    return list(dict.fromkeys(path if path.parent in with_others else path.parent for path in files))


def _one_for_each_day(surveys: list[Found]) -> list[Found]:
    """Join the parts of one day's survey, and set aside any other survey of that day."""
    kept: list[Found] = []
    for survey in surveys:
        same_day = (each for each in kept if each.time == survey.time and not each.set_aside)
        first = next(same_day, None) if survey.time is not None and not survey.set_aside else None
        if first and first.kind == survey.kind == "orthomosaic" and _are_parts(first, survey):
            first.images += survey.images
            continue
        if first:
            survey.set_aside = (
                f"This is of the same day as {first.name}, and a day has one survey. Keep either."
            )
        kept.append(survey)
    return kept


def _are_parts(first: Found, second: Found) -> bool:
    try:
        refuse_repeat_flights([open_orthomosaic(path, first.bands) for path in first.images + second.images])
    except GeoleafError:
        return False
    return True


def _give_to_its_flight(name: str, path: Path, surveys: list[Found]) -> bool:
    """Give a surface or terrain model to the flight of its day, or else to the one that it is named after."""
    parts = name.split("/")[::-1]
    key = next((key for part in parts for key, word in _HEIGHT_WORDS.items() if word.search(part)), None)
    flights = [each for each in surveys if each.kind == "orthomosaic" and not each.set_aside]
    if key is None or not flights:
        return False
    day = days_of([*(each.name for each in surveys), name])[0].get(name)
    date = date_of(name)
    if day is not None or date:
        owners = [
            each for each in flights if (day is not None and each.day == day) or (date and each.date == date)
        ]
    else:
        likeness = [_likeness(name, each.name) for each in flights]
        owners = [each for each, alike in zip(flights, likeness, strict=True) if alike == max(likeness)]
    if len(owners) != 1 or key in owners[0].heights:
        return False
    owners[0].heights[key] = path
    return True


def _likeness(one: str, other: str) -> int:
    """Count the words and numbers that two paths share."""
    words = (set(re.findall(r"[^\W\d_]+|\d+", each.casefold())) for each in (one, other))
    return len(set.intersection(*words))
