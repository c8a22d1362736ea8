import numpy as np
import pytest
from PIL import Image

from geoleaf.models.store import open_model
from geoleaf.outputs.overlay import write_overlay
from geoleaf.outputs.palette import class_colours, to_rgb


@pytest.mark.parametrize("side_px", [20, 224, 800])
def test_the_legend_shows_every_class_however_small_the_picture(tmp_path, side_px):
    card = open_model("leaf").card
    rgb = np.zeros((side_px, side_px, 3), np.uint8)
    write_overlay(rgb, rgb[..., 0], card, [], tmp_path / "overlay.png")
    legend = np.array(Image.open(tmp_path / "overlay.png"))[side_px:]
    for colour in class_colours(card):
        assert (legend == to_rgb(colour)).all(axis=2).sum() >= 16 * 16
    assert (legend[:, -5:] == 255).all()
