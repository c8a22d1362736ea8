"""A painted trial to review, in which a colour rule takes a pale variety for diseased, and a client."""

import io
import json
import time
import urllib.parse
import urllib.request

import geopandas as gpd
import numpy as np
import shapely
from affine import Affine
from PIL import Image

from tests.support import painted

SOIL, GREEN, YELLOW, _ = painted.COLOURS
PALE = np.array([160, 185, 75], np.uint8)
IDS = [f"P{number:02}" for number in range(12)]
PALE_PLOTS = IDS[:2]
SEVERITY = dict(zip(IDS, [0, 0, *range(0, 100, 10)], strict=True))
TRANSFORM = Affine(0.01, 0, 300_000, 0, -0.01, 4_000_000)
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def corner(plot):
    """The column and row of a plot's top left pixel. A plot is 40 by 100 pixels."""
    row, column = divmod(IDS.index(plot), 6)
    return 30 + 60 * column, 30 + 130 * row


def plot_pixels(plot):
    rgb = np.tile(PALE if plot in PALE_PLOTS else GREEN, (100, 40, 1))
    rgb[: SEVERITY[plot]] = YELLOW
    return rgb


def write_flight(path, east_m=0.0):
    rgb = np.tile(SOIL, (290, 400, 1))
    for plot in IDS:
        x, y = corner(plot)
        rgb[y : y + 100, x : x + 40] = plot_pixels(plot)
    painted.write_raster(path, rgb.transpose(2, 0, 1), Affine.translation(east_m, 0) @ TRANSFORM, painted.UTM)
    return rgb


def plots():
    boxes = gpd.GeoSeries([shapely.box(x, y, x + 40, y + 100) for x, y in map(corner, IDS)])
    table = {"plot_id": IDS, "genotype": [f"Line-{number % 6}" for number in range(12)]}
    return gpd.GeoDataFrame(table, geometry=boxes.affine_transform(TRANSFORM.to_shapely()), crs=painted.UTM)


def write_photos(folder):
    folder.mkdir()
    for plot in IDS:
        Image.fromarray(np.tile(plot_pixels(plot), (1, 3, 1))).save(folder / f"{plot}.png")
    return folder


class Client:
    """Speaks to a review as its page does."""

    def __init__(self, url, survey="survey"):
        self.url = url
        self.survey = survey

    def fetch(self, path, body=None, **headers):
        request = urllib.request.Request(urllib.parse.urljoin(self.url, path), body, headers)
        return _DIRECT.open(request)

    def __call__(self, name, **values):
        return json.load(self.fetch(f"api/{name}", json.dumps({"survey": self.survey} | values).encode()))

    def tile(self, kind, image, z=0, x=0, y=0):
        query = urllib.parse.urlencode({"survey": self.survey, "image": image, "z": z, "x": x, "y": y})
        return Image.open(io.BytesIO(self.fetch(f"{kind}?{query}").read()))

    def stroke(self, name, image, plot, **values):
        """Paint down the middle of a plot of a flight."""
        x, y = corner(plot)
        return self(name, image=image, points=[[x + 20, y + 20], [x + 20, y + 80]], radius=5, **values)

    def apply(self):
        self("apply")
        while (job := self("status")["job"])["is_running"]:
            time.sleep(0.2)
        assert not job["error"], job["error"]
        return job
