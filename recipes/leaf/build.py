"""Train the `leaf` network: a teacher, the teacher's labels, and then the small network on those.

python recipes/leaf/build.py DATA WORK

DATA holds the folders `labelled` and `pictures`. The model is written to WORK/leaf. The same command
takes up an interrupted run from its checkpoints. It needs Linux or macOS.
"""

import argparse
import functools
import multiprocessing
from pathlib import Path

import cv2
import numpy as np
import torch
from batches import Chips
from card import leaf_card
from fitting import Schedule, fit
from labelling import labelled
from material import Photo
from PIL import Image
from seeds import enlarged, seeded
from sources import Picture, catalogue
from stock import Stock
from teacher import Teacher

from geoleaf.models.torch_backend.networks import build_network
from geoleaf.training.export import save_model

_TEACHER_CHIPS = Chips(count=32, side_px=448, least_zoom=0.45)
_LEAF_CHIPS = Chips(count=48, side_px=384, least_zoom=0.16, twins=6)
_FULLY_MASKED = ("coffee_masks", "peanut_field")
_OPINIONS_AT_ONCE = 16


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--teacher-steps", type=int, default=1600)
    parser.add_argument("--steps", type=int, default=16_000)
    given = parser.parse_args()
    cv2.setNumThreads(0)  # OpenCV's threads do not survive a fork
    torch.manual_seed(0)
    given.work.mkdir(parents=True, exist_ok=True)
    pictures = catalogue(given.data)
    opinions = given.work / "opinions"
    if not opinions.exists():
        write_opinions(train_teacher(pictures, given.work, given.teacher_steps), pictures, opinions)
    train_leaf(pictures, opinions, given.work, given.steps)


def train_teacher(pictures: list[Picture], work: Path, steps: int) -> Teacher:
    photos, stock = _training_material(pictures, None)
    teacher = Teacher()
    torch.backends.cudnn.benchmark = True
    fit(
        teacher,
        teacher.parameter_groups(),
        photos,
        stock,
        Schedule(steps, _TEACHER_CHIPS),
        work / "teacher.pt",
    )
    return teacher


def write_opinions(teacher: Teacher, pictures: list[Picture], folder: Path) -> None:
    """Write the teacher's opinion of each picture that it may see, as a JPEG of three chances."""
    partial = folder.with_suffix(".partial")
    partial.mkdir(exist_ok=True)
    wanted = [each for each in pictures if each.split != "test" and each.source not in _FULLY_MASKED]
    for start in range(0, len(wanted), _OPINIONS_AT_ONCE):
        some = wanted[start : start + _OPINIONS_AT_ONCE]
        for picture, opinion in zip(some, teacher.opinions([enlarged(each) for each in some]), strict=True):
            Image.fromarray(opinion).save(partial / f"{picture.name}.jpg", quality=80, subsampling=0)
    partial.rename(folder)


def train_leaf(pictures: list[Picture], opinions: Path, work: Path, steps: int) -> None:
    photos, stock = _training_material(pictures, opinions)
    card = leaf_card()
    network = build_network(card, pretrained=True)
    encoder = list(network.body.encoder.parameters())
    decoder = [each for name, each in network.body.named_parameters() if not name.startswith("encoder")]
    groups = [{"params": encoder, "lr": 1.2e-3}, {"params": decoder, "lr": 3e-3}]
    torch.backends.cudnn.benchmark = True
    fit(network.body, groups, photos, stock, Schedule(steps, _LEAF_CHIPS), work / "leaf.pt")
    save_model(work / "leaf", network, card)


def _training_material(pictures: list[Picture], opinions: Path | None) -> tuple[list[Photo], Stock]:
    """The training pictures, with the teacher's labels if there are any yet, and what they lend to scenes."""
    with multiprocessing.get_context("fork").Pool() as pool:
        training = [each for each in pictures if each.split == "train"]
        loaded = pool.map(functools.partial(_load, opinions), training, chunksize=8)
    stock = Stock()
    for _, lent in loaded:
        stock.extend(lent)
    return [photo for photo, _ in loaded], stock


def _load(opinions: Path | None, picture: Picture) -> tuple[Photo, Stock]:
    photo = seeded(picture)
    if opinions and picture.source not in _FULLY_MASKED:
        photo = labelled(photo, np.array(Image.open(opinions / f"{picture.name}.jpg")))
    return photo, Stock.of(photo)


if __name__ == "__main__":
    main()
