"""The tour of a real QGIS in which `docs.tools.pictures` takes the plugin's screenshots."""

import os
import tempfile
from pathlib import Path

import geopandas as gpd
import numpy as np
from PIL import Image

from geoleaf.simulation import simulate_trial
from tests.support import qgis_desktop

IMAGES = Path(__file__).parents[1] / "images"
ROWS, COLUMNS = 4, 12


def shoot(qgis: qgis_desktop.Desktop, scratch: Path, name: str, of: str = "window") -> None:
    qgis.tidy_window()
    qgis.screenshot(scratch / "shot.png", of)
    Image.open(scratch / "shot.png").convert("RGB").save(IMAGES / f"qgis-{name}.webp", quality=80, method=6)


def outer_corners(plots: gpd.GeoDataFrame) -> list[list[float]]:
    """Of each corner plot, the point farthest from the field's middle."""
    middle, corners = np.array(plots.union_all().centroid.coords[0]), []
    for row, column in ((1, 1), (1, COLUMNS), (ROWS, COLUMNS), (ROWS, 1)):
        points = plots[(plots["row"] == row) & (plots["column"] == column)].get_coordinates().to_numpy()
        corners.append(points[np.linalg.norm(points - middle, axis=1).argmax()].tolist())
    return corners


def tour(qgis: qgis_desktop.Desktop, scratch: Path) -> None:
    trial = simulate_trial(scratch / "trial", days=(42,), rows=ROWS, columns=COLUMNS)
    plots = gpd.read_file(trial.plots)
    whole_field = (plots.total_bounds + np.array([-2, -2, 2, 2])).tolist(), plots.crs.to_string()
    qgis.new_project()
    qgis.add_layer(trial.orthomosaics[0], "simulated flight", "gdal")
    qgis.tidy_window()
    qgis.resize(1200, 660)

    qgis.menu("Lay out")
    qgis.look_at(*whole_field)
    for corner in outer_corners(plots):
        qgis.click(*corner)
    numbering = {"columns": COLUMNS, "ranges": ROWS, "range_gap": 0.9, "first_id": 101, "range_step": 100}
    for name, value in numbering.items():
        qgis.fill(f"grid.{name}", value)
    shoot(qgis, scratch, "layout")
    qgis.press("grid.save_button", saving_as=scratch / "plots.gpkg")
    qgis.shut("grid")

    qgis.open_form(
        "score",
        {"IMAGE": "simulated flight", "PLOTS": "plots", "BUFFER": "10cm", "OUTPUT": scratch / "september"},
    )
    qgis.resize(860, 700, "form")
    shoot(qgis, scratch, "score", "form")
    qgis.press_run()
    qgis.close_form()

    qgis.menu("Review")
    qgis.press("review.next")
    qgis.look_at(*whole_field)
    shoot(qgis, scratch, "review")


def take_all() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        profiles = qgis_desktop.clean_profile(scratch, qgis_desktop.build_zip(scratch), enabled=True)
        qgis = qgis_desktop.Desktop(Path(os.environ["GEOLEAF_QGIS"]), profiles)
        try:
            tour(qgis, scratch)
        finally:
            qgis.close()
