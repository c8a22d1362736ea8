"""The sizes of a patch classifier's windows, which both sampling and the network need."""

import math
from fractions import Fraction
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from geoleaf.core.card import Network
from geoleaf.core.errors import GeoleafError
from geoleaf.files.records import explain

ARCHITECTURE = "patch"
STEP_PX = 16
"""Between windows, in the pixels that the network sees."""
SCALES = (Fraction(4, 3), Fraction(1), Fraction(2, 3))
"""Near 1 and the root of 2 either way, but with whole steps, so that every tile has the same windows."""


def is_patch_classifier(network: Network | None) -> bool:
    return network is not None and network.architecture == ARCHITECTURE


class PatchGeometry(BaseModel):
    """A patch classifier's `network.options`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    window_px: int = Field(default=448, ge=32, le=2048)
    """The side of a patch in the picture."""
    reduction: Literal[1, 2, 4] = 2
    """How many times smaller the network sees it."""

    @classmethod
    def of(cls, network: Network) -> Self:
        try:
            return cls.model_validate(network.options)
        except ValidationError as error:
            raise GeoleafError(
                f"network.options: {explain(error)}. See docs/reference/refining.md."
            ) from error

    @model_validator(mode="after")
    def _has_a_centre_cell(self) -> Self:
        if self.window_px % (unit := 2 * STEP_PX * self.reduction):
            raise ValueError(f"window_px must be a multiple of {unit}")
        return self

    @property
    def patch_px(self) -> int:
        return self.window_px // self.reduction

    @property
    def stride_px(self) -> int:
        """The distance in the picture after which the windows of all scales line up again."""
        return math.lcm(*(int(STEP_PX * self.reduction / scale) for scale in SCALES))
