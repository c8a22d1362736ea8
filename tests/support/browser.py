"""Opening a map in headless Chromium, with a record of its errors and requests."""

import base64
import contextlib
import csv
import io
import re
import shutil

import numpy as np
from affine import Affine
from PIL import Image
from playwright.sync_api import sync_playwright

SCREENS = {
    "phone": {
        "viewport": {"width": 360, "height": 560},
        "device_scale_factor": 2,
        "is_mobile": True,
        "has_touch": True,
    },
    "desktop": {"viewport": {"width": 1280, "height": 800}},
}
_NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome")


def chromium_path():
    return next(filter(None, map(shutil.which, _NAMES)), None)


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-sync", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=flags)
        yield browser
        browser.close()


class MapPage:
    """A tab for maps. `faults` gathers console errors and exceptions.

    `requests` lists what the page asked the network for. None leaves the browser: each gets a blank picture.
    """

    def __init__(self, browser, screen="desktop", **options):
        self.faults, self.requests, self.screen = [], [], screen
        self.context = browser.new_context(**SCREENS[screen] | options)
        self.context.route(re.compile("^http"), self._answer)
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("console", lambda line: line.type == "error" and self.faults.append(line.text))
        self.page.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))

    def open(self, path, address=""):
        self.faults, self.requests = [], []
        if address:
            self.page.goto("about:blank")  # or the page that is open would only be sent to the address
        self.page.goto(path.resolve().as_uri() + address)
        assert self.page.locator("body.is-ready").count(), self.faults
        self.settle()
        return self

    def _answer(self, route):
        self.requests.append(route.request.url)
        Image.new("RGB", (1, 1), "white").save(blank := io.BytesIO(), "PNG")
        route.fulfill(body=blank.getvalue(), content_type="image/png")

    def settle(self):
        """Wait until the map has stopped moving and fading, and has drawn every tile."""
        self.page.evaluate(
            """async () => {
                const busy = () => geoleaf.isDrawing() || document.getAnimations().length > 0
                    || document.querySelector(".leaflet-zoom-anim, .leaflet-pan-anim");
                for (let calm = 0; calm < 3; calm = busy() ? 0 : calm + 1) {
                    await new Promise(requestAnimationFrame);
                }
            }"""
        )

    def text(self, selector):
        return " ".join(self.page.locator(selector).inner_text().split())

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    def on_screen(self, lon, lat):
        """Where a point of the earth is, in CSS pixels, by Leaflet's own unrounded projection."""
        return self.page.evaluate(
            """([lon, lat]) => {
                const { map } = geoleaf;
                const corner = map.getContainer().getBoundingClientRect();
                const inLayer = map.project([lat, lon]).subtract(map.getPixelOrigin());
                const point = map.layerPointToContainerPoint(inLayer);
                return [point.x + corner.left, point.y + corner.top];
            }""",
            [lon, lat],
        )

    def tap(self, lon, lat):
        press = self.page.touchscreen.tap if self.screen == "phone" else self.page.mouse.click
        press(*self.on_screen(lon, lat))
        self.settle()

    def layer(self, name):
        """One of the map's canvases as RGBA, and the transform from its pixels to Web Mercator."""
        self.settle()
        url, (west, north), (east, south) = self.page.locator(f".layer-{name}").evaluate(
            """(canvas) => {
                const { map } = geoleaf;
                const [at, box] = [map.getContainer(), canvas].map((each) => each.getBoundingClientRect());
                const metres = (x, y) => {
                    const place = map.options.crs.project(map.containerPointToLatLng([x - at.x, y - at.y]));
                    return [place.x, place.y];
                };
                return [canvas.toDataURL(), metres(box.left, box.top), metres(box.right, box.bottom)];
            }"""
        )
        picture = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).convert("RGBA")
        step_x, step_y = (east - west) / picture.width, (south - north) / picture.height
        return np.asarray(picture), Affine(step_x, 0, west, 0, step_y, north)

    def colours_round(self, name, lon, lat, reach_px=0):
        """The opaque colours, as `#rrggbb`, that a canvas has near a point of the earth."""
        self.settle()
        values = self.page.locator(f".layer-{name}").evaluate(
            """(canvas, [x, y, reach]) => {
                const { left, top, width } = canvas.getBoundingClientRect();
                const [density, side] = [canvas.width / width, 2 * reach + 1];
                const corner = [x - left, y - top].map((at) => Math.floor(at * density) - reach);
                return [...canvas.getContext("2d").getImageData(...corner, side, side).data];
            }""",
            [*self.on_screen(lon, lat), reach_px],
        )
        pixels = np.uint8(values).reshape(-1, 4)
        return {f"#{bytes(pixel[:3]).hex()}" for pixel in pixels if pixel[3] == 255}

    def downloaded(self):
        """The rows of the visit list."""
        with self.page.expect_download() as download:
            self.page.click("#download")
        with download.value.path().open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def is_in_view(self, selector):
        """Whether the first such element can be seen without scrolling, with nothing over it."""
        return self.page.locator(selector).first.evaluate(
            """(element) => {
                const { x, y, width, height } = element.getBoundingClientRect();
                return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
            }"""
        )

    def screenshot(self):
        self.settle()
        return np.asarray(Image.open(io.BytesIO(self.page.screenshot())).convert("RGB"))
