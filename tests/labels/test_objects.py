import functools
import json
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import ExifTags, Image
from scipy import ndimage

from geoleaf.core.errors import GeoleafError
from geoleaf.labels.entries import Label
from geoleaf.labels.object_classes import joined_classes, objects_in_classes, own_classes
from geoleaf.labels.object_shapes import regions, upright
from geoleaf.labels.objects import read_objects
from geoleaf.labels.pictures import turned_upright
from tests.support import object_labels as labels
from tests.support.labelled import NUMBERS, Notices, leaf, mask_folder, save, save_json, save_picture
from tests.support.object_labels import NAMES, THINGS, in_order, save_text, things_in, voc_xml

BOXED = [
    labels.as_coco,
    labels.as_voc,
    labels.as_yolo,
    labels.as_labelimg_yolo,
    labels.as_labelme,
    labels.as_via,
]
OUTLINED = [
    labels.as_masks,
    functools.partial(labels.as_coco, shape="runs"),
    *(
        functools.partial(write, shape="polygon")
        for write in (labels.as_coco, labels.as_yolo, labels.as_labelme, labels.as_via)
    ),
]


@st.composite
def pictures(draw, least):
    """Objects that do not touch, so that a mask can hold them too: one at most in each 10-pixel column."""
    found = []
    for column in draw(st.sets(st.integers(0, 3), min_size=least)):
        ends = st.integers(10 * column + bool(column), 10 * column + 10)
        x0, x1 = sorted(draw(st.sets(ends, min_size=2, max_size=2)))
        y0, y1 = sorted(draw(st.sets(st.integers(0, 30), min_size=2, max_size=2)))
        found.append((draw(st.sampled_from(NAMES)), (x0, y0, x1, y1)))
    return found


@settings(max_examples=8)
@given(st.fixed_dictionaries({"a": pictures(1), "b": pictures(0), "c": st.just([])}))
def test_every_format_reads_back_to_the_same_objects(things):
    for write in BOXED + OUTLINED:
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder), things)
            dataset = read_objects(folder, outlines=write in OUTLINED)
        assert things_in(dataset) == in_order(things), write
        assert [each.role for each in dataset.classes] == [
            "non_plant",
            *["infected"] * len(dataset.classes[1:]),
        ]
        for objects in (sample.objects for sample in dataset.samples):
            if write in BOXED:
                assert objects.outlines is None
            else:
                assert (
                    shapely.hausdorff_distance(objects.outlines, shapely.box(*objects.boxes.T)) < 1e-3
                ).all()


@given(arrays(bool, (7, 9)), st.integers(1, 8))
def test_regions_hold_exactly_their_pixels_whichever_way_up(mask, orientation):
    turned = turned_upright(mask, orientation)
    outlines = upright(np.array(regions(mask), object), orientation, turned.shape[::-1])
    y, x = np.indices(turned.shape) + 0.5
    assert len(outlines) == ndimage.label(mask, np.ones((3, 3)))[1]
    assert shapely.is_valid(outlines).all() and shapely.area(outlines).sum() == mask.sum()
    assert np.array_equal(shapely.contains_xy(outlines[:, None, None], x, y).sum(axis=0), turned)


@pytest.mark.parametrize(("size", "box"), [((40, 30), (8, 6, 18, 12)), ((30, 40), (18, 8, 24, 18))])
def test_boxes_land_on_the_lesion_whether_or_not_the_tool_heeded_exif(tmp_path, size, box):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    save(tmp_path / "a.png", np.dstack([leaf()] * 3), exif=exif)
    save_text(tmp_path / "a.xml", voc_xml("a.png", [("rust", box)], size))
    (sample,) = read_objects(tmp_path).samples
    assert sample.size_px == (30, 40)
    assert sample.objects.boxes.tolist() == [list(regions(sample.load()[..., 0] == 2)[0].bounds)]


@pytest.mark.parametrize("write", BOXED)
def test_boxes_cannot_teach_outlines(tmp_path, write):
    write(tmp_path, THINGS)
    with pytest.raises(GeoleafError, match=r"a\.png.* only a box.*--task detect"):
        read_objects(tmp_path, outlines=True)


def test_masks_beside_boxes_give_the_outlines(tmp_path):
    labels.as_masks(tmp_path, THINGS)
    save_text(tmp_path / "xml" / "a.xml", voc_xml("a.png", THINGS["a"][:1]))
    assert things_in(read_objects(tmp_path)) == {"a": THINGS["a"][:1]}
    assert things_in(read_objects(tmp_path, outlines=True)) == in_order(THINGS)


