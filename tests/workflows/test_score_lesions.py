"""Lesions are painted one by one, so their number, classes and sizes are known."""

from dataclasses import replace

import cv2
import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from affine import Affine

import geoleaf
from geoleaf import GeoleafError
from geoleaf.core.events import Progress
from geoleaf.files.records import write_record
from geoleaf.models.crf.settings import CrfSettings
from geoleaf.outputs.run_folder import read_run, write_run
from geoleaf.survey import running
from geoleaf.workflows import score
from tests.support import blobs, cameras, painted, runs
from tests.support.cameras import Shot

FIELD = blobs.thousand_lesions()
TRANSFORM = Affine(0.01, 0, 0, 0, -0.01, 4.16)
SHARES = ["plant_frac", "healthy_frac", "infected_frac", "dead_frac", "green_cover", "severity_pct", "score"]


@pytest.fixture(autouse=True)
def blob_detector(monkeypatch):
    usual = running.open_predictor
    monkeypatch.setattr(
        running,
        "open_predictor",
        lambda model, *rest, **named: (
            blobs.BlobDetector(model.card) if model.card.finds_objects else usual(model, *rest, **named)
        ),
    )


@pytest.fixture
def unwritten(monkeypatch):
    """For tests of the numbers alone: drawing the maps takes longer than they do."""
    monkeypatch.setattr(score, "write_run", lambda run, folder: (folder / "run.json").write_text("{}"))


def plots_of(*boxes):
    ids = [f"0{number}" for number in range(1, len(boxes) + 1)]
    return gpd.GeoDataFrame(
        {"plot_id": ids}, geometry=[shapely.box(*box) for box in boxes], crs=painted.LOCAL
    )


HALVES = plots_of((0, 0, 3.2, 4.16), (3.2, 0, 6.56, 4.16))


def ortho(path, classes=FIELD, transform=TRANSFORM, **options):
    return painted.write_raster(path, painted.COLOURS[classes].transpose(2, 0, 1), transform, **options)


def spotted_plots(tmp_path):
    """Plots of 1 m2: eight rust spots in four quadrats and one of blight; spotless; bare; out of view."""
    classes = np.full((100, 300), blobs.LEAF, np.uint8)
    for x in (3, 14, 28, 39, 53, 62, 78, 89):
        classes[61:65, x : x + 5] = blobs.RUST
    classes[5:15, 5:15], classes[:, 200:] = blobs.BLIGHT, blobs.SOIL
    plots = plots_of(*[(x, 0, x + 1, 1) for x in (0, 1, 2, 5)]).to_crs(painted.UTM)
    return {"images": ortho(tmp_path / "a.tif", classes, Affine(0.01, 0, 0, 0, -0.01, 1)), "plots": plots}


def values(table, column):
    return [None if pd.isna(each) else pytest.approx(each, rel=1e-3) for each in table[column]]


def test_a_thousand_lesions_count_the_same_at_any_tile_size(tmp_path, score_painted, unwritten):
    image, layers = ortho(tmp_path / "a.tif"), []
    for size in ((64, 64), (83, 101), None, (800, 800)):
        model = painted.colour_model(tmp_path / "m.onnx", size=size)
        run = score_painted(image, plots=HALVES, model=model, lesions=True)
        assert run.plots["lesion_count"].sum() == len(run.lesions) == 1000
        layers.append(run.lesions)
        pd.testing.assert_frame_equal(run.lesions, layers[0])
    assert run.lesions["area_mm2"].sum() == pytest.approx(100 * (FIELD == blobs.RUST).sum())
    assert run.lesions["confidence"].between(0.25, 1).all()
    plain = score_painted(image, plots=HALVES, model=model)
    pd.testing.assert_frame_equal(run.plots[plain.plots.columns], plain.plots)
    assert plain.lesions is None
    assert "lesion_count" not in plain.plots


