import dataclasses
import json

import geopandas as gpd
import pytest
import rasterio
from affine import Affine

import geoleaf
from geoleaf import GeoleafError
from geoleaf.simulation import simulate_trial
from geoleaf.workflows import align as workflow
from tests.support.layouts import X0, Y0, rectangle, write_layout
from tests.support.row_crops import DEAD, GREEN, SOIL, YELLOW, RowCrop, error_m

SMALL = RowCrop(columns=6, ranges=3, length=3.0, alley=0.7, margin=4, pixel=0.06)
ENDLESS = (40, 40, 40, 40)


def small(**changes):
    return dataclasses.replace(SMALL, **changes)


def column_of(column, colour):
    return {(column, range_): colour for range_ in range(SMALL.ranges)}


@pytest.fixture
def align(tmp_path, monkeypatch):
    """Without the picture, which takes longer than the search and has its own test."""
    monkeypatch.setattr(workflow, "draw_alignment", lambda *arguments: arguments[-1].touch())
    return lambda *inputs, **options: geoleaf.align(*inputs, tmp_path / "a.gpkg", overwrite=True, **options)


def test_the_command_reports_the_move_and_keeps_the_columns(tmp_path, cli):
    flight = SMALL.write(tmp_path / "flight.tif", drift=(1.2, -0.9))
    plots = SMALL.off(SMALL.plots(), turn_deg=1.5).assign(genotype="$x_1$", column=7)
    plots.to_crs(4326).to_file(tmp_path / "in.gpkg")
    result = cli("align", tmp_path / "in.gpkg", flight, "-o", tmp_path / "out.gpkg", "--progress", "json")
    report = json.loads(result.stdout.splitlines()[-1])
    move = [report[key] for key in ("east_m", "north_m", "clockwise_deg")]
    assert move == pytest.approx([1.2, -0.9, 1.5], abs=0.1)
    assert report["confidence"] == "high"
    moved = gpd.read_file(tmp_path / "out.gpkg")
    assert error_m(moved, SMALL.plots().translate(1.2, -0.9)) < 0.05
    assert moved.crs == 4326 and moved.iloc[0][["plot_id", "genotype", "column"]].tolist() == [
        "1",
        "$x_1$",
        7,
    ]
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("trial", "inset"),
    [
        (small(rows=1, columns=10), (0, 0)),
        (small(rows=4, columns=4, turn_deg=70), (0.75, 0.5)),
        (small(colours=column_of(0, DEAD) | column_of(5, YELLOW)), (0.1, 0.35)),
        (small(surround=GREEN, margin=6), (0, 0)),
        (small(weeds=0.15), (0, 0)),
    ],
    ids=["one row", "inner rows", "dead and yellow edges", "in grass", "weedy"],
)
def test_one_whole_plot_off_is_corrected(tmp_path, align, trial, inset):
    flight, truth = trial.write(tmp_path / "flight.tif"), trial.plots(inset)
    for off in [(trial.width, 0, 0), (-trial.width - 0.2, trial.length, -2)]:
        result = align(trial.off(truth, *off), flight)
        assert error_m(result.plots, truth) < (0.1 if trial.weeds else 0.05)
        assert result.confidence == "high"


def test_a_canopy_closed_across_the_rows_is_placed_by_the_alleys_and_edges(tmp_path, align):
    trial = small(row_share=3)
    result = align(trial.off(trial.plots(), 1.1, -0.8, 1), trial.write(tmp_path / "flight.tif"))
    assert error_m(result.plots, trial.plots()) < 0.1
    assert result.confidence == "moderate"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"row_share": 0}, "almost no crop"),
        ({"row_share": 0, "weeds": 0.15}, "no rows or alleys"),
        ({"row_share": 3, "alley": 0}, "no rows or alleys"),
        ({"row_share": 3, "borders": (40, 40, 0, 0)}, "closed in one direction"),
    ],
)
def test_what_cannot_be_settled_is_not_moved(tmp_path, align, changes, cause):
    trial = small(**changes)
    with pytest.raises(GeoleafError, match=cause):
        align(trial.off(trial.plots(), trial.width), trial.write(tmp_path / "flight.tif"))
    assert [path.name for path in tmp_path.iterdir()] == ["flight.tif"]


@pytest.mark.parametrize(
    "changes",
    [{"borders": ENDLESS}, {"borders": (0, 2, 0, 0), "margin": 6}, {"colours": column_of(0, SOIL)}],
    ids=["other trials", "unlisted borders", "a lost line"],
)
def test_among_like_places_only_a_layout_that_sits_on_one_is_refined(tmp_path, align, changes):
    trial = small(**changes)
    flight, there = trial.write(tmp_path / "flight.tif"), trial.off(trial.plots(), trial.width)
    result = align(trial.off(there, 0.1, -0.15, 0.5), flight)
    assert error_m(result.plots, there) < 0.06
    assert not result.is_proven and "identity unproven" in result.summary
    with pytest.raises(GeoleafError, match="more than one place"):
        align(trial.off(there, 0.3, 0.8), flight)


