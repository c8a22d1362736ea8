"""A model as another machine finds it."""

import dataclasses
import functools
import threading
from pathlib import Path
from typing import Self

from geoleaf.core.card import ModelCard
from geoleaf.core.errors import GeoleafError
from geoleaf.core.objects import Detector
from geoleaf.core.segmenter import Segmenter
from geoleaf.core.version import __version__
from geoleaf.models.backends import open_predictor
from geoleaf.models.crf.settings import CrfSettings
from geoleaf.models.store import BUILT_IN_FOLDER, Model, open_model

_OPENING = threading.Lock()
_MOST_MODELS = 8
"""A run of photos may take turns with a model for each plant part."""


@dataclasses.dataclass(frozen=True)
class RemoteModel:
    """A model for a worker to open: a built-in one by name, any other by a path that machines share."""

    spec: str | Path
    card_json: str
    sha256: str
    device: str
    geoleaf_version: str
    refinement: CrfSettings | None = None

    @classmethod
    def of(cls, model: Model, device: str, refinement: CrfSettings | None = None) -> Self:
        spec = model.path.name if model.path.parent == BUILT_IN_FOLDER else model.path.resolve()
        return cls(spec, model.card.model_dump_json(), model.sha256, device, __version__, refinement)

    def open(self) -> Segmenter | Detector:
        """Open the model, loading it only once in each process."""
        with _OPENING:
            return _open(self)


@functools.lru_cache(maxsize=_MOST_MODELS)
def _open(wanted: RemoteModel) -> Segmenter | Detector:
    card = ModelCard.model_validate_json(wanted.card_json)
    is_bare = str(wanted.spec).lower().endswith(".onnx")
    found = open_model(wanted.spec, dict(zip(card.class_names, card.roles, strict=True)) if is_bare else None)
    if (found.sha256, __version__) != (wanted.sha256, wanted.geoleaf_version):
        raise GeoleafError(
            f"A worker has geoleaf {__version__} and model {found.sha256[:12]}, and this machine has "
            f"{wanted.geoleaf_version} and {wanted.sha256[:12]}. Install the same on every machine."
        )
    return open_predictor(dataclasses.replace(found, card=card), wanted.device, refinement=wanted.refinement)
