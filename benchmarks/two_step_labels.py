"""The screening of two-step labels: simulated workers on real coffee lesions, and three real experts.

Usage, from the repository root: python -m benchmarks.two_step_labels DATA_FOLDER
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy import ndimage

import geoleaf
from geoleaf.core.grid import Window
from geoleaf.labels.two_step.answers import filled
from geoleaf.labels.two_step.masks import Value
from tests.support import crowd

SEEDS = range(3)
CAREFUL = [f"careful{k}" for k in range(7)]
ERROR = 0.12
"""Gives careful workers about the median IoU of the maize paper's, 0.73."""
LEAST_PX = 50
Edges = dict[tuple, np.ndarray]


def regions(mask: np.ndarray) -> Iterator[tuple[tuple[slice, slice], np.ndarray]]:
    numbered, _ = ndimage.label(mask, np.ones((3, 3)))
    for number, box in enumerate(ndimage.find_objects(numbered), 1):
        if (region := numbered[box] == number).sum() >= LEAST_PX:
            yield box, region


def coffee_lines(folder: Path, lines: Path) -> tuple[Edges, dict]:
    """Write each lesion's long axis. Returns its edge and its pixels, by picture and line."""
    edges, truth, rows = {}, {}, []
    for picture in sorted((folder / "images").iterdir()):
        (path,) = [*folder.glob(f"masks/{picture.stem}.png"), *folder.glob(f"masks/{picture.stem}_mask.png")]
        for box, region in regions(np.array(Image.open(path)) == 2):
            edge = crowd.edge_of(region) + np.array([box[1].start, box[0].start])
            key = picture.stem, crowd.long_axis(edge)
            edges[key], truth[key] = edge, (box, region)
            rows.append((picture.name, *key[1]))
    crowd.write_rows(lines, rows)
    return edges, truth


def accuracy(found, lesions: list, answers: list, truth: dict) -> dict[str, float]:
    """The masks and the careful workers against the true pixels, on the same kept lesions."""
    rows = []
    for lesion in [x for x, status in zip(lesions, found.lesions["status"], strict=True) if status == "kept"]:
        stem, whole = lesion.picture.path.stem, Window(0, 0, *lesion.picture.size)
        true, (box, region) = np.zeros((whole.height, whole.width), bool), truth[stem, lesion.line]
        true[box] = region
        ours = [x for x in answers if x.task.lesion_id == lesion.id and x.worker != crowd.RANDOM]
        drawn = [filled(each.polygons, whole) for each in ours]
        mask = np.array(Image.open(found.folder / "masks" / f"{stem}.png"))
        agreed = (mask == Value.lesion) & np.any(drawn, axis=0)
        ious = [np.count_nonzero(each & true) / np.count_nonzero(each | true) for each in (agreed, *drawn)]
        areas = [np.count_nonzero(each) / region.sum() for each in (agreed, *drawn)]
        rows.append((ious[0], np.mean(ious[1:]), areas[0], np.mean(areas[1:])))
    names = ("mask IoU", "worker IoU", "mask area", "worker area")
    return dict(zip(names, np.mean(rows, axis=0), strict=True))


def coffee(folder: Path, scratch: Path) -> None:
    edges, truth = coffee_lines(folder, scratch / "lines.csv")
    made = geoleaf.labels_tasks(scratch / "lines.csv", scratch / "batch", images=folder / "images")
    lesions, rows = crowd.lesions_of(made), []
    for seed in SEEDS:
        rng, out = np.random.default_rng(seed), scratch / "set"
        answers = crowd.crowd_answers(lesions, edges, [crowd.RANDOM, *CAREFUL], rng, error=ERROR)
        files = [crowd.mturk_csv(scratch / "first.csv", answers)]
        first = geoleaf.labels_consensus(made.folder, files, out, overwrite=True)
        pairs = pd.read_csv(out / "pairs.csv")
        row = {
            "flagged": first.flagged,
            "random's mean": first.workers["screened_iou"][0],
            "next lowest": first.workers["screened_iou"][1],
            "careful pairs": pairs["iou"][pairs["worker_b"] != crowd.RANDOM].median(),
            "kept": 1 - len(first.again) / len(lesions),
        }
        for lesion, n_needed in zip(lesions, first.lesions["outlines_needed"], strict=True):
            new_workers = [f"second{k}" for k in range(len(CAREFUL))]
            answers += crowd.crowd_answers([lesion], edges, new_workers, rng, error=ERROR, n_each=n_needed)
        files.append(crowd.mturk_csv(scratch / "second.csv", answers[3 * len(lesions) :]))
        second = geoleaf.labels_consensus(made.folder, files, out, overwrite=True)
        row |= {"then kept": 1 - len(second.again) / len(lesions), "then flagged": second.flagged}
        rows.append(row | accuracy(second, lesions, answers, truth))
    print(f"{len(lesions)} coffee lesions on {len(made.batch.pictures)} leaves, simulated workers")
    print(pd.DataFrame(rows).round(3).to_string())


def soybean(folder: Path) -> None:
    """The votes do not say who cast them, but they fix the three pairs' summed intersections and unions.

    The worst pair's IoU is at most the ratio of those sums, so the share that passes is an upper bound.
    """
    counts = []
    for path in sorted((folder / "votes").iterdir()):
        votes = np.array(Image.open(path))
        counts += [np.bincount(votes[box][region], minlength=4) for box, region in regions(votes > 0)]
    _, one, two, three = np.array(counts).T
    pooled = (two + 3 * three) / (2 * one + 3 * two + 3 * three)
    by_all = three > 0
    print(f"{len(pooled)} soybean rust regions, of which all three experts marked {by_all.sum()}. Of those:")
    print(f"median pooled IoU {np.median(pooled[by_all]):.2f}")
    print(f"at most {np.mean(pooled[by_all] > 0.6):.0%} have every pair over 0.6")


def main() -> None:
    labelled = Path(sys.argv[1]) / "labelled"
    with tempfile.TemporaryDirectory() as scratch:
        coffee(labelled / "coffee_masks" / "val", Path(scratch))
    soybean(labelled / "soybean_rust")


if __name__ == "__main__":
    main()
