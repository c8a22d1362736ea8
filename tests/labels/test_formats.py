import base64
import csv
import io
import json
import math

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from pycocotools import mask as coco_masks

from geoleaf import GeoleafError
from geoleaf.labels import coco as coco_reader
from geoleaf.labels.datasets import read_dataset
from geoleaf.labels.entries import Size
from geoleaf.labels.outlines import Outline, paint, polygon
from tests.support.labelled import (
    HEIGHT,
    LEAF,
    LESION,
    WIDTH,
    Notices,
    allowed_of,
    corners,
    is_the_leaf,
    leaf,
    save,
    save_json,
    save_picture,
)

OBJECTS = {"lesion": LESION, "Leaf": LEAF}  # the lesion first, so file order would hide it
LINK = "https://labels.invalid/mask.png"


def compressed(mask):
    runs = coco_masks.encode(np.asfortranarray(mask, np.uint8))
    return {"size": runs["size"], "counts": runs["counts"].decode()}


def listed(mask):
    changes = np.flatnonzero(np.diff(mask.T.ravel(), prepend=False))
    return {"size": mask.shape, "counts": np.diff(changes, prepend=0, append=mask.size).tolist()}


def coco(shapes=None, name="a.png"):
    shapes = shapes or [[np.ravel(corners(box)).tolist()] for box in OBJECTS.values()]
    return {
        "images": [{"id": 7, "file_name": name, "width": WIDTH, "height": HEIGHT}],
        "categories": [{"id": k, "name": text} for k, text in enumerate(["unused parent", *OBJECTS])],
        "annotations": [
            {"image_id": 7, "category_id": k, "segmentation": s} for k, s in enumerate(shapes, 1)
        ],
    }


def labelme(*shapes, **more):
    usual = [
        {"label": name, "points": corners(box), "shape_type": "polygon"} for name, box in OBJECTS.items()
    ]
    size = {"imageWidth": WIDTH, "imageHeight": HEIGHT}
    return {"shapes": [*shapes] or usual, "imagePath": "..\\pics\\A.png", "imageData": None, **size, **more}


def via_regions(attributes=lambda name: {"kind": name}):
    xy = {name: np.transpose(corners(box)).tolist() for name, box in OBJECTS.items()}
    shapes = {name: {"name": "polygon", "all_points_x": x, "all_points_y": y} for name, (x, y) in xy.items()}
    return [{"shape_attributes": s, "region_attributes": attributes(name)} for name, s in shapes.items()]


def via(regions):
    return {"a.png9": {"filename": "a.png", "regions": regions}, "b": {"filename": "b.png", "regions": []}}


def labelbox_objects(key="name", objects=OBJECTS):
    return [{key: name, "polygon": [{"x": x, "y": y} for x, y in corners(b)]} for name, b in objects.items()]


def labelbox(*labels, name="a.png"):
    return {
        "data_row": {"id": "row", "external_id": name, "row_data": LINK},
        "media_attributes": {"width": WIDTH, "height": HEIGHT},
        "projects": {"p": {"labels": [{"annotations": {"objects": objects}} for objects in labels]}},
    }


def png_text(pixels):
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, "PNG")
    return base64.b64encode(encoded.getvalue()).decode()


@pytest.fixture
def read(tmp_path):
    save_picture(tmp_path / "pics" / "a.png")

    def write_and_read(content, *arguments, **options):
        save_json(tmp_path / "annotations" / "x.json", content)
        return read_dataset(tmp_path, *arguments, **options)

    return write_and_read


SAME_LEAF = {
    "coco polygons": coco(),
    "coco flat polygons": coco([np.ravel(corners(box)).tolist() for box in OBJECTS.values()]),
    "coco listed runs": coco([listed(leaf() == 2), listed(leaf() > 0)]),
    "coco compressed runs": coco([compressed(leaf() == 2), compressed(leaf() == 1)]),
    "coco name as a link": coco(name="https://labels.invalid/pics/a.png?key=1"),
    "labelme": labelme(),
    "labelme rectangle and mask": labelme(
        {"label": "leaf", "shape_type": "rectangle", "points": [LEAF[2:], LEAF[:2]]},
        {
            "label": "spot",
            "shape_type": "mask",
            "points": [[8, 6], [17, 11]],
            "mask": png_text(np.ones((6, 10), "u1")),
        },
    ),
    "labelme with its picture inside": labelme(
        imagePath="gone.png", imageData=png_text(np.zeros((30, 40, 3), "u1"))
    ),
    "via 2": via(via_regions()),
    "via 1": via(dict(enumerate(via_regions()))),
    "via project": {"_via_settings": {}, "_via_img_metadata": via(via_regions())},
    "via demo": via(
        via_regions(lambda name: {"name": name, "type": "unknown", "image_quality": {"good": True}})
    ),
    "via ticked boxes": via(via_regions(lambda name: {"Class": {name: True, "x": False}, "note": "blurred"})),
    "labelbox": labelbox(labelbox_objects()),
    "older labelbox": [
        {"External ID": "a.png", "Label": {"objects": labelbox_objects("title")}},
        {"External ID": "b.png", "Label": {}, "Skipped": True},
    ],
}


