"""Vegetation indices: those that every run gets, and those that `--index` asks for.

Formulas follow the Awesome Spectral Indices catalogue (Montero et al. 2023), on bands from 0 to 1.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from geoleaf.core.columns import LESIONS, MEASURED, PLOT_ID
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.formula import Formula
from geoleaf.core.trait import Trait

CANOPY_ENDING = "_canopy"
BAND_ENDING = "_mean"
_TAKEN = {PLOT_ID, *MEASURED, *LESIONS, "height_m", "volume_m3", "image", "fid", "geom", "geometry"}
_TAKEN_ENDINGS = (CANOPY_ENDING, BAND_ENDING, "_frac", "_count", "_incidence", "_pct", "_sd")


@dataclass(frozen=True)
class Index:
    """A number that is worked out for each pixel, and averaged over a plot.

    Attributes:
        name: Its column in the plot table.
        formula: How it follows from the bands.
        limit: A pixel beyond plus or minus this is left out, since its denominator is only noise.
        best: The end at which green, healthy canopies lie, if that is known.
    """

    name: str
    formula: Formula
    limit: float = 1e30
    best: Literal["low", "high"] | None = None

    @property
    def traits(self) -> list[Trait]:
        """The traits of its mean over a plot, and over a plot's canopy."""
        label = self.name.upper() if self.name in KNOWN else self.name
        of_plot = Trait(
            column=self.name,
            label=label,
            meaning=f"Mean of {self.formula.text} over the plot's valid pixels",
            kind="measure",
            best=self.best,
        )
        of_canopy = of_plot.changed(
            column=self.name + CANOPY_ENDING,
            label=f"{label} of the canopy",
            meaning=f"Mean of {self.formula.text} over the plot's plant pixels",
            counts_lost_leaves=False,
        )
        return [of_plot, of_canopy]


def _known(name: str, formula: str, limit: float, best: Literal["low", "high"] = "high") -> Index:
    return Index(name, Formula.parse(formula), limit, best)


STANDARD = (
    _known("ngrdi", "(green - red) / (green + red)", 1),
    _known("gli", "(2 * green - red - blue) / (2 * green + red + blue)", 1),
    _known("vari", "(green - red) / (green + red - blue)", 5),
    _known("exg", "2 * green - red - blue", 5),
    _known("ndvi", "(nir - red) / (nir + red)", 1),
    _known("ndre", "(nir - rededge) / (nir + rededge)", 1),
    _known("gndvi", "(nir - green) / (nir + green)", 1),
)
_FURTHER = (
    _known("exr", "1.3 * red - green", 5, "low"),
    _known("exgr", "(2 * green - red - blue) - (1.3 * red - green)", 10),
    _known("gcc", "green / (red + green + blue)", 1),
    _known("mgrvi", "(green^2 - red^2) / (green^2 + red^2)", 1),
    _known("rgbvi", "(green^2 - blue * red) / (green^2 + blue * red)", 1),
    _known("tgi", "-0.5 * (190 * (red - green) - 120 * (red - blue))", 500),
    _known("savi", "1.5 * (nir - red) / (nir + red + 0.5)", 5),
    _known("osavi", "(nir - red) / (nir + red + 0.16)", 5),
    _known("msavi", "0.5 * (2 * nir + 1 - sqrt((2 * nir + 1)^2 - 8 * (nir - red)))", 5),
    _known("evi", "2.5 * (nir - red) / (nir + 6 * red - 7.5 * blue + 1)", 5),
    _known("evi2", "2.5 * (nir - red) / (nir + 2.4 * red + 1)", 5),
    _known("dvi", "nir - red", 5),
    _known("sr", "nir / red", 200),
    _known("cig", "nir / green - 1", 200),
    _known("cire", "nir / rededge - 1", 200),
    _known("cvi", "nir * red / green^2", 200),
    _known("mcari", "((rededge - red) - 0.2 * (rededge - green)) * (rededge / red)", 200),
    _known("mtci", "(nir - rededge) / (rededge - red)", 200),
    _known("psri", "(red - blue) / rededge", 5, "low"),
)
KNOWN = {index.name: index for index in (*STANDARD, *_FURTHER)}


def band_trait(band: str) -> Trait:
    """Return the trait of a band's mean. Maps leave it out, since it mostly shows the light."""
    return Trait(
        column=band + BAND_ENDING,
        label=f"Mean {band}",
        meaning=f"Mean of the {band} band over the plot, with 1 for white or a reflectance of 1",
        kind="measure",
        is_mapped=False,
    )


def choose_indices(bands: Collection[str], asked_for: Iterable[str] = ()) -> list[Index]:
    """List the standard indices that these bands allow, then each `NAME` or `NAME=FORMULA` asked for."""
    chosen = {index.name: index for index in STANDARD if index.formula.bands <= set(bands)}
    for text in asked_for:
        index = _parse(text)
        if missing := sorted(index.formula.bands - set(bands)):
            raise GeoleafError(
                f"--index {index.name} needs {listing(missing)}, and these images have the bands "
                f"{listing(bands, 12)}. Check the formula, or name an orthomosaic's bands with --bands."
            )
        earlier = chosen.get(index.name) or next(
            (each for each in STANDARD if each.name == index.name), index
        )
        if earlier.formula.term != index.formula.term:
            raise GeoleafError(
                f"--index {index.name} is already {earlier.formula.text}. Choose another name."
            )
        chosen[index.name] = earlier
    return list(chosen.values())


def _parse(text: str) -> Index:
    name, has_formula, formula = text.partition("=")
    name = name.strip()
    if not has_formula:
        if name.lower() not in KNOWN:
            raise GeoleafError(
                f"--index {name} is not one of {', '.join(KNOWN)}. "
                'Give its formula, as in --index "ratio=nir/red".'
            )
        return KNOWN[name.lower()]
    name = name.lower()
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
        raise GeoleafError(f"--index '{name}' needs a short name of letters, digits and _, as in my_ratio.")
    if name in _TAKEN or name.endswith(_TAKEN_ENDINGS):
        raise GeoleafError(f"--index {name} is named like one of geoleaf's own columns. Choose another name.")
    return Index(name, Formula.parse(formula))
