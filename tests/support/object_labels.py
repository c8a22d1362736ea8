"""One set of objects, saved in each label format. A set is {picture's stem: [(class name, box), ...]}."""

import numpy as np
from pycocotools import mask as coco_masks

from tests.support.labelled import HEIGHT, WIDTH, corners, save, save_json, save_picture

NAMES = ["leaf spot", "Tungro"]
THINGS = {"a": [("leaf spot", (8, 6, 18, 12)), ("Tungro", (20, 0, 40, 30))], "b": []}


def save_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def stencil(box):
    mask = np.zeros((HEIGHT, WIDTH), np.uint8, order="F")
    mask[box[1] : box[3], box[0] : box[2]] = 1
    return mask


def as_coco(folder, things, shape="box", **more):
    def annotation(image, name, box):
        x0, y0, x1, y1 = box
        runs = {"size": [HEIGHT, WIDTH], "counts": coco_masks.encode(stencil(box))["counts"].decode()}
        return {
            "image_id": image,
            "category_id": NAMES.index(name) + 1,
            "bbox": [x0, y0, x1 - x0, y1 - y0],
            "segmentation": {"box": [], "polygon": [np.ravel(corners(box)).tolist()], "runs": runs}[shape],
        } | more

    for stem in things:
        save_picture(folder / f"{stem}.png")
    content = {
        "images": [
            {"id": stem, "file_name": f"{stem}.png", "width": WIDTH, "height": HEIGHT} for stem in things
        ],
        "categories": [{"id": k, "name": name} for k, name in enumerate(["unused parent", *NAMES])],
        "annotations": [annotation(stem, *each) for stem in things for each in things[stem]],
    }
    return save_json(folder / "_annotations.coco.json", content)


def voc_xml(picture, objects, size=(WIDTH, HEIGHT), more=""):
    rows = "".join(
        f"<object><name>{name}</name>{more}<bndbox><xmin>{x0 + 1}</xmin><ymin>{y0 + 1}</ymin>"
        f"<xmax>{x1}</xmax><ymax>{y1}</ymax></bndbox></object>\n"
        for name, (x0, y0, x1, y1) in objects
    )
    sides = "<size><width>{}</width><height>{}</height><depth>3</depth></size>".format(*size)
    return f"<annotation>\n<filename>{picture}</filename>\n{sides}\n{rows}</annotation>\n"


def as_voc(folder, things):
    for stem, objects in things.items():
        save_picture(folder / "JPEGImages" / f"{stem}.png")
        save_text(folder / "Annotations" / f"{stem}.xml", voc_xml(f"{stem}.png", objects))


def yolo_rows(objects, shape="box"):
    def row(name, box):
        x0, y0, x1, y1 = box
        points = corners(box) if shape == "polygon" else [((x0 + x1) / 2, (y0 + y1) / 2), (x1 - x0, y1 - y0)]
        return " ".join([str(NAMES.index(name)), *(f"{x / WIDTH:.6f} {y / HEIGHT:.6f}" for x, y in points)])

    return "".join(row(*each) + "\n" for each in objects)


def as_yolo(folder, things, shape="box"):
    save_text(folder / "data.yaml", f"nc: {len(NAMES)}\nnames: {NAMES}\n")
    for stem, objects in things.items():
        save_picture(folder / "images" / f"{stem}.png")
        if objects:
            save_text(folder / "labels" / f"{stem}.txt", yolo_rows(objects, shape))


def as_labelimg_yolo(folder, things):
    save_text(folder / "classes.txt", "\n".join(NAMES))
    for stem, objects in things.items():
        save_picture(folder / f"{stem}.png")
        save_text(folder / f"{stem}.txt", yolo_rows(objects))


def as_labelme(folder, things, shape="rectangle"):
    for stem, objects in things.items():
        save_picture(folder / f"{stem}.png")
        # A rectangle may be dragged from any corner.
        shapes = [
            {"label": name, "shape_type": shape, "points": corners(box)[:: -2 if shape == "rectangle" else 1]}
            for name, box in objects
        ]
        content = {"shapes": shapes, "imagePath": f"{stem}.png", "imageWidth": WIDTH, "imageHeight": HEIGHT}
        save_json(folder / f"{stem}.json", content)


def as_via(folder, things, shape="rect"):
    def region(name, box):
        x0, y0, x1, y1 = box
        sides = {"x": x0, "y": y0, "width": x1 - x0, "height": y1 - y0}
        points = {"all_points_x": [x0, x1, x1, x0], "all_points_y": [y0, y0, y1, y1]}
        attributes = {"name": shape} | (sides if shape == "rect" else points)
        return {"shape_attributes": attributes, "region_attributes": {"disease": name}}

    for stem in things:
        save_picture(folder / f"{stem}.png")
    content = {
        stem: {"filename": f"{stem}.png", "regions": [region(*each) for each in objects]}
        for stem, objects in things.items()
    }
    save_json(folder / "via.json", content)


def as_masks(folder, things):
    save_text(folder / "class_names.txt", "\n".join(["_background_", *NAMES]))
    for stem, objects in things.items():
        save_picture(folder / "images" / f"{stem}.png")
        mask = np.zeros((HEIGHT, WIDTH), np.uint8)
        for name, box in objects:
            mask[stencil(box) == 1] = NAMES.index(name) + 1
        save(folder / "masks" / f"{stem}.png", mask)


def things_in(dataset):
    """A data set as a set of things, with boxes to a hundredth of a pixel."""
    return {
        sample.name.rpartition("/")[2].rpartition(".")[0]: sorted(
            (dataset.classes[number].name, tuple(box))
            for number, box in zip(
                sample.objects.classes, sample.objects.boxes.round(2).tolist(), strict=True
            )
        )
        for sample in dataset.samples
    }


def in_order(things):
    return {stem: sorted(objects) for stem, objects in things.items()}