@pytest.mark.parametrize("task", ["semantic", "detect"])
@pytest.mark.parametrize("overlap_px", [0, 45])
def test_a_lesion_where_two_rasters_meet_counts_once(tmp_path, score_painted, unwritten, task, overlap_px):
    classes = FIELD[:104].copy()
    if task == "detect":  # a detector takes the two arms of a cut ring for two objects
        classes[:] = blobs.LEAF
        for row, column in np.ndindex(6, 40):
            classes[16 * row + 12 : 16 * row + 20, 16 * column + 12 : 16 * column + 20] = blobs.RUST
    start = 208 - overlap_px
    west = ortho(tmp_path / "west.tif", classes[:, :208])
    east = ortho(tmp_path / "east.tif", classes[:, start:], TRANSFORM @ Affine.translation(start, 0))
    how = {"lesions": True} if task == "semantic" else {"model": blobs.model_folder(tmp_path / "m")}
    whole = score_painted(ortho(tmp_path / "whole.tif", classes), plots=HALVES, **how)
    parts = score_painted([west, east], plots=HALVES, **how)
    assert len(parts.lesions) == 240
    columns = list(whole.record.lesion_columns)
    pd.testing.assert_frame_equal(parts.plots[columns], whole.plots[columns])
    np.testing.assert_allclose(sorted(parts.lesions.geometry.x), sorted(whole.lesions.geometry.x), atol=1e-4)


def test_specks_are_left_out_but_not_the_small_parts_of_a_lesion(tmp_path, score_painted, unwritten):
    classes = np.full((40, 100), blobs.LEAF, np.uint8)
    classes[5:9, 48:52] = classes[20:22, 48:50] = classes[30:33, 10:14] = classes[2, 2] = blobs.RUST
    west = ortho(tmp_path / "west.tif", classes[:, :50])
    east = ortho(tmp_path / "east.tif", classes[:, 50:], TRANSFORM @ Affine.translation(50, 0))
    run = score_painted([west, east], plots=HALVES, lesions=True, min_lesion="3.6cm")  # 10.2 pixels
    assert values(run.lesions, "area_mm2") == [1600, 1200]


def test_columns_are_empty_where_nothing_could_be_counted_and_survive_rewriting(tmp_path, score_painted):
    run = score_painted(output=tmp_path / "run", lesions=True, **spotted_plots(tmp_path))
    assert values(run.plots, "lesion_count") == values(run.plots, "lesions_per_m2") == [8, 0, None, None]
    assert values(run.plots, "lesion_median_mm2") == [2000, None, None, None]
    assert values(run.plots, "infected_incidence") == [4 / 16, 0, None, None]
    assert run.lesions.iloc[0][["x0_px", "y0_px", "x1_px", "y1_px"]].tolist() == [3, 61, 8, 65]
    assert run.lesions.within(run.plots.geometry[0]).all()
    (tmp_path / "again").mkdir()
    write_run(read_run(tmp_path / "run"), tmp_path / "again")
    pd.testing.assert_frame_equal(read_run(tmp_path / "again").lesions, run.lesions, check_dtype=False)
    assert (tmp_path / "again/plots.csv").read_text() == (tmp_path / "run/plots.csv").read_text()


@pytest.mark.parametrize("task", ["detect", "instance"])
def test_a_detector_gives_counts_and_no_severity(tmp_path, score_painted, task):
    model = blobs.model_folder(tmp_path / "m", task=task)
    score_painted(output=tmp_path / "run", model=model, **spotted_plots(tmp_path))
    run = read_run(tmp_path / "run")
    table, has_masks = run.plots, task == "instance"
    assert values(table, "lesion_count") == [9, 0, 0, None]
    assert values(table, "blight_count") == [1, 0, 0, None]
    assert values(table, "rust_incidence") == [4 / 16, 0, 0, None]
    assert values(table, "lesion_median_mm2")[0] == (2000 if has_masks else None)
    assert table[SHARES].isna().all(axis=None)
    assert list(table["flags"]) == ["", "", "", "not_imaged"]
    assert dict(zip(run.lesions["class"], run.lesions["confidence"], strict=True)) == {
        "rust": 0.9,
        "blight": 0.6,
    }
    assert run.lesions["area_mm2"].notna().tolist() == [has_masks] * 9
    assert bool(list((tmp_path / "run").rglob("*.tif"))) == ("rust_px" in run.observations) == has_masks
    assert values(table, "rust_frac")[0] == 0.016 if has_masks else "rust_frac" not in table


def test_healthy_objects_and_doubtful_ones_are_not_lesions(tmp_path, score_painted, unwritten):
    classes = [
        *blobs.CLASSES[:1],
        {"name": "lesion", "role": "infected"},
        {"name": "leaf", "role": "healthy"},
    ]
    field = spotted_plots(tmp_path) | {"model": blobs.model_folder(tmp_path / "m", classes=classes)}
    first = score_painted(**field).plots.iloc[0]
    assert first[["lesion_count", "lesion_class_count", "leaf_count"]].tolist() == [8, 8, 1]
    assert score_painted(**field, min_confidence=0.7).plots["leaf_count"][0] == 0


