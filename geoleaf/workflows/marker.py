"""`geoleaf marker`: the printable marker that gives a photo its scale."""

from pathlib import Path

from geoleaf.api.command import command, show
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener
from geoleaf.core.units import parse_length_m
from geoleaf.files.atomic import staged_file
from geoleaf.files.scratch import output_path
from geoleaf.outputs.marker_sheet import SUFFIXES, write_marker_sheet
from geoleaf.scenes.photos.marker import CARD_MARGIN_CELLS, marker_cells


@command
def marker(
    output: str | Path | None = None,
    *,
    size: str | float = "50mm",
    overwrite: bool = False,
    progress: Listener = show,
) -> Path:
    """Write a page with one marker, which gives a photo its scale.

    Args:
        output: The file to write, best a PDF. Without it, the file lasts until Python ends.
        size: The side of the black square, as text with its unit or a number of metres.
        overwrite: Replace the file.
        progress: A function to receive every event, in place of the warnings and progress bars.

    Returns:
        The page's path.

    Example:
        >>> geoleaf.marker("marker.pdf", size="50mm")
    """
    path = output_path(output, "marker.pdf")
    side_m = parse_length_m(size, "--size")
    if path.suffix.lower() not in SUFFIXES:
        raise GeoleafError(f"{path} must end in {', '.join(SUFFIXES)}. A PDF keeps its size best in print.")
    cells = marker_cells(side_m)
    with staged_file(path, overwrite=overwrite) as staged:
        write_marker_sheet(cells, round(side_m * 1000), CARD_MARGIN_CELLS, staged)
    return path
