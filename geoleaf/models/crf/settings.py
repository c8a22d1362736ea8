"""The widths and weights of a CRF, and the file that holds them."""

import hashlib
import math
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from geoleaf.core.errors import GeoleafError
from geoleaf.files.records import read_record

CRF_FORMAT = 1
ColourSpace = Literal["rgb", "lab", "lda"]
COLOUR_SPACES: tuple[ColourSpace, ...] = ("rgb", "lab", "lda")
MAX_WIDTH_PX = 128
_WIDTHS_IN_REACH = 3

ColourWidth = Annotated[float, Field(ge=0.05, le=1000)]
Weight = Annotated[float, Field(ge=0, le=100)]
Axis = Annotated[tuple[Annotated[float, Field(ge=-10, le=10)], ...], Field(min_length=3, max_length=3)]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Tuning(_Strict):
    """What a search was made on, and what it found. These figures are not a test."""

    model: str
    model_sha256: str
    dataset: str
    n_pictures: int
    n_candidates: int
    f1_plain: float
    f1_refined: float


class CrfSettings(_Strict):
    """A CRF's settings. Lengths are in pixels at the scale that the model sees."""

    format_version: int = CRF_FORMAT
    """The version of the file's format. It is the only key that a file must have."""
    space: ColourSpace = "lab"
    """Where colour is measured: `rgb`, `lab` or `lda`."""
    width_px: float = Field(default=15.0, ge=1, le=MAX_WIDTH_PX)
    """The standard deviation of the kernel over place."""
    colour_width: ColourWidth = 1.0
    """Its standard deviation over colour."""
    lightness_width: ColourWidth = 25.0
    """In `lab`, the width along L. `colour_width` is then that along a and b."""
    axes: tuple[Axis, ...] = Field(default=(), max_length=3)
    """In `lda`, the weights of red, green and blue in each discriminant."""
    weight: Weight = 4.0
    """The weight of the kernel over place and colour, against the model's log probabilities."""
    smooth_px: float = Field(default=1.0, ge=0.5, le=16)
    """The width of a second kernel, over place alone, which removes specks."""
    smooth_weight: Weight = 1.0
    """The weight of the second kernel."""
    iterations: int = Field(default=5, ge=1, le=20)
    """The number of rounds of mean-field inference."""
    tuning: Tuning | None = None
    """What `tune` searched on and found. It changes no result."""

    @model_validator(mode="after")
    def _suits_its_space(self) -> Self:
        if bool(self.axes) != (self.space == "lda"):
            raise ValueError("the space lda needs axes, and no other space takes them")
        return self

    @property
    def reach_px(self) -> int:
        """How far round a pixel the CRF must see."""
        return math.ceil(_WIDTHS_IN_REACH * (self.width_px + self.smooth_px))

    @property
    def label(self) -> str:
        """A short name that changes with anything that could change a result."""
        return "crf-" + hashlib.sha256(self.model_dump_json(exclude={"tuning"}).encode()).hexdigest()[:8]


def read_refinement(spec: str | Path | None) -> CrfSettings | None:
    """Read what `--refine` asks for: nothing, the default CRF, or that of a settings file."""
    word = spec.strip().lower() if isinstance(spec, str) else None
    if spec is None or word == "none":
        return None
    if word == "crf":
        return CrfSettings()
    if not Path(spec).is_file():
        raise GeoleafError(f"--refine {spec}: there is no such file. Give crf, or a file from geoleaf tune.")
    return read_record(Path(spec), CrfSettings)