def test_plots_that_overlap_share_a_lesion_and_a_curved_one_is_not_lost(tmp_path, score_painted, unwritten):
    classes = np.full((100, 200), blobs.LEAF, np.uint8)
    cv2.circle(classes, (50, 50), 30, blobs.RUST, 3)
    classes[48:52, 148:152] = blobs.RUST
    plots = plots_of((0, 0, 1, 1), (1, 0, 1.6, 1), (1.4, 0, 2, 1))
    plots.loc[0, "geometry"] = plots.geometry[0].difference(shapely.box(0.4, 0.4, 0.6, 0.6))
    image = ortho(tmp_path / "a.tif", classes, Affine(0.01, 0, 0, 0, -0.01, 1))
    assert list(score_painted(image, plots=plots, lesions=True).lesions["plot_id"]) == ["01", "02", "03"]


@pytest.mark.parametrize("task", ["semantic", "instance"])
def test_an_interrupted_count_resumes(tmp_path, score_painted, unwritten, task):
    def press_ctrl_c(event):
        if isinstance(event, Progress) and event.stage.startswith("Segmenting") and event.done == 3:
            raise KeyboardInterrupt

    model = painted.colour_model(tmp_path / "m.onnx", size=(64, 64))
    model = model if task == "semantic" else blobs.model_folder(tmp_path / "m", task=task)
    field = spotted_plots(tmp_path) | {"model": model, "lesions": True}
    with pytest.raises(KeyboardInterrupt):
        score_painted(output=tmp_path / "out", progress=press_ctrl_c, **field)
    resumed = score_painted(output=tmp_path / "out", **field)
    assert "Resuming" in resumed.record.notices[-1]
    pd.testing.assert_frame_equal(resumed.lesions, score_painted(**field).lesions)


@pytest.mark.parametrize("task", ["semantic", "detect"])
def test_frames_count_a_lesion_once_though_placed_further_apart_than_it_is_wide(
    tmp_path, score_painted, unwritten, task
):
    world = (painted.COLOURS[blobs.LEAF] + cameras.mottle((150, 170)).repeat(10, 0).repeat(10, 1)).astype(
        "u1"
    )
    world[400:1100, 400:1300] = painted.COLOURS[blobs.LEAF] + cameras.mottle((700, 900))
    for x, y in blobs.scattered(300, (0.8, 0.8), (6.2, 4.2), 0.13):
        centre = round((x - cameras.WEST) * 100), round((cameras.NORTH - y) * 100)
        cv2.circle(world, centre, 3, painted.COLOURS[blobs.RUST].tolist(), -1)
    errors_m = [(0.09, 0.05), (-0.08, 0.06), (0.07, -0.08), (-0.09, -0.04)]
    for number, (x, y) in enumerate([(2.4, 1.7), (4.6, 1.6), (2.5, 3.3), (4.5, 3.4)]):
        shot = Shot(x, y, yaw_deg=5 * number)
        tags = cameras.dji_tags(shot, yaw_error_deg=0.4 * (number - 2))
        at = np.add((x, y), errors_m[number])
        size = {"ExifImageWidth": 1600, "ExifImageHeight": 1200}
        cameras.save(tmp_path / f"flight/{number}.jpg", shot.view(world), at=at, xmp=tags, **size)
    colours = painted.COLOURS[[blobs.LEAF, blobs.RUST]]
    model = painted.colour_model(tmp_path / "m.onnx", names=("healthy", "rust"), colours=colours)
    model = model if task == "semantic" else blobs.model_folder(tmp_path / "m")
    run = score_painted(tmp_path / "flight", plots=plots_of((0.5, 0.5, 6.5, 4.5)), model=model, lesions=True)
    assert run.images["lesion_count"].sum() > 900
    assert run.lesions["image"].nunique() == 4
    assert run.plots["lesion_count"][0] == len(run.lesions) == 300
    assert values(run.plots, "lesions_per_m2") == [300 / 24]
    if task == "semantic":
        assert run.plots["lesion_median_mm2"][0] == pytest.approx(2900, rel=0.15)


def photo(path, rust=0, blight=0):
    classes = np.full((100, 200), blobs.LEAF, np.uint8)
    classes[:40, np.arange(200) % 20 < 10] = blobs.SOIL  # enough edges to be judged sharp
    for number in range(rust + blight):
        classes[60:66, 20 * number + 1 : 20 * number + 7] = blobs.RUST if number < rust else blobs.BLIGHT
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), painted.COLOURS[classes][..., ::-1])


