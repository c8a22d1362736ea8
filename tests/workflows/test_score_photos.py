import json
import shutil
import sys

import cv2
import numpy as np
import pandas as pd
import pytest

import geoleaf
from geoleaf.outputs.run_folder import read_run
from tests.support import cameras, painted, props


def leaves(healthy, infected=0, dead=0, soil=0, height=120):
    """Stripes of these widths in pixels."""
    row = np.repeat(painted.COLOURS, [soil, healthy, infected, dead], axis=0)
    return np.tile(row, (height, 1, 1))


def by_image(run):
    return run.images.set_index("image")


def test_a_plot_is_the_mean_of_its_photos_however_much_plant_each_shows(tmp_path, score_painted):
    cameras.save(tmp_path / "in/0101/IMG_0001.jpg", leaves(160))
    cameras.save(tmp_path / "in/0101/IMG_0002.jpg", leaves(40, infected=24, dead=16, soil=80))
    cameras.save(tmp_path / "in/0101/IMG_0003.jpg", leaves(0, soil=160))
    cameras.save(tmp_path / "in/0102/IMG_0004.jpg", leaves(0, soil=160))
    table = score_painted(tmp_path / "in", gsd="1cm", calibration="peanut-leaf-spot").plots
    first = table.iloc[0]
    assert (first["n_images"], first["date"], first["flags"]) == (3, "2026-09-29", "")
    assert first[["plant_frac", "infected_frac", "dead_frac"]].tolist() == pytest.approx([0.5, 0.15, 0.1])
    assert first["severity_sd"] == pytest.approx(np.std([0, 50], ddof=1), abs=0.01)
    assert first["score"] == pytest.approx(1 + 11.2621 * 0.15 + 7.6794 * 0.1, abs=0.001)
    assert list(table["flags"][1:]) == ["no_canopy", "not_imaged"]
    assert table["severity_pct"][1:].isna().all()


def test_each_source_of_a_plot_and_every_reason_for_none(tmp_path, score_painted):
    folder, green = tmp_path / "in", leaves(160)
    cameras.save(folder / "listed.jpg", green, UserComment=cameras.field_book_comment("0103"))
    cameras.save(folder / "surveyed.jpg", green, at=(9, 9))
    cameras.save(folder / "app.jpg", green, UserComment=cameras.field_book_comment("0102"))
    cameras.save(folder / "plot 0103 b.jpg", green)
    cameras.save(folder / "101APPLE/IMG_0101.JPG", green)
    cameras.save(folder / "rtk.jpg", green, at=(3.4, 2), error_m=0.02)
    cameras.save(folder / "phone.jpg", green, at=(3.4, 2))
    lon, lat = cameras.TO_LONLAT.transform(5.5, 3)
    manifest = tmp_path / "photos.csv"
    manifest.write_text(f"Photo,Plot,Latitude,Longitude\nLISTED,0101,,\nsurveyed.jpg,,{lat},{lon}\n")
    run = score_painted(folder, manifest=manifest, gsd="1cm")
    found = by_image(run)[["plot_id", "plot_source", "flags"]].fillna("")
    assert {name: tuple(row) for name, row in found.iterrows()} == {
        "listed.jpg": ("0101", "manifest", "sources_disagree"),
        "surveyed.jpg": ("0103", "gps", ""),
        "app.jpg": ("0102", "field_book", ""),
        "plot 0103 b.jpg": ("0103", "name", ""),
        "101APPLE/IMG_0101.JPG": ("", "", "no_plot"),
        "rtk.jpg": ("0102", "gps", ""),
        "phone.jpg": ("", "", "position_uncertain"),
    }
    assert list(run.plots["n_images"]) == [1, 2, 2]
    assert list(run.plots["flags"]) == ["sources_disagree", "", ""]
    phone = by_image(run).to_crs(painted.LOCAL).loc["phone.jpg"]
    assert (phone.geometry.x, phone.geometry.y, phone["position_error_m"]) == pytest.approx(
        (3.4, 2, 5), abs=0.01
    )


def test_a_field_book_alone_gives_a_table(tmp_path, score_painted):
    cameras.save(tmp_path / "in/13RPN_002_leaf_spot_1_2026-09-29-13-00-00.jpg", leaves(120, 40))
    (tmp_path / "book.csv").write_text("plot_id,genotype\n13RPN_001,Bailey\n13RPN_002,Emery\n")
    score_painted(tmp_path / "in", tmp_path / "run", plots=None, field_book=tmp_path / "book.csv")
    table = read_run(tmp_path / "run").plots
    assert list(table["genotype"]) == ["Bailey", "Emery"]
    assert list(table["flags"]) == ["not_imaged", "close_up;no_scale"]
    assert table["severity_pct"][1] == pytest.approx(25)
    assert table[["area_m2", "gsd_mm"]].isna().all(axis=None)