@pytest.mark.parametrize("name", SAME_LEAF)
def test_every_format_gives_the_same_labels(read, tmp_path, name):
    dataset = read(SAME_LEAF[name])
    assert len(dataset.samples) == 1
    assert is_the_leaf(dataset)
    assert is_the_leaf(read_dataset(tmp_path / "annotations" / "x.json"))


@pytest.mark.parametrize("suffix", ["ndjson", "json"])
def test_labelbox_rows_a_line_with_masks_saved_beside_them(tmp_path, suffix):
    save_picture(tmp_path / "images" / "a.png")
    save_picture(tmp_path / "images" / "b.png")
    painted = {"name": "lesion", "feature_id": "cl9", "mask": {"url": LINK}}
    rows = [labelbox([painted, labelbox_objects()[1]]), labelbox(name="b.png")]
    (tmp_path / f"export.{suffix}").write_text("".join(json.dumps(row) + "\n" for row in rows))
    with pytest.raises(GeoleafError, match=r"fetches nothing.*cl9\.png"):
        read_dataset(tmp_path)
    save(tmp_path / "masks" / "cl9.png", np.dstack([leaf() * 0 + 255] * 3 + [leaf() // 2 * 255]))
    notices = Notices()
    assert is_the_leaf(read_dataset(tmp_path, progress=notices))
    assert "no labels: 'b.png'" in notices.text


def test_two_labellers_teach_only_where_they_agree(read):
    wider = (8, 6, 22, 12)
    dataset = read(labelbox(labelbox_objects(), labelbox_objects(objects=OBJECTS | {"lesion": wider})))
    assert np.array_equal(allowed_of(dataset), np.where(leaf() == leaf(wider), 1 << leaf(), 0))


def test_via_csv(tmp_path):
    save_picture(tmp_path / "a.png")
    with (tmp_path / "via_export.csv").open("w", newline="") as file:
        rows = [["a.png", *map(json.dumps, region.values())] for region in via_regions()]
        csv.writer(file).writerows([["filename", "region_shape_attributes", "region_attributes"], *rows])
    (tmp_path / "ratings.csv").write_text("plot,score\n1,2\n")
    assert is_the_leaf(read_dataset(tmp_path))


def test_a_via_ellipse_turns_clockwise_in_radians_and_needs_a_class(read):
    shape = {"name": "ellipse", "cx": 20, "cy": 15, "rx": 14, "ry": 4, "theta": math.pi / 4}
    content = via([{"shape_attributes": shape, "region_attributes": {}}])
    with pytest.raises(GeoleafError, match='--classes "region=CLASS"'):
        read(content)
    inside = allowed_of(read(content, "region=infected")) == 0b100
    assert inside.sum() == pytest.approx(math.pi * 14 * 4, rel=0.05)
    assert inside[22, 27] and not inside[7, 27]


@pytest.mark.parametrize(
    ("kind", "points", "area"),
    [("circle", [[20, 15], [26, 23]], 314), ("point", [[20, 15]], 79), ("linestrip", [[9, 9], [29, 9]], 295)],
)
def test_labelme_circles_points_and_lines(read, kind, points, area):
    allowed = allowed_of(read(labelme({"label": "lesion", "shape_type": kind, "points": points})))
    assert (allowed == 0b100).sum() == pytest.approx(area, rel=0.05)


def test_coco_splits_find_their_own_pictures_of_one_name(tmp_path):
    for split in ("train", "val"):
        save_picture(tmp_path / f"{split}2017" / "a.png")
        save_json(tmp_path / "annotations" / f"instances_{split}2017.json", coco())
    found = [(sample.name, sample.split) for sample in read_dataset(tmp_path).samples]
    assert found == [("train2017/a.png", "train"), ("val2017/a.png", "val")]


def test_a_label_files_name_gives_the_split_unless_it_is_a_pictures(tmp_path):
    for name, split in (("a", "train"), ("b", "test")):
        save_picture(tmp_path / "coco" / f"{name}.png")
        save_json(tmp_path / "coco" / f"{split}.json", coco(name=f"{name}.png"))
        save_picture(tmp_path / "labelme" / f"{split}_1.png")
        save_json(tmp_path / "labelme" / f"{split}_1.json", labelme(imagePath=f"{split}_1.png"))
    assert [sample.split for sample in read_dataset(tmp_path / "coco").samples] == ["test", "train"]
    assert [sample.split for sample in read_dataset(tmp_path / "labelme").samples] == [None, None]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (coco(name="gone.png"), r"lacks the pictures 'gone\.png', which 'x\.json' labels"),
        (coco([[], []]), "only boxes or points"),
        (coco([[], listed(leaf() > 0)]), r"x\.json: a 'lesion' in a\.png has no outline"),
        (coco([[[1, 2, 3, 4, 5]]]), "odd number"),
        (coco([[[1, 2, 3, 4, 5, math.nan]]]), r"x\.json cannot be used"),
        (coco([compressed(leaf()[1:] > 0)]), r"for a\.png: a mask is 40 x 29"),
        (coco([{"size": [30, 40], "counts": [5, 10**15]}]), "do not add up"),
        (coco([{"size": [30, 40], "counts": "~~"}]), "not COCO's"),
        (coco([{"size": [30, 40], "counts": "52"}]), "do not add up"),
        (coco() | {"categories": []}, "not listed"),
        (labelme(imageWidth=80), r"a\.png is 40 x 30 .*x\.json are 80 x 30"),
        (labelme(imageWidth=10**9), "may have from 1 to"),
        (labelme({"label": "a", "points": [[1, 1]], "shape_type": "cuboid"}), "cuboid"),
        (labelme({"label": "spot", "points": [[1, 1], [9, 9]], "shape_type": "rectangle"}), "only boxes"),
        (labelme({"label": "Cercospora", "points": corners(LEAF)}), r"Cercospora: 50% .*x\.json"),
        (via(via_regions(lambda name: {"a": name, "b": name})), "attributes 'a', 'b'"),
        ({"something": "else"}, "no labels that geoleaf can read"),
    ],
)
def test_faults_are_refused_by_file_name(read, content, message):
    with pytest.raises(GeoleafError, match=message):
        read(content)


def test_a_label_without_area_can_be_left_out(read):
    point = {"name": "scale", "point": {"x": 1, "y": 1}}
    assert is_the_leaf(read(labelbox([*labelbox_objects(), point]), "scale=unlabelled"))


def test_a_cut_off_or_doubled_label_file_is_refused(read, tmp_path):
    (tmp_path / "copy.json").write_text(json.dumps(coco())[:-9])
    with pytest.raises(GeoleafError, match=r"copy\.json cannot be used"):
        read(coco())
    save_json(tmp_path / "copy.json", coco())
    with pytest.raises(GeoleafError, match=r"a\.png is labelled in each of"):
        read(coco())


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=45)), st.sampled_from([compressed, listed]))
def test_run_lengths_decode_to_the_mask_that_was_encoded(mask, encode):
    (drawing,) = coco_reader.drawings(coco([encode(mask)]))
    assert np.array_equal(paint(drawing.outlines, Size(*mask.shape[::-1])).codes, mask)


@given(st.lists(st.tuples(st.integers(-20, 60), st.integers(-20, 50)), min_size=3, max_size=9, unique=True))
def test_a_polygon_has_the_pixels_whose_centres_it_holds(points):
    ring = polygon(points) + np.array([0.1234, 0.2718])
    rows, columns = np.indices((HEIGHT, WIDTH)) + 0.5
    shape = shapely.Polygon(ring)
    shapely.prepare(shape)
    painted = paint([Outline("x", (ring,))], Size(WIDTH, HEIGHT)).codes
    assert np.array_equal(painted, shapely.contains_xy(shape, columns, rows))


def test_a_polygon_through_pixel_centres_keeps_its_area():
    square = polygon([(0.5, 0.5), (4.5, 0.5), (4.5, 4.5), (0.5, 4.5)])
    assert paint([Outline("x", (square,))], Size(9, 9)).codes.sum() == 16


@pytest.mark.parametrize(("name", "message"), [("rice_coco_sample", "only boxes"), ("leaf_boxes", "YOLO")])
def test_real_box_labels_are_refused(data, name, message):
    with pytest.raises(GeoleafError, match=message):
        read_dataset(data / "labelled" / name)