def test_a_plot_has_the_mean_count_of_its_photos(tmp_path, score_painted):
    for name, count in {"0101/a": 6, "0101/b": 0, "0101/c": 3, "0102/a": 3, "stray": 1}.items():
        photo(tmp_path / f"photos/{name}.png", count)
    score_painted(tmp_path / "photos", tmp_path / "run", gsd="1cm", lesions=True)
    run, images = read_run(tmp_path / "run"), pd.read_csv(tmp_path / "run/images.csv")
    assert list(images["lesion_count"]) == [6, 0, 3, 3, 1]
    assert values(run.plots, "lesion_count") == [3, 3, None]
    assert values(run.plots, "lesions_per_m2") == [1.5, 1.5, None]
    assert values(run.plots, "lesion_median_mm2") == [3600, 3600, None]
    assert values(run.plots, "infected_incidence") == [2 / 3, 1, None]
    assert list(run.lesions["plot_id"].fillna("")) == ["0101"] * 9 + ["0102"] * 3 + [""]
    assert run.lesions.geometry.isna().all()


def test_a_photo_of_unknown_scale_is_framed_and_has_no_sizes(tmp_path, score_painted, unwritten):
    photo(tmp_path / "photos/0101/a.png", 2)
    model = blobs.model_folder(tmp_path / "m", task="instance", gsd_range_m=None, framing={"photo_px": 100})
    run = score_painted(tmp_path / "photos", model=model)
    assert run.plots["lesion_count"][0] == 2
    assert run.plots[["lesions_per_m2", "lesion_median_mm2"]].isna().all(axis=None)
    np.testing.assert_allclose(run.lesions.filter(like="_px").iloc[1], [21, 60, 27, 66], atol=1)


def test_a_detector_of_unknown_scale_is_refused_for_an_orthomosaic(tmp_path, score_painted):
    with pytest.raises(GeoleafError, match=r"no known scale.*--gsd"):
        score_painted(model=blobs.model_folder(tmp_path / "m", gsd_range_m=None))


def test_each_photo_goes_to_the_model_for_its_part(tmp_path, cli, rule_model):
    stem_classes = [blobs.CLASSES[0], *({"name": name, "role": "infected"} for name in ("Rust", "canker"))]
    leaf = blobs.model_folder(tmp_path / "leaves", name="leaves", part="leaf")
    stem = blobs.model_folder(tmp_path / "stems", name="stems", part="Pseudo stem", classes=stem_classes)
    parts = {"a": "Leaf ", "b": "pseudo_stem", "c": "corm", "d": ""}
    for name, counts in zip(parts, [(2, 1), (0, 4), (5, 0), (1, 0)], strict=True):
        photo(tmp_path / f"photos/{name}.png", *counts)
    lines = [f"{name}.png,0101,{part}" for name, part in parts.items()]
    (tmp_path / "list.csv").write_text("\n".join(["image,plot_id,Plant part", *lines]))
    painted.plots().to_file(tmp_path / "plots.gpkg")
    words = ["score", tmp_path / "photos", "--plots", tmp_path / "plots.gpkg", "--gsd", "1cm"]
    words += ["--manifest", tmp_path / "list.csv", "--model", leaf, "--model", stem]
    result = cli(*words, "-o", tmp_path / "run")
    assert "4 canker" in result.output, result.output
    run = read_run(tmp_path / "run")
    assert list(run.images["model"].fillna("")) == ["leaves", "stems", "", ""]
    assert list(run.images["flags"]) == ["", "", "no_model", "no_model"]
    expected = {
        "lesion_count": 3.5,
        "rust_count": 1,
        "rust_incidence": 0.5,
        "canker_count": 4,
        "blight_count": 1,
    }
    expected |= {"leaf_part_lesion_count": 3, "pseudo_stem_part_lesion_count": 4, "n_images": 2}
    assert run.plots.iloc[0][list(expected)].to_dict() == expected
    assert [each.card.name for each in run.record.models] == ["leaves", "stems"]

    # A model that names no part takes the rest, and it alone measures severity.
    assert cli(*words, "--model", rule_model, "-o", tmp_path / "mixed").exit_code == 0
    run = read_run(tmp_path / "mixed")
    assert values(run.images, "severity_pct") == [None, None, 1.125, 0.225]
    assert run.plots.iloc[0][["severity_pct", "lesion_count", "n_images"]].tolist() == [0.675, 3.5, 4]


