"""Changes of light and camera, and the real samples seen through them."""

import cv2
import numpy as np
import rasterio

import geoleaf
from geoleaf.core.events import ignore
from geoleaf.scenes.orthomosaic import open_orthomosaic

YELLOW_SOYBEAN = ["P0002", "P0005", "P0008", "P0011"]
SAMPLES = {
    "soybean": ("ortho.tif", "plots.gpkg"),
    "lettuce": ("ortho.tif", "plots.gpkg"),
    "barley": ("barley_field.tif", "barley_field.shp"),
}


def _relit(gain, veil=0.0):
    """Scale each band and add a veil, in linear light."""
    level = np.arange(256)[:, None] / 255
    light = np.where(level < 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)
    light = np.clip(light * np.broadcast_to(gain, 3) + veil, 0, 1)
    level = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    table = np.rint(255 * level).astype(np.uint8)[:, None]
    return lambda rgb: cv2.LUT(rgb, table)


def _jpeg(rgb):
    _, encoded = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 60])
    return cv2.imdecode(encoded, cv2.IMREAD_COLOR)[..., ::-1].copy()


LIGHTS = {
    "as taken": np.copy,
    "-1.5 EV": _relit(2**-1.5),
    "+1 EV": _relit(2.0),
    "warm": _relit((1.18, 1, 0.8)),
    "cool": _relit((0.85, 1, 1.25)),
    "haze": _relit(0.9, veil=0.05),
    "JPEG 60": _jpeg,
}


def sample_files(data, name):
    """The orthomosaic and plots of a real sample, or of a day of the wheat trial."""
    if name in SAMPLES:
        return [data / "orthos" / name / file for file in SAMPLES[name]]
    wheat = data / "trials" / "wheat"
    return next((wheat / "flights").glob(f"*_DAP_{name}_*.tif")), wheat / "plots" / "Shapefile.shp"


def score_sample(data, name, folder, light="as taken"):
    """The plot table of a real sample, with default settings. `light` may also be a function."""
    ortho, plots = sample_files(data, name)
    if light != "as taken":
        ortho = _write_relit(ortho, folder / "relit.tif", LIGHTS.get(light, light))
    run = geoleaf.score(ortho, folder / "run", plots=plots, bands="1,2,3", overwrite=True, progress=ignore)
    return run.plots.set_index("plot_id")


def half_in_shadow(rgb):
    """The lower half under a cloud: nearly two stops darker, and lit by blue sky."""
    half = len(rgb) // 2
    return np.vstack([rgb[:half], _relit((0.25, 0.3, 0.38))(rgb[half:])])


def _write_relit(source, target, light):
    ortho = open_orthomosaic(source, "1,2,3")
    with ortho.reading():
        rgb, valid = ortho.read(ortho.window)
    place = {"crs": ortho.grid.crs, "transform": ortho.grid.transform}
    with rasterio.open(target, "w", "GTiff", rgb.shape[1], rgb.shape[0], 3, dtype="uint8", **place) as raster:
        raster.write(light(rgb).transpose(2, 0, 1))
        raster.write_mask(valid)
    return target
