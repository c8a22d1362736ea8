"""Trials put together from real pixels of soil, leaves and lesions, whose true severity is known.

The colours and their variation are real. The plants' shapes, their shadows and the layout are simulated.
"""

import functools
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from PIL import Image

from geoleaf.core.field import FieldReading
from geoleaf.core.scene import ArrayImage
from geoleaf.engine.measure import measure
from geoleaf.engine.runner import Source, Threads
from geoleaf.field.colour import LINEAR, to_bytes
from geoleaf.field.learning import learn_field
from geoleaf.field.sampling import sample_image
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import open_model

_EWS = "labelled/ews_wheat/images/"
_LESIONS = "labelled/plantdoc_lesions/images/"
SOILS = {
    "grey": (_EWS + "FPWW0220078_RGB1_20171213_142438_6.jpg", 0),
    "tan": (_EWS + "FPWW0310081_RGB1_20200224_132013_6.jpg", 0),
    "brown": (_EWS + "FPWW0310006_RGB1_20191206_141944_6.jpg", 0),
    "red": ("orthos/lettuce/ortho.tif", np.s_[20:300, 135:160]),
    "sand": ("orthos/sorghum/orthomosaic.tif", np.s_[600:900, 300:560]),
    "straw": ("orthos/soybean/ortho.tif", np.s_[10:250, 164:184]),
}
GREENS = {
    "wheat": (_EWS + "FPWW0180049_RGB1_20170510_114356_6.jpg", 1),
    "soybean": ("orthos/soybean/ortho.tif", np.s_[55:65, 370:480]),
}
SYMPTOMS = {
    "yellow": ("orthos/soybean/ortho.tif", np.s_[122:130, 210:310]),
    "brown": (_LESIONS + "00196.jpg", 1),
    "tan": (_LESIONS + "00093.jpg", 1),
    "earthy": SOILS["brown"],  # dead vines on one farm have the colour of the soil on another
}
FINE_M = 0.0175
ROWS, COLUMNS = 4, 8
_PLOT_PX = (200, 100)
"""3.5 m by 1.75 m, with the alley and the furrows."""
_BORDER_PX = 40
_SHADOW = np.array([0.3, 0.33, 0.38], np.float32)


class Measured(NamedTuple):
    severity_pct: np.ndarray
    cover: np.ndarray
    field: FieldReading


class Collage(NamedTuple):
    rgb: np.ndarray
    gsd_m: float
    cells: np.ndarray
    """Polygons that meet edge to edge, in pixels."""
    severity_pct: np.ndarray
    cover: np.ndarray

    def shrunk(self, across, along):
        return np.array([shapely.affinity.scale(cell, across, along) for cell in self.cells])

    def measured(self):
        return measured(self.rgb, self.gsd_m, self.cells)


def measured(rgb, gsd_m, shapes):
    """Each plot's severity and cover by the canopy model, and what it learned, with no files."""
    image = ArrayImage(rgb, rgb.any(axis=2))
    field = learn_field(sample_image(image, gsd_m, shapes))
    runner = Threads(open_segmenter(open_model("canopy")), 1)
    counts = measure(Source(image, field=field), shapes, runner).counts
    plant = counts[:, 1:].sum(axis=1)
    return Measured(100 * counts[:, 2:].sum(axis=1) / np.maximum(plant, 1), plant / counts.sum(axis=1), field)


@functools.cache
def _pixels(data, name, part):
    """A material's real pixels in linear light, from dark to bright."""
    file, where = (SOILS, GREENS, SYMPTOMS)[part][name]
    rgb = np.array(Image.open(data / file).convert("RGB"))
    if isinstance(where, int):
        mask = np.array(Image.open((data / file.replace("images", "masks")).with_suffix(".png"))) == where
        where = cv2.erode(mask.view(np.uint8), np.ones((3, 3))) > 0
    light = LINEAR[rgb[where]].reshape(-1, 3)
    if part == 1:  # without the soil between the leaves
        light = light[light[:, 1] > 1.25 * light[:, 0]]
    return light[np.argsort(light.sum(axis=1))]


def _noise(rng, shape, grain_px):
    field = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), grain_px)
    return field / field.std()


def _evenly(field):
    """A normal field as one that is even from 0 to 1."""
    return 1 / (1 + np.exp(-1.7 * field))


def collage(
    data, soil, green, symptom, *, shares=None, step=4, row_px=17, density=0.95, weeds=(), symptom_level=1.0
):
    """Two-row plots, with pixels of `step` times 1.75 cm. Plots in `weeds` have weedy furrows."""
    rng = np.random.default_rng(0)
    shape = (ROWS * _PLOT_PX[0] + 2 * _BORDER_PX, COLUMNS * _PLOT_PX[1] + 2 * _BORDER_PX)
    y, x = np.indices(shape) - _BORDER_PX
    inside = (y >= 0) & (x >= 0) & (y < ROWS * _PLOT_PX[0]) & (x < COLUMNS * _PLOT_PX[1])
    plot = np.where(inside, y // _PLOT_PX[0] * COLUMNS + x // _PLOT_PX[1], 0)
    if shares is None:
        shares = rng.permutation(np.linspace(-0.15, 1.1, ROWS * COLUMNS).clip(0, 1))
    ragged = 2.5 * _noise(rng, shape, 3)
    from_row = np.abs(np.abs(x % _PLOT_PX[1] - 49.5) - 23)
    in_rows = (from_row < row_px + ragged) & (np.abs(y % _PLOT_PX[0] - 99.5) < 4.7 * max(row_px, 17) + ragged)
    crop = inside & in_rows & (_evenly(_noise(rng, shape, 0.6)) < density)
    disease = (_noise(rng, shape, 1.2) + _noise(rng, shape, 8)) / np.sqrt(2)
    sick = crop & (_evenly(disease) < np.broadcast_to(shares, ROWS * COLUMNS)[plot])
    weedy = inside & np.isin(plot, weeds) & ~crop & (_noise(rng, shape, 4) > 0)

    def paint(name, part, grain_px):
        pixels = _pixels(data, name, part)
        return pixels[(_evenly(_noise(rng, shape, grain_px)) * (len(pixels) - 1)).astype(int)]

    light = paint(soil, 0, 0.8) * np.exp(0.1 * _noise(rng, shape, 15))[..., None]
    light[np.roll(crop, (3, 4), (0, 1))] *= _SHADOW
    leaves = paint(green, 1, 0.6) * np.exp(rng.normal(0, (0.06, 0.04, 0.06), (ROWS * COLUMNS, 3)))[plot]
    light[crop | weedy] = leaves[crop | weedy]
    symptoms = paint(symptom, 2, 0.6)
    # Each picture had its own exposure. Dead and yellow leaves reflect about as much green as live ones.
    light[sick] = symptoms[sick] * symptom_level * leaves[..., 1].mean() / symptoms[..., 1].mean()
    light = cv2.resize(light.astype(np.float32), None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    corners = [(column * _PLOT_PX[1], row * _PLOT_PX[0]) for row in range(ROWS) for column in range(COLUMNS)]
    boxes = [np.add([*at, at[0] + _PLOT_PX[1], at[1] + _PLOT_PX[0]], _BORDER_PX) / step for at in corners]
    crop_px, sick_px = (np.bincount(plot[each], minlength=ROWS * COLUMNS) for each in (crop, sick))
    return Collage(
        to_bytes(cv2.GaussianBlur(light, (0, 0), 0.5)),
        FINE_M * step,
        shapely.box(*np.transpose(boxes)),
        100 * sick_px / np.maximum(crop_px, 1),
        crop_px / np.prod(_PLOT_PX),
    )