@pytest.mark.parametrize(
    ("rows", "fact"),
    [
        ("0 0.5 0.5 0.2", "line 1 has 4 numbers"),
        ("0 0.5 0.5 0.2 0.2 0.93", "line 1 has 6 numbers"),
        ("\n0 13 9 10 6", "line 2 has a coordinate outside 0 to 1"),
        ("0 nan 0.5 0.2 0.2", "outside 0 to 1"),
        ("2 0.5 0.5 0.2 0.2", "class 2, which .*data.yaml does not name"),
        ("0.5 0.5 0.5 0.2 0.2", "not a class number"),
        ("rust 0.5 0.5 0.2 0.2", "not numbers"),
        ("0 0.5 0.5 0 0.2", "no area"),
        ("0 0.7 0.7 0.9 0.9", "outside the picture"),
        ("0 0.1 0.1 0.2 0.1 0.3 0.1", "no area"),
    ],
)
def test_a_broken_yolo_file_is_refused_by_name(tmp_path, rows, fact):
    labels.as_yolo(tmp_path, THINGS)
    save_text(tmp_path / "labels" / "b.txt", rows)
    with pytest.raises(GeoleafError, match=rf"b\.txt.*{fact}"):
        read_objects(tmp_path)


@pytest.mark.parametrize(
    ("text", "fact"),
    [
        (voc_xml("b.png", THINGS["a"])[:-30], "not whole XML"),
        (voc_xml("b.png", [("rust", (18, 6, 8, 12))]), "no area"),
        (voc_xml("b.png", [("rust", (50, 6, 60, 12))]), "outside the picture"),
        (voc_xml("b.png", [("", (8, 6, 18, 12))]), "name"),
        (voc_xml("b.png", THINGS["a"]).replace("<ymax>12</ymax>", ""), "ymax"),
        (voc_xml("b.png", THINGS["a"], (80, 60)), "are 80 x 60"),
        ('<!DOCTYPE a [<!ENTITY x "y">]><annotation>&x;</annotation>', "Entities"),
    ],
)
def test_a_broken_voc_file_is_refused_by_name(tmp_path, text, fact):
    labels.as_voc(tmp_path, THINGS)
    save_text(tmp_path / "Annotations" / "b.xml", text)
    with pytest.raises(GeoleafError, match=rf"b\.xml.*{fact}"):
        read_objects(tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "fact"),
    [
        ("labels/gone.txt", "0 0.5 0.5 0.2 0.2", "missing pictures: 'gone.txt'"),
        ("data.yaml", "names: [a, b", "data.yaml cannot be used"),
        ("data.yaml", "names: rust", "not a list"),
        ("data.yaml", "nc: 3\nnames: [a, b]", "nc is 3"),
        ("data.yaml", "", "labelled '0', '1' one class"),
        ("labels/classes.txt", "Tungro\nleaf spot", "name the classes differently"),
        ("labels/classes.txt", "leaf spot\n\nTungro", "empty line"),
        ("images/a.xml", voc_xml("a.png", []), "labelled in each of"),
    ],
)
def test_a_doubtful_yolo_folder_is_refused(tmp_path, name, text, fact):
    labels.as_yolo(tmp_path, THINGS)
    save_text(tmp_path / name, text)
    with pytest.raises(GeoleafError, match=fact):
        read_objects(tmp_path)


def test_yolo_files_that_lie_apart_from_their_pictures_are_told_where_to_go(tmp_path):
    labels.as_yolo(tmp_path, THINGS)
    (tmp_path / "images").rename(tmp_path / "photos")
    with pytest.raises(GeoleafError, match="in labels/ beside images/"):
        read_objects(tmp_path)


def test_a_point_is_no_object_unless_left_out(tmp_path):
    labels.as_labelme(tmp_path, THINGS)
    content = json.loads((tmp_path / "b.json").read_text())
    save_json(
        tmp_path / "b.json",
        content | {"shapes": [{"label": "tip", "shape_type": "point", "points": [[5, 5]]}]},
    )
    with pytest.raises(GeoleafError, match=r"b\.json.*'tip' is a point"):
        read_objects(tmp_path)
    assert things_in(read_objects(tmp_path, "tip=unlabelled")) == in_order(THINGS)


