"""Lesion F1 and CPU time of models on the 50 validation coffee leaves, without a CRF and with one.

    python recipes/maize/compare.py LABELLED leaf leaf=leaf-crf.json

LABELLED holds coffee_masks. Each other argument gives a row of the table that it prints: a model, alone
or with what `--refine` would take. Pictures go through the same code as in `geoleaf evaluate`.

docs/accuracy.md gives the patch classifier's rows. With LEAVES as
`coffee_masks/train --classes 0=non_plant,1=healthy,2=infected --gsd 0.15mm`, its files are made by:

    geoleaf train LEAVES --preset maize-resnet34 --config recipes/maize/coffee.toml -o patches
    geoleaf tune patches LEAVES -o patches.json
"""

import argparse
import time
from pathlib import Path

import cv2

from geoleaf.core.sample import Dataset
from geoleaf.core.threads import in_threads
from geoleaf.labels.datasets import read_dataset
from geoleaf.models.crf.settings import CrfSettings, read_refinement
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
    "CPU seconds a megapixel",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("labelled", type=Path)
    parser.add_argument("pairs", nargs="+", metavar="MODEL[=REFINE]")
    given = parser.parse_args()
    cv2.setNumThreads(1)
    leaves = read_dataset(given.labelled / "coffee_masks" / "val", _CLASSES, gsd=_GSD)
    print(f"| {' | '.join(_HEADINGS)} |\n|{'---|' * len(_HEADINGS)}")
    for pair in given.pairs:
        model, _, refine = pair.partition("=")
        print(f"| {' | '.join(_row(model, read_refinement(refine or None), leaves))} |", flush=True)


def _row(spec: str, settings: CrfSettings | None, leaves: Dataset) -> list[str]:
    model = open_model(spec)
    judge = Judge(model, model.card.name, leaves.classes, refine=settings)
    loaded, started = [(sample, *sample.load()) for sample in leaves.samples], time.process_time()
    judged = list(in_threads(lambda each: judge.judge(*each), loaded, None))
    cpu_s, pixels = time.process_time() - started, sum(allowed.size for *_, allowed in loaded)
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
