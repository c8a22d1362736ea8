"""Train the `leaf` network: a teacher, the teacher's labels, the small network on those, and its rounding.

python recipes/leaf/build.py DATA WORK

DATA holds the folders `labelled` and `pictures`. The model is written to WORK/leaf. The same command
takes up an interrupted run from its checkpoints.
"""

import argparse
from pathlib import Path

import torch
from card import leaf_card
from integer_graph import write_in_integers
from labelling import labelled
from rounding import round_network, roundings
from sources import Picture, catalogue
from student import train_student
from teacher import gists, write_opinions

from geoleaf.core.card import ModelCard
from geoleaf.models.store import ONNX_FILE, WEIGHTS_FILE
from geoleaf.models.torch_backend.networks import Normalised, build_network
from geoleaf.models.torch_backend.rounding import store_roundings
from geoleaf.training.export import save_model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--teacher-steps", type=int, default=1200)
    parser.add_argument("--steps", type=int, default=10000, help="in each of the two rounds")
    given = parser.parse_args()
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    pictures = [each for each in catalogue(given.data) if each.split == "train"]
    opinions = given.work / "opinions"
    if not opinions.exists():
        write_opinions(pictures, opinions, given.teacher_steps)
    gist = gists(given.work / "features")
    photos = [labelled(each, opinions, gist.get(each.name)) for each in pictures]
    card = leaf_card()
    network = build_network(card, pretrained=True)
    train_student(network.body, photos, given.steps, given.work)
    save_rounded(given.work / "leaf", network, card, pictures)


def save_rounded(folder: Path, network: Normalised, card: ModelCard, pictures: list[Picture]) -> None:
    """Round a trained network by what it computes on the pictures, and write it as a model folder."""
    rounded = round_network(network.body, pictures)
    save_model(folder, network, card)
    write_in_integers(folder / ONNX_FILE, rounded)
    store_roundings(folder / WEIGHTS_FILE, roundings(network, rounded))


if __name__ == "__main__":
    main()
