"""Writing a GeoPackage of plots with its picture: both, or neither."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import pyogrio
from pyogrio.errors import DataSourceError

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.files.atomic import staged_file
from geoleaf.outputs.layout_picture import is_ours


def picture_path(output: Path) -> Path:
    """Beside the GeoPackage, under its name unless the user has a picture of their own by that name."""
    picture = output.with_suffix(".png")
    while picture.exists() and not is_ours(picture):
        picture = picture.with_stem(f"{picture.stem}-preview")
    return picture


@contextlib.contextmanager
def staged_plots(output: Path, *, overwrite: bool) -> Iterator[tuple[Path, Path]]:
    """Yield scratch paths for the GeoPackage and for its picture."""
    if output.suffix.lower() != ".gpkg":
        raise GeoleafError(f"{output}: plots are written as a GeoPackage. Give -o a name that ends in .gpkg.")
    if others := _other_layers(output):
        raise GeoleafError(
            f"{output} holds the layers {listing(others)}, which would be lost. Choose another name for -o."
        )
    with (
        staged_file(picture_path(output), overwrite=True) as picture,
        staged_file(output, overwrite=overwrite) as package,
    ):
        yield package, picture


def _other_layers(path: Path) -> list[str]:
    """The layers of an existing GeoPackage that a file of plots would not have."""
    try:
        return [name for name, _ in pyogrio.list_layers(path) if name not in ("plots", "layer_styles")]
    except DataSourceError:
        return []