@pytest.mark.parametrize(("gsd", "total"), [(None, 0), ("2mm", 0), ("1cm", 75)])
def test_a_small_leaf_is_lost_canopy_only_in_a_wide_photo(tmp_path, score_painted, gsd, total):
    for plot, width in (("0101", 160), ("0102", 40), ("0103", 160)):
        cameras.save(tmp_path / f"late/{plot}/a.png", leaves(width, soil=160 - width), DateTimeOriginal=None)
        cameras.save(tmp_path / f"early/{plot}/a.png", leaves(160), DateTimeOriginal=None)
    early = score_painted(tmp_path / "early", tmp_path / "first", gsd=gsd, day=10)
    late = score_painted(tmp_path / "late", tmp_path / "second", gsd=gsd, day=20)
    assert list(late.plots["total_severity_pct"]) == pytest.approx([0, total, 0], abs=1)
    assert ("low_cover" in late.plots["flags"][1]) == bool(total)
    season = geoleaf.season([early, late], progress=lambda event: None)
    assert list(season.plots["audpc"]) == pytest.approx([0, 5 * total, 0], abs=5)


def test_every_file_in_a_messy_folder_is_scored_or_listed(tmp_path, cli, rule_model):
    folder = tmp_path / "in"
    good = cameras.save(folder / "good.jpg", leaves(120, 40))
    cameras.save(folder / "also.png", leaves(80, 80), DateTimeOriginal=None)
    (folder / "cut short.jpg").write_bytes(good.read_bytes()[:-300])
    (folder / "empty.jpg").touch()
    (folder / "text.tif").write_text("not a picture")
    (folder / "raw.dng").write_bytes(b"II*\0")
    cv2.imwrite(str(folder / "grey.png"), np.zeros((9, 9), np.uint8))
    for hidden in (".DS_Store", "._good.jpg", "notes.txt"):
        (folder / hidden).write_bytes(b"\0\1")
    for again in ([], ["--overwrite"]):
        result = cli(
            "score", folder, "-o", folder / "run", "--model", rule_model, "--progress", "none", *again
        )
        assert result.exit_code == 0, result.output
    table = pd.read_csv(folder / "run/images.csv", index_col="image")
    assert table["severity_pct"].dropna().to_dict() == pytest.approx({"also.png": 50, "good.jpg": 25})
    bad = table[table["flags"] == "unreadable"]
    assert list(bad.index) == ["cut short.jpg", "empty.jpg", "grey.png", "raw.dng", "text.tif"]
    assert bad["note"].str.len().min() > 20
    assert table[["gsd_mm", "area_m2"]].isna().all(axis=None)
    assert not (folder / "run/plots.csv").exists()

    # Overlays that have been copied out of their run are still not photos.
    shutil.move(folder / "run/overlays", folder / "kept")
    assert len(geoleaf.inspect(folder, model=rule_model).images) == len(table)


def test_decoding_ahead_changes_no_row(tmp_path, score_painted):
    for number in range(9):
        cameras.save(tmp_path / "photos" / f"{number}.png", leaves(100 - 10 * number, 10 * number))
    cut = tmp_path / "photos" / "4.png"
    cut.write_bytes(cut.read_bytes()[:-60])
    alone, ahead = (by_image(score_painted(tmp_path / "photos", workers=n)) for n in (1, 8))
    pd.testing.assert_frame_equal(alone, ahead)
    assert "unreadable" in ahead.loc["4.png", "flags"]
    assert ahead["severity_pct"].dropna().tolist() == pytest.approx([0, 10, 20, 30, 50, 60, 70, 80])