def splits(path):
    return {Path(each.name).stem: each.split for each in read_objects(path, allow_empty_classes=True).samples}


def test_yolo_splits_come_from_folders_and_lists(tmp_path):
    labels.as_yolo(tmp_path / "folders", {"train/a": THINGS["a"], "val/b": THINGS["a"], "val/c": []})
    save_picture(tmp_path / "folders" / "images" / "test" / "never labelled.png")
    assert splits(tmp_path / "folders") == {"a": "train", "b": "val", "c": "val"}
    (tmp_path / "folders" / "labels" / "val" / "b.txt").unlink()
    with pytest.raises(GeoleafError, match=r"images.val has no labels"):
        splits(tmp_path / "folders")
    labels.as_yolo(tmp_path / "lists", THINGS)
    save_text(tmp_path / "lists" / "data.yaml", "train: images\nval: images\nnames: [a, b]")
    assert splits(tmp_path / "lists") == {"a": "train", "b": "train"}
    save_text(tmp_path / "lists" / "held.txt", "C:\\old\\set\\images\\b.png\n")
    described = save_text(
        tmp_path / "lists" / "data.yaml", "train: ../images\nval: held.txt\nnames: {0: a, 1: no1}"
    )
    assert splits(described) == splits(tmp_path / "lists") == {"a": "train", "b": "val"}


def test_voc_goes_by_its_lists_and_by_the_xml_files_own_name(tmp_path):
    labels.as_voc(tmp_path, THINGS)
    save_text(tmp_path / "Annotations" / "a.xml", voc_xml("b.png", THINGS["a"]))
    for name, text in {"train": "a", "val": "b", "trainval": "a\nb", "rust_val": "a -1\nb 1"}.items():
        save_text(tmp_path / "ImageSets" / "Main" / f"{name}.txt", text)
    assert splits(tmp_path) == {"a": "train", "b": "val"}
    assert things_in(read_objects(tmp_path / "Annotations")) == in_order(THINGS)


def test_crowds_and_difficult_objects_are_set_apart(tmp_path):
    path = labels.as_coco(tmp_path / "coco", {"a": [THINGS["a"][0], ("leaf spot", (20, 0, 40, 30))]}, "runs")
    content = json.loads(path.read_text())
    content["annotations"][1]["iscrowd"] = 1
    save_json(path, content)
    labels.as_voc(tmp_path / "voc", {"a": THINGS["a"][:1], "b": []})
    hard = voc_xml("b.png", [("leaf spot", (20, 0, 40, 30))], more="<difficult>1</difficult>")
    save_text(tmp_path / "voc" / "Annotations" / "b.xml", hard)
    for folder in ("coco", "voc"):
        samples = read_objects(tmp_path / folder).samples
        assert sum(len(each.objects) for each in samples) == 1
        assert samples[-1].crowds.boxes.tolist() == [[20, 0, 40, 30]]


def test_cvats_brush_masks_are_objects_though_flagged_as_crowds(tmp_path):
    labels.as_coco(tmp_path, THINGS, "runs", iscrowd=1, attributes={"occluded": False})
    assert things_in(read_objects(tmp_path)) == in_order(THINGS)
    labels.as_coco(tmp_path, THINGS, "runs", iscrowd=1)
    with pytest.raises(GeoleafError, match="every object is marked as a crowd"):
        read_objects(tmp_path)


def test_a_masks_objects_are_its_lesions_and_unlabelled_pixels_stay_unknown(tmp_path):
    mask = leaf()
    mask[25:, :10] = 255
    mask_folder(tmp_path, ["a"], labelled=mask)
    with pytest.raises(GeoleafError, match="nothing says which class"):
        read_objects(tmp_path)
    dataset = read_objects(tmp_path, NUMBERS + ",255=unlabelled", gsd="0.2mm")
    assert things_in(dataset) == {"a": [("infected", (8, 6, 18, 12))]}
    (sample,) = dataset.samples
    assert (sample.crowds.classes.tolist(), sample.crowds.boxes.tolist()) == ([0], [[0, 25, 10, 30]])
    assert sample.gsd_m == pytest.approx(0.0002)


