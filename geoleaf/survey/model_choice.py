"""The model, or the models, that a run is scored with, and what is asked of them."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from geoleaf.core.card import ModelCard, ModelClass
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.run import UsedModel
from geoleaf.core.scene import Kind
from geoleaf.core.units import parse_length_m
from geoleaf.models.crf.settings import CrfSettings, read_refinement
from geoleaf.models.store import Model, open_model
from geoleaf.plots.manifest import part_key
from geoleaf.survey.orthomosaics.cover_only import cover_card

ModelSpec = str | Path | Sequence[str | Path]


@dataclass(frozen=True)
class ModelChoice:
    """`card` and `sha256` stand for the whole: a calibration fits only what measured its fractions."""

    models: tuple[Model, ...]
    refinement: CrfSettings | None = None
    lesions: bool = False
    """Whether a semantic model's regions are counted. An object model's objects always are."""
    min_confidence: float | None = None
    """If it was given. The cards already have it."""
    min_lesion_m: float | None = None
    """The least width of a region that counts, if it was given."""
    cover_only: bool = False
    """Whether all plant classes are reported as one, since the images have no blue band."""

    @property
    def cards(self) -> list[ModelCard]:
        return [cover_card(model.card) if self.cover_only else model.card for model in self.models]

    @property
    def counting(self) -> list[ModelCard]:
        """The cards of the models that count lesions."""
        return [card for card in self.cards if card.finds_objects or self.lesions]

    @property
    def card(self) -> ModelCard:
        card = self.cards[0] if len(self.models) == 1 else _merged(self.cards)
        name = f"{card.name} + {self.refinement.label}" if self.refinement else card.name
        return card.model_copy(update={"name": name})

    @property
    def sha256(self) -> str:
        if self._is_plain:
            return self.models[0].sha256
        parts = sorted(f"{part_key(each.card.part)} {each.sha256}" for each in self.models)
        whole = (
            parts,
            self.refinement and self.refinement.label,
            self.min_confidence,
            *["cover"] * self.cover_only,
        )
        return hashlib.sha256(repr(whole).encode()).hexdigest()

    @property
    def used(self) -> list[UsedModel]:
        return [] if self._is_plain else [UsedModel(card=m.card, sha256=m.sha256) for m in self.models]

    @property
    def settings(self) -> dict[str, object]:
        """Its entries in `run.json`."""
        refine = self.refinement and self.refinement.model_dump(mode="json")
        return {"lesions": bool(self.counting), "min_lesion_m": self.min_lesion_m, "refine": refine}

    @property
    def _is_plain(self) -> bool:
        return len(self.models) == 1 and not (self.refinement or self.min_confidence or self.cover_only)


def choose_models(
    spec: ModelSpec,
    auto: str,
    kind: Kind,
    roles: Mapping[str, str] | None = None,
    *,
    lesions: bool = False,
    min_confidence: float | None = None,
    min_lesion: str | float | None = None,
    refine: str | Path | None = None,
    cover_only: bool = False,
) -> ModelChoice:
    """Open the models, and refuse an option that would do nothing. `auto` suits the images."""
    specs = [spec] if isinstance(spec, str | Path) else list(spec) or ["auto"]
    if len(specs) > 1 and kind != "photo":
        raise GeoleafError(
            "Several --model values are for handheld photos, whose manifest says which plant part each "
            "shows. Score these images with one model at a time."
        )
    is_bare = [str(each).lower().endswith(".onnx") for each in specs]
    models = [
        open_model(auto if each == "auto" else each, roles if bare or not any(is_bare) else None)
        for each, bare in zip(specs, is_bare, strict=True)
    ]
    _refuse_same_part(models)
    min_lesion_m = None if min_lesion is None else parse_length_m(min_lesion, "--min-lesion")
    choice = ModelChoice(
        _spelled_alike(_from_confidence(models, min_confidence)),
        read_refinement(refine),
        lesions,
        min_confidence,
        min_lesion_m,
        cover_only,
    )
    _refuse_idle_options(choice)
    return choice


def _refuse_idle_options(choice: ModelChoice) -> None:
    if choice.min_lesion_m is not None:
        if not choice.min_lesion_m >= 0:
            raise GeoleafError("--min-lesion is less than 0. Give a width such as 1mm, or 0 to count all.")
        if all(card.finds_objects for card in choice.counting):
            raise GeoleafError(
                "--min-lesion is for a semantic model with --lesions. Add that, or leave it out."
            )
    if choice.refinement and all(card.finds_objects for card in choice.cards):
        raise GeoleafError(
            f"--refine moves the edges between a semantic model's classes, and '{choice.cards[0].name}' "
            "finds objects. Leave it out."
        )
    for card in choice.counting:
        if not card.finds_objects and "infected" not in card.roles:
            raise GeoleafError(
                f"--lesions counts regions of an infected class, and '{card.name}' has none among "
                f"{listing(card.class_names)}. Leave it out, or use another model."
            )


def model_for(part: str | None, cards: Sequence[ModelCard]) -> int | None:
    """The position of the model for a photo of this part: its own, else one that is for any part."""
    parts = [part_key(card.part) for card in cards]
    if not part and len(cards) == 1:
        return 0
    return next((parts.index(each) for each in (part_key(part), "") if each in parts), None)


def _refuse_same_part(models: Sequence[Model]) -> None:
    parts = [part_key(model.card.part) for model in models]
    for part in parts:
        if len(same := [m.path for m, each in zip(models, parts, strict=True) if each == part]) > 1:
            fact = f"are for the same plant part, '{part}'" if part else "name no plant part"
            raise GeoleafError(
                f"The models {listing(same)} {fact}, so a photo could go to either. Give one of them, or "
                'set "part" in each card.json, as `geoleaf train --part` does.'
            )


def _from_confidence(models: list[Model], least: float | None) -> list[Model]:
    if least is None:
        return models
    if not 0 < least <= 1:
        raise GeoleafError(f"--min-confidence is {least:g}. Give more than 0 and at most 1, such as 0.5.")
    if not any(model.card.finds_objects for model in models):
        raise GeoleafError(
            f"--min-confidence is for models that find objects, and '{models[0].card.name}' classifies "
            "pixels. Leave it out."
        )
    return [replace(m, card=m.card.model_copy(update={"min_confidence": least})) for m in models]


def _spelled_alike(models: list[Model]) -> tuple[Model, ...]:
    """`Rust` on leaves and `rust` on stems are one class: a GeoPackage's columns ignore case."""
    spellings: dict[str, str] = {}
    result = []
    for model in models:
        classes = [
            ModelClass(name=spellings.get(c.name.lower(), c.name), role=c.role) for c in model.card.classes
        ]
        spellings |= {each.name.lower(): each.name for each in classes}
        result.append(replace(model, card=model.card.model_copy(update={"classes": tuple(classes)})))
    return tuple(result)


def _merged(cards: Sequence[ModelCard]) -> ModelCard:
    """Every class once, for the map's colours and legend. It cannot be run."""
    tasks, classes = {card.task for card in cards}, dict[str, ModelClass]()
    for each in (each for card in cards for each in card.classes):
        classes.setdefault(each.name, each)
    return ModelCard(
        name=" + ".join(card.name for card in cards),
        task="semantic" if "semantic" in tasks else "instance" if "instance" in tasks else "detect",
        measures=" ".join(dict.fromkeys(card.measures for card in cards if card.measures)),
        classes=tuple(classes.values()),
        gsd_range_m=None,
        halo_px=0,
        limits=list(dict.fromkeys(limit for card in cards for limit in card.limits)),
    )
