"""Take the pictures of the map in docs/images/ from the demo.

Run from the repository's root, with Chromium on the PATH: python -m docs.map_screenshots geoleaf-demo
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

from tests.support.browser import MapPage, chromium

IMAGES = Path(__file__).parent / "images"


def save(picture: np.ndarray, name: str, width: int) -> None:
    image = Image.fromarray(picture)
    image.thumbnail((width, width), Image.Resampling.LANCZOS)
    image.save(IMAGES / name, quality=80, optimize=True)


def phone_views(shown: MapPage) -> np.ndarray:
    """The summary, one plot's close-up, and its progress curve, side by side."""
    views = [shown.screenshot()]
    shown.page.locator("section:has-text('Worst plots') > div .row").first.click()
    views.append(shown.screenshot())
    shown.page.tap("#handle")
    shown.page.check("[value=imagery]")
    shown.page.locator("#detail .chart").evaluate("chart => chart.parentNode.scrollIntoView()")
    views.append(shown.screenshot())
    gap = np.full((len(views[0]), 40, 3), 225, np.uint8)
    return np.hstack([views[0], gap, views[1], gap, views[2]])


def main(demo: Path) -> None:
    IMAGES.mkdir(exist_ok=True)
    with chromium() as browser:
        desktop = MapPage(browser, viewport={"width": 1360, "height": 820}, device_scale_factor=1.5)
        save(desktop.open(demo / "map.html").screenshot(), "demo-map.jpg", 1600)
        save(
            phone_views(
                MapPage(browser, "phone", viewport={"width": 390, "height": 760}).open(
                    demo / "season" / "map.html"
                )
            ),
            "phone-map.jpg",
            1400,
        )


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "geoleaf-demo"))
