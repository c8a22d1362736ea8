"""Make the manual's pictures, in docs/images/: python -m docs.tools.pictures DEMO_FOLDER [NAME...]

The folder is one that `geoleaf demo` wrote. The names are those of `PICTURES`; with none, all are made.
Chromium must be on the PATH. `photo` needs GEOLEAF_DATA, and `qgis` needs GEOLEAF_QGIS.
"""

import io
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import geoleaf
from docs.tools import qgis_pictures
from tests.support.browser import MapPage, chromium

IMAGES = Path(__file__).parents[1] / "images"
DESKTOP = {"width": 1360, "height": 820}
REPORT = {"width": 1000, "height": 1030}
OVERLAID = {
    "photo-overlay.jpg": "labelled/coffee_masks/val/images/1033.jpg",
    "leaf-typical.jpg": "pictures/bean/images/angular_leaf_spot_train_291.jpg",
    "leaf-bad.jpg": "pictures/bean/images/bean_rust_train_218.jpg",
}


def save(picture: np.ndarray | Image.Image, name: str, width: int = 1360) -> None:
    image = Image.fromarray(np.asarray(picture)).convert("RGB")
    image.thumbnail((width, width), Image.Resampling.LANCZOS)
    image.save(IMAGES / name, quality=80, optimize=True)


def maps(demo: Path) -> None:
    with chromium() as browser:
        save(MapPage(browser, viewport=DESKTOP).open(demo / "map.html").screenshot(), "demo-map.jpg")
        phone = MapPage(browser, "phone", viewport={"width": 390, "height": 760})
        save(_phone_views(phone.open(demo / "season" / "map.html")), "phone-map.jpg")


def _phone_views(shown: MapPage) -> np.ndarray:
    """Return the summary, one plot's close-up and its progress curve, side by side."""
    views = [shown.screenshot()]
    shown.page.locator("section:has-text('Worst plots') > div .row").first.click()
    views.append(shown.screenshot())
    shown.page.tap("#handle")
    shown.page.check("[value=imagery]")
    shown.page.locator("#detail .chart").evaluate("chart => chart.parentNode.scrollIntoView()")
    views.append(shown.screenshot())
    gap = np.full((len(views[0]), 40, 3), 225, np.uint8)
    return np.hstack([views[0], gap, views[1], gap, views[2]])


def reports(demo: Path) -> None:
    pages = {
        "trial-page.jpg": demo / "results" / "index.html",
        "calibration-report.jpg": demo / "calibrated" / "report.html",
        "genotype-report.jpg": demo / "genotypes" / "report.html",
    }
    with chromium() as browser:
        page = browser.new_page(viewport=REPORT)
        for name, path in pages.items():
            page.goto(path.resolve().as_uri())
            save(Image.open(io.BytesIO(page.screenshot())), name)


def review(demo: Path) -> None:
    served = geoleaf.review(demo, browser=False)
    try:
        with chromium() as browser:
            page = browser.new_page(viewport=DESKTOP)
            page.set_default_timeout(240_000)
            page.goto(served.url)
            page.wait_for_selector("body.is-ready")
            page.get_by_role("button", name="Teach").first.click()
            page.wait_for_selector("img.leaflet-tile-loaded")
            page.wait_for_selector("img.leaflet-tile:not(.leaflet-tile-loaded)", state="detached")
            page.wait_for_timeout(1000)  # tiles fade in
            save(Image.open(io.BytesIO(page.screenshot())), "review.jpg")
    finally:
        served.close()


def photo(demo: Path) -> None:
    """Score real photos that the model was not trained on, and keep their overlays."""
    for name, source in OVERLAID.items():
        with tempfile.TemporaryDirectory() as folder:
            geoleaf.score(Path(os.environ["GEOLEAF_DATA"]) / source, Path(folder) / "run")
            with Image.open(next((Path(folder) / "run" / "overlays").iterdir())) as overlay:
                save(overlay, name)


def qgis(demo: Path) -> None:
    qgis_pictures.take_all()


PICTURES = {each.__name__: each for each in (maps, reports, review, photo, qgis)}

if __name__ == "__main__":
    for picture in sys.argv[2:] or PICTURES:
        PICTURES[picture](Path(sys.argv[1]))
