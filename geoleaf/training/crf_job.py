"""The work of `geoleaf tune`: choosing pictures, segmenting them, and trying each CRF on them."""

import contextlib
import itertools
from collections.abc import Sequence

import numpy as np

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, tracked
from geoleaf.core.sample import Dataset, Sample
from geoleaf.core.threads import in_threads
from geoleaf.models.backends import open_segmenter
from geoleaf.models.crf.settings import CrfSettings
from geoleaf.models.store import Model
from geoleaf.training import crf_search
from geoleaf.training.crf_search import Cutting, KernelTrial


def choose_samples(dataset: Dataset, split: str, most: int) -> list[Sample]:
    """Return a fixed random choice. Pictures that are in no split count as `train`."""
    if split not in ("train", "val"):
        raise GeoleafError(f"--split is '{split}'. Give train or val, and keep test for geoleaf evaluate.")
    samples = [sample for sample in dataset.samples if (sample.split or "train") == split]
    if not samples:
        found = listing(sorted({sample.split or "train" for sample in dataset.samples}))
        raise GeoleafError(f"{dataset.name} has no {split} pictures, only {found}. Change --split.")
    return [samples[index] for index in np.random.default_rng(0).permutation(len(samples))[:most]]


def cut_samples(
    model: Model, dataset: Dataset, samples: Sequence[Sample], side_px: int, progress: Listener
) -> list[Cutting]:
    segmenter = open_segmenter(model, "cpu")

    def cut(number: int) -> Cutting | None:
        return crf_search.cut_sample(samples[number], dataset.classes, segmenter, side_px, seed=number)

    with contextlib.closing(in_threads(cut, range(len(samples)), None)) as results:
        cuttings = [each for each in tracked(results, "Segmenting", len(samples), progress) if each]
    if not (any(each.lesion.any() for each in cuttings) and any(each.sound.any() for each in cuttings)):
        raise GeoleafError(
            f"{dataset.name}: the {len(samples)} pictures searched do not show both labelled lesions and "
            "labelled sound pixels near them. Check --classes, or raise --pictures."
        )
    return cuttings


def try_kernels(
    model: Model, cuttings: Sequence[Cutting], kernels: Sequence[CrfSettings], progress: Listener
) -> list[KernelTrial]:
    """Return the trials, best first. Of equals, the narrowest comes first, as it is the quickest."""
    results = in_threads(lambda kernel: crf_search.try_kernel(kernel, cuttings, model.card), kernels, None)
    with contextlib.closing(results):
        trials = itertools.chain.from_iterable(tracked(results, "Searching", len(kernels), progress))
        return sorted(trials, key=lambda trial: (-trial.f1, trial.settings.width_px))
