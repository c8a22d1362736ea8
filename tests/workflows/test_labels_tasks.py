import json
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import ExifTags, Image

import geoleaf
from geoleaf import GeoleafError
from tests.support.crowd import lesions_of, write_rows
from tests.support.labelled import Notices, save


def picture(path, shade=0, size=(600, 400), **options):
    return save(path, Image.new("RGB", size, (shade, 140, 40)), **options)


def tasks(tmp_path, *rows, **options):
    return geoleaf.labels_tasks(write_rows(tmp_path / "lines.csv", rows), tmp_path / "batch", **options)


def crops(made):
    return [np.array(Image.open(made.folder / "crops" / task.file_name)) for task in made.batch.tasks]


def is_red(rgb):
    return (rgb[..., 0] > 200) & (rgb[..., 1] < 60)


def test_a_crop_is_padded_as_far_as_the_picture_goes_and_shows_its_own_line(tmp_path):
    picture(tmp_path / "photos" / "a.jpg")
    first, second = crops(tasks(tmp_path, ("a.jpg", 200, 180.5, 300, 180.5), ("A.JPG", 250, 10, 250, 90)))
    assert (first.shape, second.shape) == ((301, 400, 3), (240, 300, 3))
    rows, columns = np.nonzero(is_red(first))
    assert set(rows) == {150} and (columns.min(), columns.max()) == pytest.approx((150, 250), abs=1)


def test_label_studio_gets_every_crop_under_the_name_that_its_template_uses(cli, tmp_path):
    picture(tmp_path / "secret.png"), picture(tmp_path / "b.png", 1)
    rows = [("secret.png", 10, 20, 30, 40), ("secret", 30, 40, 10, 20), ("b.png", 0, 0, 0, 0)]
    out = tmp_path / "batch"
    result = cli(
        "labels", "tasks", write_rows(tmp_path / "l.csv", rows), "-o", out, "--url", "https://a.org/b c/"
    )
    assert "Made 1 tasks from 2 pictures, 1 of them with no lesion" in result.stdout
    (crop,) = (out / "crops").iterdir()
    (task,) = json.loads((out / "label-studio.json").read_text())
    view = ElementTree.parse(out / "label-studio.xml")
    assert view.find("PolygonLabels").get("toName") == view.find("Image").get("name")
    assert task["data"][view.find("Image").get("value")[1:]] == f"https://a.org/b%20c/{crop.name}"
    assert "secret" not in json.dumps(task) and not Image.open(crop).getexif()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_line_drawn_on_the_stored_pixels_is_turned_with_them(tmp_path, orientation):
    stored, exif = np.zeros((60, 100, 3), np.uint8), Image.Exif()
    stored[6:16, 10:40] = (0, 0, 255)
    exif[ExifTags.Base.Orientation] = orientation
    save(tmp_path / "a.jpg", stored, exif=exif, quality=100, subsampling=0)
    (crop,) = crops(tasks(tmp_path, ("a.jpg", 10, 11, 40, 11), ignore_exif=True, padding_px=8))
    assert is_red(crop).sum() > 25 and is_red(crop).sum() + (crop[..., 2] > 128).sum() == pytest.approx(
        300, abs=3
    )


def test_copies_are_one_picture_and_lines_outweigh_zeros(tmp_path):
    picture(tmp_path / "a.png"), picture(tmp_path / "copy.png"), picture(tmp_path / "unseen.png", 1)
    rows, notices = [("a.png", 0, 0, 0, 0), ("a.png", -3, 5, 9, 9), ("copy.png", 50, 5, 90, 9)], Notices()
    made = tasks(tmp_path, *rows, progress=notices)
    assert len(made.batch.pictures) == 1 and "a row of zeros" in notices.text
    assert [each.line for each in lesions_of(made)] == [(0, 5, 9, 9), (50, 5, 90, 9)]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([("lost.png", 1, 2, 3, 4)], {}, "lacks the pictures 'lost.png'"),
        ([("a.png", 100, 100, 1100, 700)], {}, "row 1: .1100, 700. is outside a.png"),
        ([("day1/a.png", 1, 2, 3, 4), ("day2/a.png", 5, 6, 7, 8)], {}, "both lead to"),
        ([("a.png", 0, 0, 0, 0)], {}, "only rows of zeros"),
        ([("a.png", 1, 2, 3, 4)], {"url": "bucket/crops"}, "web address"),
        ([("a.png", 1, 2, 3, 4)], {"padding_px": -1}, "--padding"),
    ],
)
def test_mistakes_are_refused_and_nothing_is_written(tmp_path, rows, options, message):
    picture(tmp_path / "day1" / "a.png")
    with pytest.raises(GeoleafError, match=message):
        tasks(tmp_path, *rows, **options)
    assert not (tmp_path / "batch").exists()
