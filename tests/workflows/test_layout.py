from pathlib import Path

import fiona
import geopandas as gpd
import numpy as np
import pytest
import rasterio.mask
from PIL import Image

import geoleaf
from geoleaf.core import ground
from geoleaf.plots.trial import load_trial
from tests.support.layouts import rectangle, write_layout
from tests.support.row_crops import YELLOW, RowCrop

EXAMPLES = Path(__file__).parents[2] / "plot_layouts"
FIELD = RowCrop(columns=4, ranges=3, turn_deg=33, colours={(1, 0): YELLOW}, margin=1, pixel=0.06)
# The yellow plot is the second of four along the side from corner 0 to corner 1. Counted by hand:
# (first corner, second corner): (plots in a range, its id if straight, its id if serpentine)
YELLOW_IDS = {
    (0, 1): (4, "2", "2"),
    (1, 0): (4, "3", "3"),
    (3, 2): (4, "10", "10"),
    (2, 3): (4, "11", "11"),
    (0, 3): (3, "4", "6"),
    (3, 0): (3, "6", "4"),
    (1, 2): (3, "7", "7"),
    (2, 1): (3, "9", "9"),
}


@pytest.fixture(scope="module")
def flight(tmp_path_factory):
    return FIELD.write(tmp_path_factory.mktemp("field") / "flight.tif")


def layout_from(folder, first, second, order):
    columns = YELLOW_IDS[first, second][0]
    corners = [rectangle(6, 12, 33)[(first + (second - first) * step) % 4] for step in range(4)]
    return write_layout(folder, corners=corners, columns=columns, ranges=12 // columns, order=order)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")  # rasterio's own
@pytest.mark.parametrize("order", ["straight", "serpentine"])
@pytest.mark.parametrize(("first", "second"), YELLOW_IDS)
def test_every_start_and_direction_finds_the_diseased_plot(tmp_path, flight, first, second, order):
    plots = load_trial(layout_from(tmp_path, first, second, order))
    with rasterio.open(flight) as raster:
        reds = [rasterio.mask.mask(raster, [shape], crop=True)[0][0] for shape in plots.buffer(-0.1)]
    is_yellow = [(red > 185).mean() > 0.05 for red in reds]
    assert list(plots["plot_id"][is_yellow]) == [YELLOW_IDS[first, second][1 if order == "straight" else 2]]


def test_score_takes_the_layout_file(tmp_path, flight):
    plots = geoleaf.score([flight], tmp_path / "run", plots=layout_from(tmp_path, 0, 3, "serpentine")).plots
    assert list(plots["plot_id"][plots["severity_pct"] > 30]) == ["6"]


def test_the_command_writes_plots_and_a_picture_over_the_imagery(tmp_path, flight, cli):
    layout = write_layout(tmp_path, corners=rectangle(6, 12, 33), columns=4, ranges=3, id_prefix="$\\x")
    (tmp_path / "book.csv").write_text("row,col,genotype\n1,2,=1+1\n")
    words = ["layout", layout, "-o", tmp_path / "plots.gpkg", "--ortho", flight]
    result = cli(*words, "--field-book", tmp_path / "book.csv")
    assert "12 plots; the first is 1.50 m by 4.00 m" in result.stdout
    assert "Plots with no row in" in result.stderr
    with fiona.open(tmp_path / "plots.gpkg") as layer:
        second = list(layer)[1].properties
    assert [second[key] for key in ("plot_id", "column", "range", "genotype")] == ["$\\x2", 2, 1, "=1+1"]
    picture = np.asarray(Image.open(tmp_path / "plots.png").convert("RGB")).astype(int)
    assert (np.abs(picture - YELLOW).max(axis=2) < 25).mean() > 0.003
    assert cli(*words).exit_code == 2


def test_a_users_own_picture_is_never_replaced(tmp_path):
    Image.new("RGB", (4, 4)).save(tmp_path / "plots.png")
    for _ in range(2):
        result = geoleaf.layout(write_layout(tmp_path), tmp_path / "plots.gpkg", overwrite=True)
        assert result.picture == tmp_path / "plots-preview.png" and result.picture.exists()
    assert Image.open(tmp_path / "plots.png").size == (4, 4)


def test_a_refusal_leaves_nothing_behind(tmp_path, flight, cli):
    layout = write_layout(tmp_path, corners=rectangle(6, 10, east=500))
    result = cli("layout", layout, "-o", tmp_path / "plots.gpkg", "--ortho", flight)
    assert result.exit_code == 2 and "No plot overlaps the imagery" in result.stderr
    assert list(tmp_path.iterdir()) == [layout]


def areas_m2(plots):
    return ground.in_metres(plots.geometry).area.to_numpy()


def test_the_peanut_example():
    plots = load_trial(EXAMPLES / "peanut_leaf_spot.toml")
    assert len(plots) == 530
    assert areas_m2(plots) == pytest.approx(1.8 * 7.6, rel=0.002)


def test_the_uneven_alleys_example():
    plots = load_trial(EXAMPLES / "uneven_alleys.toml")
    shapes = gpd.GeoSeries(plots.set_index(["column", "range"]).geometry)
    alleys = [shapes[1, n].distance(shapes[1, n + 1]) for n in range(1, 6)]
    assert alleys == pytest.approx([0.8, 0.8, 3, 0.8, 0.8], abs=0.01)
    assert list(plots["plot_id"][[0, 11, 12]]) == ["101", "112", "201"]


def test_the_alpha_lattice_example():
    events = []
    book = EXAMPLES / "alpha_lattice_book.csv"
    plots = load_trial(EXAMPLES / "alpha_lattice.toml", field_book=book, progress=events.append)
    assert not events
    assert (plots.groupby("rep")["genotype"].nunique() == 20).all() and len(plots) == 60
    pairs = plots.merge(plots, on=["rep", "block"]).query("genotype_x < genotype_y")
    assert not pairs.duplicated(["genotype_x", "genotype_y"]).any()


def test_the_two_blocks_example():
    plots = load_trial(EXAMPLES / "two_blocks.toml")
    assert plots["layout_block"].value_counts().to_dict() == {"sprayed": 31, "unsprayed": 31}
    assert areas_m2(plots) == pytest.approx(1.5 * 5, rel=0.01)
