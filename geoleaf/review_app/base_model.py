"""Finding the model that a run was scored with. A run stores its name and hash, and not its place."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from geoleaf.core.card import ModelCard
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.run import RunRecord, UsedModel
from geoleaf.models.store import BUILT_IN_NAMES, CARD_FILE, Model, open_model

REVIEWED = " (reviewed)"
"""Ends the name of a model that was taught in the app."""


def used_models(record: RunRecord) -> list[UsedModel]:
    return record.models or [UsedModel(card=record.model, sha256=record.model_sha256)]


def find_base(used: UsedModel, given: Sequence[str | Path], taught: Path) -> Model:
    """Return a run's model, or the one that it was taught from in the app.

    Args:
        used: One of the run's models.
        given: The models that the user named.
        taught: The app's own model folder, which holds a copy of its base.
    """
    # A model from another review has the same ending. Its base must not stand in for it.
    is_reviewed = used.card.name.endswith(REVIEWED) and (taught / CARD_FILE).exists()
    name = used.card.name.removesuffix(REVIEWED) if is_reviewed else used.card.name
    named = [open_model(spec, roles_for(spec, used.card)) for spec in given]
    candidates = [*named, *map(open_model, BUILT_IN_NAMES)]
    with contextlib.suppress(GeoleafError):  # there is none, or it is out of date and will be taught again
        candidates += filter(None, [open_model(taught).base])
    same = [each for each in candidates if each.sha256 == used.sha256]
    # A built-in model may have been renewed since. Any other with only the same name is another model.
    if name in BUILT_IN_NAMES or is_reviewed:
        same += [each for each in candidates if each.card.name == name]
    same += [each for each in named if each.card.name + REVIEWED == name]
    if not same:
        known = listing(given) or "those built in"
        raise GeoleafError(
            f"This was scored with the model '{name}', which is not among {known}. "
            "To teach or score again, start `geoleaf review` with --model and that model's folder or file."
        )
    return same[0]


def roles_for(spec: str | Path, card: ModelCard) -> dict[str, str] | None:
    """Return the `--roles` that a bare ONNX file was opened with."""
    is_bare = str(spec).lower().endswith(".onnx")
    return dict(zip(card.class_names, card.roles, strict=True)) if is_bare else None
