"""Lesion F1 and CPU time of models on the 50 validation coffee leaves, without a CRF and with one.

    python recipes/maize/compare.py LABELLED leaf=leaf-crf.json coffee-patches=patches-crf.json

LABELLED holds coffee_masks. Each other argument is a model and what `--refine` would take, and gives two rows
of the table in docs/refining.md. Pictures go through the same code as in `geoleaf evaluate`.
"""

import argparse
import time
from pathlib import Path

import cv2

from geoleaf.core.sample import Dataset
from geoleaf.labels.datasets import read_dataset
from geoleaf.models.crf_settings import CrfSettings, read_refinement
from geoleaf.models.store import open_model
from geoleaf.training.evaluation import Judge

_CLASSES, _GSD = "0=non_plant,1=healthy,2=infected", "0.15mm"
_HEADINGS = (
    "Model",
    "CRF",
    "Lesion F1",
    "Precision",
    "Recall",
    "Severity bias, points",
    "Seconds a megapixel",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("labelled", type=Path)
    parser.add_argument("pairs", nargs="+", metavar="MODEL=REFINE")
    given = parser.parse_args()
    cv2.setNumThreads(1)
    leaves = read_dataset(given.labelled / "coffee_masks" / "val", _CLASSES, gsd=_GSD)
    print(f"| {' | '.join(_HEADINGS)} |\n|{'---|' * len(_HEADINGS)}")
    for pair in given.pairs:
        model, _, refine = pair.partition("=")
        for settings in dict.fromkeys([None, read_refinement(refine or None)]):
            print(f"| {' | '.join(_row(model, settings, leaves))} |", flush=True)


def _row(spec: str, settings: CrfSettings | None, leaves: Dataset) -> list[str]:
    model = open_model(spec)
    judge = Judge(model, model.card.name, leaves.classes, refine=settings)
    judged, cpu_s, pixels = [], 0.0, 0
    for sample in leaves.samples:
        rgb, allowed = sample.load()
        started = time.process_time()
        judged.append(judge.judge(sample, rgb, allowed))
        cpu_s, pixels = cpu_s + time.process_time() - started, pixels + allowed.size
    result = judge.summarise(judged)
    lesions = result.scores.per_class["infected"]
    return [
        f"`{model.card.name}`",
        settings.space if settings else "none",
        *(f"{figure or 0:.3f}" for figure in (lesions.dice, lesions.precision, lesions.recall)),
        f"{result.severity.bias:+.2f}",
        f"{cpu_s / pixels * 1e6:.2f}",
    ]


if __name__ == "__main__":
    main()