def test_a_refusal_does_not_advise_what_was_given(tmp_path, align):
    trial = small(row_share=0)
    with pytest.raises(GeoleafError) as refusal:
        align(trial.plots(), trial.write(tmp_path / "flight.tif"), max_shift="40cm")
    assert "--max-shift" not in str(refusal.value)


@pytest.mark.parametrize("day", [31, 73])
def test_a_layout_that_fits_real_wheat_between_other_trials_stays_there(data, align, day):
    plots = gpd.read_file(data / "trials/wheat/plots/Shapefile.shp")
    flight = next((data / "trials/wheat/flights").glob(f"*_DAP_{day}_*"))
    result = align(plots, flight, plot_id="PLOT", bands="1,2,3")
    assert error_m(result.plots, plots) < 0.25 and not result.is_proven


def test_borders_listed_in_the_layout_file_settle_it(tmp_path, align):
    trial = small(borders=(2, 0, 0, 0), turn_deg=0, margin=6)
    layout = write_layout(
        tmp_path, corners=rectangle(12, 9, east=-3), columns=8, ranges=3, border_columns=[2, 0]
    )
    result = align(layout, trial.write(tmp_path / "flight.tif", drift=(-1.5, 0.3)))
    assert result.plots.total_bounds - [X0, Y0, X0, Y0] == pytest.approx([-1.5, 0.3, 7.5, 9.3], abs=0.05)


def test_max_shift_chooses_among_like_places_but_not_against_the_edges(tmp_path, align):
    trial = small(borders=ENDLESS)
    result = align(trial.off(trial.plots(), 0.2, 0.1), trial.write(tmp_path / "a.tif"), max_shift="40cm")
    assert error_m(result.plots, trial.plots()) < 0.05
    with pytest.raises(GeoleafError, match="further away than --max-shift"):
        align(SMALL.off(SMALL.plots(), SMALL.width), SMALL.write(tmp_path / "b.tif"), max_shift="40cm")


@pytest.mark.parametrize("later", [{"row_share": 0.8}, {"row_share": 3, "alley": 0}])
def test_a_reference_settles_a_field_without_edges(tmp_path, align, later):
    reference = small(borders=ENDLESS).write(tmp_path / "then.tif")
    flight = small(borders=ENDLESS, **later).write(tmp_path / "now.tif", drift=(1.41, 0.51), flight=1)
    result = align(SMALL.plots(), flight, reference=reference)
    assert error_m(result.plots, SMALL.plots().translate(1.41, 0.51)) < 0.08


def test_a_reference_that_shares_only_rows_and_an_outline_settles_nothing(tmp_path, align):
    trial = small(borders=ENDLESS, turn_deg=0, margin=0.5)
    other = dataclasses.replace(trial, seed=5).write(tmp_path / "now.tif", drift=(1.5, 0), flight=1)
    events = []
    result = align(trial.plots(), other, reference=trial.write(tmp_path / "then.tif"), progress=events.append)
    assert not result.is_proven
    assert any("was of no use" in getattr(event, "message", "") for event in events)


def test_the_simulated_trial_at_the_height_of_its_epidemic(tmp_path, align):
    trial = simulate_trial(tmp_path / "trial", days=(0, 42), rows=3, columns=8, gsd_m=0.04)
    truth, field = gpd.read_file(trial.plots), RowCrop(turn_deg=6)
    for off in [(1.8, 0), (-1.8, 0), (0, 4.5)]:
        assert error_m(align(field.off(truth, *off), trial.orthomosaics[1]).plots, truth) < 0.15
    assert error_m(align(truth, trial.orthomosaics[1], reference=trial.orthomosaics[0]).plots, truth) < 0.05


def test_a_reference_follows_real_imagery_that_is_shifted_by_a_plot_and_turned(tmp_path, data, align):
    reference, plots = data / "orthos/soybean/ortho.tif", gpd.read_file(data / "orthos/soybean/plots.gpkg")
    drift = Affine.translation(0.3, 0.79) @ Affine.rotation(2, tuple(plots.total_bounds[:2]))
    (tmp_path / "now.tif").write_bytes(reference.read_bytes())
    with rasterio.open(tmp_path / "now.tif", "r+") as raster:
        raster.transform = drift @ raster.transform
    result = align(plots, tmp_path / "now.tif", reference=reference)
    assert error_m(result.plots, plots.affine_transform(drift.to_shapely())) < 0.03


def test_soybean_aligns_to_one_place(data, align):
    flight, plots = data / "orthos/soybean/ortho.tif", gpd.read_file(data / "orthos/soybean/plots.gpkg")
    field, events = RowCrop(turn_deg=0), []
    home = align(plots, flight, progress=events.append)
    assert error_m(home.plots, plots) < 0.15
    assert home.confidence == "moderate" and "not ruled out" in events[-1].message
    for off in [(0.25, 0, 2), (0, 0.25, -2), (0, -0.25, 2), (-0.18, 0.18, -2)]:
        assert error_m(align(field.off(plots, *off), flight).plots, home.plots) < 0.05
    assert not align(field.off(plots, 0, 0.79), flight).is_proven