def test_names_are_kept_merged_or_left_out(tmp_path):
    names = ["Leaf_Spot", "leaf spot", "Healthy", "dead leaf", "Tungro", "ruler", "BLS", "no symptom"]
    labels.as_voc(tmp_path, {"a": [(name, (k, 0, k + 5, 5)) for k, name in enumerate(names)]})
    with pytest.raises(GeoleafError, match="'no symptom' one class"):
        read_objects(tmp_path)
    save_text(tmp_path / "dataset.toml", '[classes]\nruler = "unlabelled"\n"no symptom" = "healthy"')
    dataset = read_objects(tmp_path, "bls=Tungro:infected")
    counts = Counter(dataset.classes[k] for k in dataset.samples[0].objects.classes)
    assert {(kind.name, kind.role, n) for kind, n in counts.items()} == {
        ("Leaf_Spot", "infected", 2),
        ("healthy", "healthy", 2),
        ("dead leaf", "dead", 1),
        ("Tungro", "infected", 2),
    }


def test_a_name_that_could_be_sound_or_diseased_must_be_given_a_class():
    clear = {"Apple Scab Leaf": "infected", "rust leaf": "infected", "bare soil": "non_plant"}
    clear |= {"healthy leaf": "healthy", "weed_2": "non_plant"}
    unclear = ["Apple leaf", "Disease Free leaves", "asymptomatic", "water-soaked", "Soil-borne mosaic"]
    found = own_classes(map(Label, [*clear, *unclear]), {})
    assert {each.name: each.role for each in found.values()} == clear


def test_data_sets_join_by_class_name(tmp_path):
    labels.as_voc(tmp_path / "one", THINGS)
    labels.as_voc(tmp_path / "two", {"c": [("Leaf_Spot", (0, 0, 5, 5)), ("blight", (5, 5, 9, 9))]})
    one, two = read_objects(tmp_path / "one"), read_objects(tmp_path / "two")
    classes = joined_classes([one, two])
    assert things_in(objects_in_classes(two, classes)) == {
        "c": [("blight", (5, 5, 9, 9)), ("leaf spot", (0, 0, 5, 5))]
    }
    with pytest.raises(GeoleafError, match="'blight', which are not among"):
        objects_in_classes(two, one.classes)


def test_repeats_and_leaks_are_dropped(tmp_path):
    copy = "x_jpg.rf." + 31 * "0"
    things = {"train/a": THINGS["a"] * 2, f"train/{copy}1": THINGS["a"], f"val/{copy}2": THINGS["a"]}
    labels.as_yolo(tmp_path, things)
    dataset = read_objects(tmp_path, progress=(notices := Notices()))
    assert things_in(dataset) == in_order({"a": THINGS["a"], f"{copy}2": THINGS["a"]})
    assert "listed twice" in notices.text and "held-out pictures show the same" in notices.text


def test_a_class_that_only_validation_has_cannot_be_learnt(tmp_path):
    labels.as_yolo(tmp_path, {"train/a": THINGS["a"][:1], "val/b": THINGS["a"]})
    with pytest.raises(GeoleafError, match="no training picture has an object of the class 'Tungro'"):
        read_objects(tmp_path)


def test_real_yolo_and_roboflow_exports(data):
    beans = read_objects(data / "labelled" / "leaf_boxes" / "valid")
    rows = [path.read_text().split() for path in (data / "labelled/leaf_boxes/valid/labels").iterdir()]
    assert sum(len(each.objects) for each in beans.samples) == sum(map(len, rows)) / 5
    assert len(beans.samples) == 80 and beans.classes[2].name == "Beans_Rust"
    rice = read_objects(data / "labelled" / "rice_coco_sample")
    assert [each.name for each in rice.classes[1:]] == ["Bacterial_Leaf_Blight", "Leaf_Blast", "Tungro"]


def test_labelmes_voc_export_is_read_without_its_preview_pictures(tmp_path):
    for folder in ("Annotations", "AnnotationsVisualization", "JPEGImages"):
        (tmp_path / folder).mkdir()
    Image.new("RGB", (64, 64), "white").save(tmp_path / "AnnotationsVisualization/a.jpg")
    Image.new("RGB", (64, 64), "black").save(tmp_path / "JPEGImages/a.jpg")
    box = "<bndbox><xmin>5</xmin><ymin>5</ymin><xmax>20</xmax><ymax>20</ymax></bndbox>"
    text = f"<annotation><filename>a.jpg</filename><object><name>spot</name>{box}</object></annotation>"
    (tmp_path / "Annotations/a.xml").write_text(text)
    (sample,) = read_objects(tmp_path).samples
    assert not sample.load().any()
    assert len(sample.objects.boxes) == 1