def test_a_folder_with_no_readable_picture_is_refused(tmp_path, score_painted):
    (tmp_path / "a.jpg").write_text("no")
    with pytest.raises(geoleaf.GeoleafError, match=r"No image could be scored.\s+a.jpg: it is not a JPEG"):
        score_painted(tmp_path / "a.jpg", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_poor_photos_count_only_where_there_is_no_better(tmp_path, score_painted):
    spotted = np.tile(leaves(12, 4), (1, 20, 1))
    cameras.save(tmp_path / "in/0101/sharp.jpg", spotted)
    cameras.save(tmp_path / "in/0101/dark.jpg", spotted // 5)
    for plot in ("0101", "0102"):
        cameras.save(tmp_path / f"in/{plot}/soft.jpg", cv2.GaussianBlur(leaves(120, 80), (0, 0), 5))
    run = score_painted(tmp_path / "in", gsd="1cm")
    assert list(run.images["flags"]) == ["badly_exposed", "", "blurred", "blurred"]
    assert list(run.images["used"]) == [False, True, False, True]
    assert list(run.plots["flags"]) == ["", "blurred", "not_imaged"]
    assert run.plots["severity_pct"][0] == pytest.approx(25)


def test_the_marker_and_its_pole_give_scale_and_are_not_counted(tmp_path, score_painted):
    canopy = leaves(800, height=600)
    held = props.with_marker(props.with_pole(canopy, (400, 280), 40, (330, 600)), (400, 280), 100)
    cameras.save(tmp_path / "in/0101.jpg", held, orientation=6)
    model = painted.colour_model(tmp_path / "fine.onnx", resolution_cm=0.1)
    run = score_painted(tmp_path / "in", tmp_path / "run", model=model)
    photo = run.images.iloc[0]
    assert (photo["scale_source"], photo["working_gsd_mm"]) == ("marker", pytest.approx(1, rel=0.02))
    assert photo["gsd_mm"] == pytest.approx(0.5, rel=0.01)
    assert photo["healthy_frac"] == photo["plant_frac"] == 1
    assert 0.8 < photo["area_m2"] / (0.4 * 0.3) < 0.95
    overlay = cv2.imread(str(tmp_path / "run" / photo["overlay"]))
    blue, green, _ = overlay[280, 800 + 400]
    assert blue > green + 50  # the colour of what is left out


@pytest.mark.parametrize(("side", "model"), [("5cm", "leaf"), ("50cm", "canopy")])
def test_auto_takes_the_model_for_the_markers_scale(tmp_path, side, model):
    cameras.save(tmp_path / "a.jpg", props.with_marker(leaves(400, height=300), (200, 140), 100))
    assert geoleaf.score(tmp_path / "a.jpg", object_size=side).record.model.name == model


def test_a_pole_whose_block_is_hidden_is_masked_when_the_other_photos_show_one(tmp_path, score_painted):
    pole = props.with_pole(leaves(400, height=300), (200, 140), 30, (160, 300))
    cameras.save(tmp_path / "in/0101_1.jpg", pole)
    cameras.save(tmp_path / "in/0101_2.jpg", props.with_block(pole, (200, 140), 30))
    assert list(score_painted(tmp_path / "in", gsd="1cm").images["plant_frac"]) == [1, 1]


def test_two_visits_are_never_pooled(tmp_path, score_painted):
    for visit, day in (("september", "2026:09:29"), ("october", "2026:10:11")):
        for plot in painted.SHARES:
            cameras.save(
                tmp_path / "in" / visit / f"{plot}.jpg", leaves(64), DateTimeOriginal=f"{day} 13:00:00"
            )
    with pytest.raises(
        geoleaf.GeoleafError, match=r"september'? -o run-2026-09-29\n.*october'? -o run-2026-10-11"
    ):
        score_painted(tmp_path / "in", date="2026-09-29")


def test_dated_folders_keep_visits_apart_when_the_tags_are_gone(tmp_path, score_painted):
    for visit in ("2026-09-01", "2026-09-29"):
        cameras.save(tmp_path / "in" / visit / "0101/a.jpg", leaves(64), DateTimeOriginal=None)
    with pytest.raises(geoleaf.GeoleafError, match="never pooled"):
        score_painted(tmp_path / "in")


def test_one_manifest_serves_each_visit(tmp_path):
    for name in ("a.jpg", "b.jpg"):
        cameras.save(tmp_path / "day1" / name, leaves(64))
    (tmp_path / "m.csv").write_text("image,plot_id\nday1/a.jpg,0101\nday2/a.jpg,0102\nday2/b.jpg,0103\n")
    found = geoleaf.inspect(tmp_path / "day1", plots=painted.plots(), manifest=tmp_path / "m.csv")
    assert [photo.note for photo in found.images] == ["plot 0101, by manifest", ""]


@pytest.mark.parametrize("decimals", [5, 7])
def test_a_phones_fix_copied_into_a_manifest_is_no_better_for_it(tmp_path, decimals):
    cameras.save(tmp_path / "in/a.jpg", leaves(64), at=(3.4, 2))
    longitude, latitude = np.round(cameras.TO_LONLAT.transform(3.4, 2), decimals)
    (tmp_path / "m.csv").write_text(f"image,lat,lon\na.jpg,{latitude},{longitude}\n")
    found = geoleaf.inspect(tmp_path / "in", plots=painted.plots(), manifest=tmp_path / "m.csv")
    assert found.images[0].note.startswith("an error of 5 m leaves")


def test_inspect_says_which_plot_and_scale(tmp_path, cli):
    cameras.save(tmp_path / "in/0102.jpg", leaves(360, height=240), FocalLengthIn35mmFilm=30)
    painted.plots().to_file(tmp_path / "plots.gpkg")
    words = ("--plots", tmp_path / "plots.gpkg", "--distance", "3m", "--progress", "json")
    result = json.loads(cli("inspect", tmp_path / "in", *words).stdout.splitlines()[-1])
    (photo,) = result["images"]
    assert (photo["kind"], photo["gsd_mm"], result["model"]) == ("photo", pytest.approx(10), "canopy")
    assert photo["note"] == "plot 0102, by name; scale by distance"


def test_real_phone_photos(tmp_path, data, score_painted, monkeypatch):
    pytest.importorskip("pillow_heif")
    photos = by_image(score_painted(data / "photos"))
    assert len(photos) == 6
    assert photos["plant_frac"].notna().all()
    assert photos["plot_id"].isna().all()
    assert photos.loc["IMG_5195.HEIC", "position_error_m"] == pytest.approx(38.8, abs=0.1)
    assert list(photos.geometry.isna()) == [False, False, False, True, True, True]

    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    some = [data / "photos/IMG_5195.HEIC", data / "photos/DSCN0010.jpg"]
    assert "`heic` extra" in by_image(score_painted(some)).loc["IMG_5195.HEIC", "note"]
