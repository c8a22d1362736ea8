"""What `Run.pictures` holds: an index, the tiles of a backdrop, and pairs of crops."""

import io
import json
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image, WebPImagePlugin  # noqa: F401 (or Pillow loads every format to find this one)
from pydantic import BaseModel, ValidationError
from pyproj import CRS

from geoleaf.core.card import NOT_MEASURED
from geoleaf.core.errors import GeoleafError
from geoleaf.outputs.palette import to_rgb

PICTURES_FORMAT = 1
INDEX = "index.json"
TILE_PX = 512
MERCATOR = CRS.from_epsg(3857)

Subject = Literal["plot", "image"]


class MapTile(NamedTuple):
    """A square of the backdrop. Each level's pixels are twice as large as those of the level below."""

    level: int
    column: int
    row: int

    @property
    def imagery(self) -> str:
        return f"imagery-{self.level}-{self.column}-{self.row}.webp"

    @property
    def classes(self) -> str:
        return f"classes-{self.level}-{self.column}-{self.row}.png"


class Pyramid(BaseModel):
    """Where the tiles lie, in Web Mercator metres. `pixel_m` is that of level 0."""

    west: float
    north: float
    pixel_m: float
    tiles: list[MapTile] = []


class Crop(BaseModel):
    """The worst spot of a plot, a photo or a frame."""

    subject: Subject
    name: str
    number: int

    @property
    def imagery(self) -> str:
        return f"crop-{self.number}.webp"

    @property
    def classes(self) -> str:
        return f"crop-{self.number}.png"


class PictureIndex(BaseModel):
    """The contents of `index.json`. Crops run from the worst plot to the best."""

    format_version: int = PICTURES_FORMAT
    backdrop: Pyramid | None = None
    crops: list[Crop] = []


def read_index(pictures: Mapping[str, bytes]) -> PictureIndex:
    """The index of a run's pictures, less the entries whose files are gone."""
    if INDEX not in pictures:
        return PictureIndex()
    try:
        if json.loads(pictures[INDEX])["format_version"] > PICTURES_FORMAT:
            raise GeoleafError("This run's map pictures come from a newer geoleaf. Upgrade geoleaf.")
        index = PictureIndex.model_validate_json(pictures[INDEX])
    except (ValidationError, ValueError, KeyError, TypeError) as error:
        raise GeoleafError(
            f"The {INDEX} of this run's map pictures is damaged. Restore it, or score the images again."
        ) from error
    index.crops = [crop for crop in index.crops if crop.imagery in pictures and crop.classes in pictures]
    if index.backdrop:
        index.backdrop.tiles = [tile for tile in index.backdrop.tiles if tile.imagery in pictures]
    return index


def size_of(item: MapTile | Crop, pictures: Mapping[str, bytes]) -> int:
    return len(pictures[item.imagery]) + len(pictures.get(item.classes, b""))


def tiles_within(
    tiles: Sequence[MapTile], pictures: Mapping[str, bytes], budget_bytes: float
) -> list[MapTile]:
    """The tiles left once the finest levels are dropped to meet a budget. The coarsest always stays."""
    kept = list(tiles)
    for level in sorted({tile.level for tile in tiles})[:-1]:
        if sum(size_of(tile, pictures) for tile in kept) > budget_bytes:
            kept = [tile for tile in kept if tile.level > level]
    return kept


def crops_within(crops: Sequence[Crop], pictures: Mapping[str, bytes], budget_bytes: float) -> list[Crop]:
    """The worst plots' crops, as many as meet a budget."""
    totals = np.cumsum([size_of(crop, pictures) for crop in crops])
    return list(crops[: int((totals <= budget_bytes).sum())])


def encode_imagery(rgba: np.ndarray, quality: int) -> bytes:
    picture = Image.fromarray(rgba[..., :3] if rgba[..., 3].all() else rgba)
    picture.save(buffer := io.BytesIO(), "WEBP", quality=quality, method=1)
    return buffer.getvalue()


def encode_classes(classes: np.ndarray, colours: Sequence[str]) -> bytes:
    """A lossless picture in the classes' colours, transparent where nothing was measured."""
    picture = Image.fromarray(np.where(classes == NOT_MEASURED, np.uint8(len(colours)), classes))
    picture.putpalette([value for colour in (*colours, "#000000") for value in to_rgb(colour)])
    picture.save(buffer := io.BytesIO(), "PNG", transparency=len(colours), compress_level=4)
    return buffer.getvalue()