def test_a_calibration_does_not_cross_between_plain_and_refined(tmp_path, score_painted, unwritten):
    write_record(CrfSettings(colour_width=1000, lightness_width=1000, weight=50), tmp_path / "blunt.json")
    field = spotted_plots(tmp_path)
    plain, refined = (score_painted(refine=each, **field) for each in (None, tmp_path / "blunt.json"))
    assert refined.plots["infected_frac"][0] < plain.plots["infected_frac"][0] / 2
    assert refined.record.settings["refine"]["weight"] == 50
    assert refined.record.models[0].sha256 == plain.record.model_sha256
    infected = np.linspace(0, 0.5, 30)
    rated = runs.make_run(runs.measured(infected, 0 * infected, 0.8 + 0 * infected))
    record = rated.record.model_copy(update={"model_sha256": plain.record.model_sha256})
    runs.save(replace(rated, record=record, plots=rated.plots.assign(gsd_mm=10.0)), tmp_path / "rated")
    rated.plots[["plot_id"]].assign(lls=1 + 10 * infected).to_csv(tmp_path / "ratings.csv", index=False)
    geoleaf.calibrate(tmp_path / "rated", tmp_path / "ratings.csv", tmp_path / "fit", trait="lls")
    assert score_painted(calibration=tmp_path / "fit", **field).plots["score_basis"][0] == "calibrated"
    with pytest.raises(GeoleafError, match="crf-"):
        score_painted(calibration=tmp_path / "fit", refine="crf", **field)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "detector", "refine": "crf"}, "finds objects"),
        ({"model": "detector", "calibration": "peanut-leaf-spot"}, "no such shares"),
        ({"model": "detector", "min_confidence": 50}, "at most 1"),
        ({"min_lesion": "1mm"}, "with --lesions"),
        ({"min_confidence": 0.5}, "classifies pixels"),
        ({"model": "cover", "lesions": True}, "has none among"),
        ({"model": ["leaf", "canopy"]}, "for handheld photos"),
    ],
)
def test_an_option_that_could_do_nothing_is_refused(tmp_path, score_painted, options, message):
    models = {
        "detector": blobs.model_folder(tmp_path / "m"),
        "cover": painted.colour_model(tmp_path / "m.onnx", 1, ("soil", "leaf"), painted.COLOURS[:2]),
    }
    if str(options.get("model")) in models:
        options = options | {"model": models[options["model"]]}
    with pytest.raises(GeoleafError, match=message):
        score_painted(**options)


def test_inspect_takes_the_options_of_score(tmp_path, cli):
    cameras.write_frame(tmp_path / "flight/a.jpg", Shot(3, 2))
    far = ortho(tmp_path / "far.tif", transform=Affine.translation(900, 0) @ TRANSFORM)
    assert "from these frames" in cli("inspect", tmp_path / "flight", "--reference", far).output
    assert "is for handheld photos" in cli("inspect", far, "--object-size", "3cm").output
    assert "dsm.tif does not exist" in cli("inspect", far, "--dsm", tmp_path / "dsm.tif").output
    assert "is for drone frames" in cli("inspect", far, "--reference", ortho(tmp_path / "b.tif")).output


def test_a_plot_with_another_mix_of_parts_is_flagged(tmp_path, score_painted):
    models = [blobs.model_folder(tmp_path / part, name=part, part=part) for part in ("leaf", "stem")]
    shown = {"0101": ["leaf", "stem"], "0102": ["leaf", "leaf"], "0103": ["stem", "leaf"]}
    rows = [(f"{plot}-{n}.png", plot, part) for plot, parts in shown.items() for n, part in enumerate(parts)]
    for name, _, _ in rows:
        photo(tmp_path / "photos" / name, 1, 1)
    pd.DataFrame(rows, columns=["image", "plot_id", "part"]).to_csv(tmp_path / "list.csv", index=False)
    run = score_painted(tmp_path / "photos", model=models, manifest=tmp_path / "list.csv", gsd="1cm")
    assert list(run.plots["flags"]) == ["", "parts_differ", ""]


def test_two_models_for_one_part_are_refused(tmp_path):
    photo(tmp_path / "photos/a.png")
    with pytest.raises(GeoleafError, match="name no plant part"):
        geoleaf.inspect(tmp_path / "photos", model=["leaf", "canopy"])
