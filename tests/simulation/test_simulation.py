import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st
from rasterio.features import rasterize

import geoleaf
from geoleaf import GeoleafError
from geoleaf.core.grid import Window
from geoleaf.scenes.simulation import simulate_trial
from geoleaf.simulation.epidemic import sow
from geoleaf.simulation.field import CHECKS, SimulatedField, field_coordinates
from geoleaf.simulation.painting import Painter

TINY = {"rows": 2, "columns": 3, "gsd_m": 0.04}


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    return simulate_trial(tmp_path_factory.mktemp("trial"), rows=3, columns=12)


@pytest.fixture(scope="module")
def truth(trial):
    return pd.read_csv(trial.truth, dtype={"plot_id": str})


def pixels(path):
    with rasterio.open(path) as raster:
        return raster.read()


def test_each_flight_is_dated_tagged_and_covers_the_plots(trial):
    plots = gpd.read_file(trial.plots)
    assert len(trial.orthomosaics) == 4
    for path, date in zip(trial.orthomosaics, trial.dates, strict=True):
        with rasterio.open(path) as raster:
            assert date.isoformat() in path.name and raster.tags()["GEOLEAF_SIMULATED"] == "1"
            assert raster.crs == plots.crs and raster.res == (0.02, 0.02)
            assert shapely.box(*raster.bounds).contains(plots.union_all())
            assert raster.read(4)[
                rasterize(plots.geometry, raster.shape, transform=raster.transform) > 0
            ].all()


def test_every_genotype_is_once_in_each_replicate(trial):
    plots = gpd.read_file(trial.plots)
    assert list(plots) == ["plot_id", "genotype", "rep", "block", "row", "column", "geometry"]
    assert plots["plot_id"].is_unique and not plots.duplicated(["row", "column"]).any()
    assert pd.crosstab(plots["genotype"], plots["rep"]).to_numpy().tolist() == [[1, 1, 1]] * 12


def test_disease_only_grows_and_strips_the_susceptible_check(trial, truth):
    progress = truth.pivot(index="plot_id", columns="date", values="total_severity_pct")
    assert (np.diff(progress) > -0.5).all() and progress.iloc[:, 0].median() < 5
    last = gpd.read_file(trial.plots).merge(truth[truth["date"] == truth["date"].max()])
    resistant, susceptible = (last[last["genotype"] == name].mean(numeric_only=True) for name in CHECKS)
    assert resistant["severity_pct"] < 20 and susceptible["severity_pct"] > 70
    assert susceptible["plant_frac"] < 0.75 * resistant["plant_frac"]


def test_disease_arrives_from_the_first_plots_corner():
    rng = np.random.default_rng(0)
    plots = SimulatedField(12, 40).plots(rng)
    midpoint_day = pd.Series(sow(plots, rng).midpoint_day)
    assert min(midpoint_day.corr(plots[axis]) for axis in ("row", "column")) > 0.2


def test_ratings_follow_the_truth_with_noise(trial, truth):
    rated = pd.read_csv(trial.ratings, dtype={"plot_id": str}).merge(truth)
    assert len(rated) == 14 and set(rated["date"]) == {trial.dates[-1].isoformat()}
    assert rated["rating"].isin(range(1, 10)).all()
    assert 0.8 < rated["rating"].corr(rated["total_severity_pct"]) < 0.995


def test_canopy_recovers_the_simulated_ranking(trial, truth, tmp_path):
    run = geoleaf.score(trial.orthomosaics[-1], tmp_path / "run", plots=trial.plots)
    both = run.plots.merge(truth, on=["plot_id", "date"], suffixes=("", "_true"))
    assert run.record.simulated and len(both) == 36
    assert both["severity_pct"].corr(both["severity_pct_true"], method="spearman") > 0.98
    assert (both["severity_pct"] - both["severity_pct_true"]).abs().mean() < 5
    assert (both["green_cover"] - both["green_cover_true"]).abs().max() < 0.06


def test_a_picture_depends_on_its_seed_and_day_alone(tmp_path):
    season = simulate_trial(tmp_path / "season", days=(42, 0), **TINY)
    same, other = (simulate_trial(tmp_path / str(seed), seed=seed, days=[42], **TINY) for seed in (0, 1))
    assert np.array_equal(pixels(season.orthomosaics[1]), pixels(same.orthomosaics[0]))
    assert season.ratings.read_text() == same.ratings.read_text()
    assert not np.array_equal(pixels(other.orthomosaics[0]), pixels(same.orthomosaics[0]))


def test_blocks_join_without_a_seam():
    field, rng = SimulatedField(2, 3), np.random.default_rng(0)
    painter, grid = Painter(field, sow(field.plots(rng), rng), 0.02, rng), field.grid(0.02)
    block = Window(200, 180, 290, 300)
    padded = block.grown(painter.halo_px)
    whole = painter.paint(painter.patch(grid), 42)[0][block.slices(grid.window)]
    alone = painter.paint(painter.patch(grid.cropped(padded)), 42)[0][block.slices(padded)]
    assert (np.abs(whole.astype(int) - alone) > 1).mean() < 1e-3


@given(st.integers(1, 4), st.sampled_from([6, 9, 12]), st.floats(0.07, 0.25))
def test_truth_is_counted_in_the_polygons_that_are_written(rows, columns, gsd_m):
    field = SimulatedField(rows, columns)
    grid, shapes = field.grid(gsd_m), field.plots(np.random.default_rng(0)).geometry
    plot, inside = field.plot_at(*field_coordinates(grid))
    burnt = rasterize(zip(shapes, shapes.index, strict=True), plot.shape, fill=-1, transform=grid.transform)
    assert (np.where(inside, plot, -1) != burnt).sum() <= 2  # float32 may round a pixel on an edge either way


@pytest.mark.parametrize(
    ("options", "message"),
    [({"days": ()}, "at least one day"), ({"columns": 4}, "multiple of 3"), ({"gsd_m": 2}, "Give metres")],
)
def test_impossible_trials_are_refused(tmp_path, options, message):
    with pytest.raises(GeoleafError, match=message):
        simulate_trial(tmp_path / "trial", **TINY | options)
    assert not (tmp_path / "trial").exists()


def test_a_users_own_layout_is_never_replaced(tmp_path):
    (tmp_path / "plots.gpkg").write_text("mine")
    with pytest.raises(GeoleafError, match="will not replace"):
        simulate_trial(tmp_path, days=[0], overwrite=True, **TINY)
    assert (tmp_path / "plots.gpkg").read_text() == "mine"
