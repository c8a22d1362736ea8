"""A scored survey, with its images found again."""

import functools
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any, cast

import geopandas as gpd
import pandas as pd

from geoleaf.core.columns import PLOT_ID
from geoleaf.core.errors import GeoleafError
from geoleaf.core.run import Run
from geoleaf.core.scene import Kind, Scene
from geoleaf.core.trait import Trait, mapped_traits
from geoleaf.outputs.run_folder import read_run
from geoleaf.scenes.camera.picture import DecodedPicture, Picture
from geoleaf.scenes.camera.tags import read_tags
from geoleaf.scenes.orthomosaic import Orthomosaic, open_orthomosaics
from geoleaf.scenes.raster.file import is_in_object_storage
from geoleaf.survey.canvases import Canvas, ortho_canvas

_MOST_OPEN_IMAGES = 2
"""Two dates, side by side."""
_OPENING = threading.RLock()


class _ScoredPicture(DecodedPicture):
    """A photo or a frame, at the scale that its run found."""

    def __init__(self, path: Path, kind: Kind, gsd_m: float | None) -> None:
        super().__init__(Picture(path, path.name, read_tags(path)))
        self.kind = kind
        self.pixel_size_m = (gsd_m, gsd_m) if gsd_m else None


class ScoredSurvey:
    """One run. `moved_to` is the folder that the user named as the new place of its images."""

    def __init__(self, name: str, label: str, folder: Path, moved_to: str | None) -> None:
        self.name = name
        self.folder = folder
        self.run: Run = read_run(folder, lesions=False)
        if self.run.record.kind == "table":
            raise GeoleafError(f"{folder} was made from a table, so it has no images to review.")
        self.kind: Kind = self.run.record.kind
        self.label = label or self.run.record.title
        self.entries: dict[str, dict[str, Any]] = {
            entry["image"]: entry for entry in self.run.record.inputs["images"]
        }
        self._moved_to = moved_to
        self._canvases: dict[str, Canvas] = {}

    @functools.cached_property
    def paths(self) -> dict[str, Path]:
        """The file of each image that can be found, by its name in the run."""
        found = {name: self.locate(entry["path"]) for name, entry in self.entries.items()}
        return {name: path for name, path in found.items() if path}

    @property
    def missing(self) -> list[str]:
        return [name for name in self.entries if name not in self.paths]

    @property
    def has_plots(self) -> bool:
        return len(self.run.plots) > 0

    @property
    def is_scouting(self) -> bool:
        """Whether only its pictures have values, as when there are no plots or frames cannot be placed."""
        return len(self.pictures) > 0 and not (self.has_plots and self.run.plots["n_images"].any())

    @functools.cached_property
    def units(self) -> pd.DataFrame:
        """What is rated and compared, by id: the plots, or the pictures if there are none."""
        if self.has_plots or self.run.images is None:
            return pd.DataFrame(self.run.plots).set_index(PLOT_ID)
        return self.pictures

    @functools.cached_property
    def pictures(self) -> pd.DataFrame:
        """The rows of `images.csv`, by name. An orthomosaic has none."""
        images = self.run.images
        return pd.DataFrame(columns=[PLOT_ID]) if images is None else pd.DataFrame(images).set_index("image")

    @functools.cached_property
    def _images_by_plot(self) -> dict[str, list[str]]:
        seen = self.run.observations.sort_values("coverage", ascending=False, kind="stable")
        return dict(seen.groupby(PLOT_ID)["image"].agg(list))

    @property
    def trait(self) -> Trait | None:
        """The most telling of the traits that were measured, and not calibrated."""
        traits = mapped_traits(self.run.record.traits, [self.pictures if self.is_scouting else self.units])
        return next((each for each in traits if each.kind != "rating"), None)

    def images_of(self, unit: str) -> list[str]:
        """Name the images that show one of the `units`, the one that shows most of it first."""
        return self._images_by_plot.get(unit, []) if self.has_plots else [unit]

    def locate(self, recorded: str) -> Path | None:
        """Find a file that the run names, perhaps by a path from a working folder that it does not state."""
        if is_in_object_storage(Path(recorded)):
            return Path(recorded)
        return next((path.absolute() for path in self._places(recorded) if path.is_file()), None)

    def sources(self, image: str) -> list[Path]:
        """List the files of an image: one, or one for each band."""
        files = self.entries[image].get("band_files", [])
        return [self.paths[image].with_name(name) for name in files] or [self.paths[image]]

    @property
    def bands(self) -> Any:
        """The run's `--bands`. Versions before 0.3 stored only the bands that it chose."""
        record = self.run.record
        if "bands" in record.settings or self.kind != "orthomosaic":
            return record.settings.get("bands")
        return next(iter(self.entries.values()))["encoding"]["bands"]

    def canvas(self, image: str) -> Canvas:
        if image not in self.paths:
            raise GeoleafError(f"The image '{image}' of {self.label} cannot be found. Say where it is.")
        with _OPENING:
            if image not in self._canvases:
                self._canvases[image] = self._canvas(image)
            return self._canvases[image]

    def open(self, image: str) -> Scene:
        """Open an image, and refuse another that has only its name."""
        scene = self._orthomosaic(image) if self.kind == "orthomosaic" else self._picture(image)
        if list(scene.window[2:]) != list(self.entries[image]["size_px"]):
            raise GeoleafError(f"{scene.path} is not the image that was scored: its size differs.")
        return scene

    def _canvas(self, image: str) -> Canvas:
        opener = functools.partial(_held_open, self, image)
        if self.kind != "orthomosaic":
            detached = bool(self.run.record.settings.get("per_leaf"))
            return Canvas(image, self.paths[image], self.kind, opener, detached=detached)
        canvas = ortho_canvas(image, cast(Orthomosaic, opener()), self._outlines)
        return replace(canvas, open=opener)

    @property
    def _outlines(self) -> gpd.GeoDataFrame:
        return self.run.plots[[PLOT_ID, self.run.plots.geometry.name]]

    def _orthomosaic(self, image: str) -> Scene:
        rasters = {path.name: path for path in self.sources(image)}
        return open_orthomosaics(rasters, self.bands, self._outlines).popitem()[1]

    def _picture(self, image: str) -> Scene:
        return cast(Scene, _ScoredPicture(self.paths[image], self.kind, self._gsd_m(image)))

    def _gsd_m(self, image: str) -> float | None:
        gsd_mm = self.pictures["gsd_mm"].get(image)
        return None if pd.isna(gsd_mm) else gsd_mm / 1000

    def _places(self, recorded: str) -> Iterator[Path]:
        parts = PurePosixPath(recorded.replace("\\", "/")).parts
        if self._moved_to:
            tails = (parts[start:] for start in range(parts[0] == "/", len(parts)))
            yield from (Path(self._moved_to, *tail) for tail in tails)
        if not Path(recorded).is_absolute():
            yield from (parent.joinpath(*parts) for parent in self.folder.absolute().parents)
        yield Path(recorded)


_open_lately = functools.lru_cache(_MOST_OPEN_IMAGES)(ScoredSurvey.open)


def close_images() -> None:
    """Give back the memory of the images that are held open."""
    _open_lately.cache_clear()


def _held_open(survey: ScoredSurvey, image: str) -> Scene:
    """Open an image once for all the tiles that are asked for together."""
    with _OPENING:
        return _open_lately(survey, image)
