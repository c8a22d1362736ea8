"""From `geoleaf.score` to the browser's pixels: the imagery lies under the plots."""

import cv2
import geopandas as gpd
import numpy as np
import pytest
import rasterio
import rasterio.warp
import shapely

import geoleaf
from geoleaf.outputs import palette
from geoleaf.outputs.webmap import backdrop
from tests.support import painted
from tests.support.map_runs import CARD, page_data

PIXEL_M = 0.01
MERCATOR_STRETCH = 1 / np.cos(np.radians(36.125))


def canopies():
    """Plots that are exactly the part of each painted plot that is not soil."""
    boxes = [
        shapely.box(
            x,
            y + painted.SHARES[plot][0] * painted.PLOT_LENGTH_M,
            x + painted.PLOT_WIDTH_M,
            y + painted.PLOT_LENGTH_M,
        )
        for plot, (x, y) in painted.CORNERS.items()
    ]
    return gpd.GeoDataFrame({"plot_id": list(painted.SHARES)}, geometry=boxes, crs=painted.LOCAL)


def scored_map(folder, crs=painted.UTM, **painting):
    ortho = painted.write_raster(folder / "ortho.tif", *painted.paint(crs, **painting), crs)
    model = painted.colour_model(folder / "rule.onnx", resolution_cm=2)
    geoleaf.score(ortho, folder / "run", plots=canopies().to_crs(4326), model=model)
    return folder / "run" / "map.html"


def centre_of(mask, transform):
    rows, columns = np.nonzero(mask)
    return np.array(rasterio.transform.xy(transform, rows.mean(), columns.mean()))


@pytest.mark.parametrize(
    ("screen", "painting"),
    [
        ("phone", {}),
        ("desktop", {"turn_deg": 30}),
        ("desktop", {"crs": "EPSG:4326", "south_up": True}),
        ("desktop", {"crs": "EPSG:2264", "pixel_m": (0.01, 0.005)}),
    ],
)
def test_imagery_classes_and_plots_coincide(open_map, tmp_path, screen, painting):
    shown = open_map(scored_map(tmp_path, **painting), screen)
    fills, transform = shown.layer("fills")
    imagery, _ = shown.layer("imagery")
    shown.page.check("[value=classes]")
    classes, _ = shown.layer("classes")
    grey_levels = cv2.cvtColor(imagery, cv2.COLOR_RGBA2GRAY).astype(np.int16)
    soil_grey = round(painted.COLOURS[0] @ [0.299, 0.587, 0.114])
    is_paint = (imagery[..., 3] == 255) & ((imagery[..., 2] < 70) | (abs(grey_levels - soil_grey) > 25))
    truth = np.array(canopies().to_crs(3857).union_all().centroid.coords[0])
    plots = fills[..., 3] > 20
    for mask in (plots, is_paint, classes[..., 3] > 127):
        error_m = np.linalg.norm(centre_of(mask, transform) - truth) / MERCATOR_STRETCH
        assert error_m < PIXEL_M
        assert (mask & plots).sum() / (mask | plots).sum() > 0.96


def test_views_fade_and_close_ups(open_map, tmp_path, screen):
    shown = open_map(scored_map(tmp_path), screen)
    dead = canopies().to_crs(4326).geometry[2].bounds
    spot = ((dead[0] + dead[2]) / 2, dead[1] + 0.85 * (dead[3] - dead[1]))

    middle = canopies().centroid.to_crs(4326)[2].coords[0]

    def seen():
        x, y = np.multiply(shown.on_screen(*spot), 2 if screen == "phone" else 1).astype(int)
        return shown.screenshot()[y, x].astype(int)

    shown.page.check("[value=imagery]")
    assert seen() == pytest.approx(painted.COLOURS[3], abs=6)
    shown.page.check("[value=classes]")
    shown.page.fill("#fade", "100")
    assert tuple(seen()) == palette.to_rgb(palette.class_colours(CARD)[3])
    assert shown.texts("#class-keys li") == ["Non plant", "Healthy", "Infected", "Dead"]
    shown.page.fill("#fade", "0")
    assert seen() == pytest.approx(painted.COLOURS[3], abs=6)
    shown.tap(*spot)
    shown.page.get_by_text(" m wide").wait_for()
    under = shown.page.evaluate(
        "([x, y]) => document.elementFromPoint(x, y).className", shown.on_screen(*middle)
    )
    assert "leaflet-container" in under and shown.is_in_view("#class-keys")
    assert (
        shown.page.locator(".close-up img").evaluate_all("all => all.map(img => img.naturalWidth > 0)")
        == [True] * 2
    )


def test_reduced_imagery_is_said_to_be(open_map, tmp_path, monkeypatch):
    monkeypatch.setattr(backdrop, "MAX_TILES", 4)
    monkeypatch.setattr(backdrop, "_MARGIN_M", 30)
    shown = open_map(scored_map(tmp_path))
    finest = page_data(tmp_path / "run" / "map.html")["surveys"][0]["backdrop"]["pixel_m"] / MERCATOR_STRETCH
    assert finest > 0.05
    said = f"The imagery here has {100 * finest:.2g} cm pixels, {finest / 0.02:.1f} times as coarse"
    assert said in shown.text(".dock") and "For full detail" in shown.text(".dock")


def test_real_imagery_is_where_gdal_puts_it(open_map, tmp_path, data):
    folder = data / "orthos" / "soybean"
    geoleaf.score(folder / "ortho.tif", tmp_path / "run", plots=folder / "plots.gpkg")
    shown = open_map(tmp_path / "run" / "map.html")
    drawn, transform = shown.layer("imagery")
    expected = np.zeros(drawn.shape[:2], np.float32)
    with rasterio.open(folder / "ortho.tif") as ortho:
        rasterio.warp.reproject(
            rasterio.band(ortho, 2), expected, dst_transform=transform, dst_crs="EPSG:3857", resampling=1
        )
        pixel_m = ortho.res[0] / np.cos(np.radians(ortho.lnglat()[1]))  # in the map's stretched metres
    shift_px, _ = cv2.phaseCorrelate(expected, drawn[..., 1].astype(np.float32))
    plots = gpd.read_file(folder / "plots.gpkg").to_crs(3857).union_all()
    plots_error_m = np.linalg.norm(
        centre_of(shown.layer("fills")[0][..., 3] > 20, transform) - plots.centroid.coords[0]
    )
    assert np.hypot(*shift_px) * transform.a < pixel_m / 2
    assert plots_error_m < pixel_m / 2
