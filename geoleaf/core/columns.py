"""The plot table's columns and flags, with their meanings in plain words."""

from collections.abc import Iterable

import pandas as pd

PLOT_ID = "plot_id"

MEASURED = {
    "date": "Day the images were taken",
    "area_m2": "Ground area of the plot after the buffer, in square metres",
    "coverage": "Share of that area with valid pixels, 0 to 1",
    "plant_frac": "Plant pixels over valid pixels",
    "healthy_frac": "Healthy share of plant pixels",
    "infected_frac": "Infected or discoloured share of plant pixels",
    "dead_frac": "Dead share of plant pixels",
    "green_cover": "Healthy pixels over valid pixels",
    "severity_pct": "Infected and dead share of plant pixels, in percent",
    "total_severity_pct": "Severity with missing canopy counted as diseased, in percent",
    "score": "Rating on a visual scale",
    "score_low": "Lower end of the rating's 90% interval",
    "score_high": "Upper end of the rating's 90% interval",
    "score_basis": "Where the rating comes from: calibrated, or the published peanut equation",
    "model": "The model that measured the plot",
    "gsd_mm": "Ground size of the pixels the model saw, in millimetres",
    "n_images": "Number of images the plot was measured in",
    "flags": "Reasons for caution, separated by semicolons",
}

EXCLUSION = "exclusion"
"""The column that says why a plot, or part of it, was left out. Only a run with `--exclude` has it."""

LESION_COUNT, LESION_DENSITY, LESION_SIZE = "lesion_count", "lesions_per_m2", "lesion_median_mm2"
LESIONS = {
    LESION_COUNT: "Number of lesions; from photos, the mean number in a photo",
    LESION_DENSITY: "Lesions per square metre of the ground that was seen",
    LESION_SIZE: "Median area of a lesion, in square millimetres",
}

FLAGS = {
    "not_imaged": "No image covers this plot.",
    "excluded": "Left out by the user. The column exclusion, or an image's note, gives the reason.",
    "partial": "Part of this plot is missing from the images.",
    "no_canopy": "Almost no plants are visible: the plot is defoliated, dead or never emerged.",
    "low_cover": "Under half the plant cover of the better plots. Leaves may have dropped, "
    "so severity may read too low.",
    "weeds": "Its furrows or alleys are green. Weeds count as healthy crop, so severity may read too low.",
    "off_rows": "The layout does not sit on the crop rows, so values may belong to a neighbour.",
    "outside_calibration": "Outside the range that the calibration was fitted on.",
    "weak_calibration": "The calibration predicts ratings hardly better than their mean does.",
    "missing_date": "Not measured on every date.",
    "position_uncertain": "The image's position is too uncertain to say which plot it shows.",
    "no_plot": "Nothing says which plot the image shows.",
    "sources_disagree": "The image's name, tags or position point to different plots.",
    "no_scale": "The size of the image's pixels on the ground is unknown.",
    "close_up": "Its photos show little ground or have no scale, so low cover is not counted as loss.",
    "too_coarse": "The image's pixels are too large for the model.",
    "no_model": "None of the models is for the plant part that the image shows.",
    "parts_differ": "Its photos show an unusual mix of plant parts. Compare plots on one part at a time.",
    "blurred": "The image is blurred.",
    "badly_exposed": "The image is too dark or too bright.",
    "false_colour": "The image is near-infrared, thermal or an index, which the models cannot read.",
    "other_camera": "The image is from another camera than the rest. Score it apart.",
    "unreadable": "The file could not be read.",
}


def class_count_column(name: str) -> str:
    return f"{name}_class_count" if f"{name}_count".lower() == LESION_COUNT else f"{name}_count"


def incidence_column(name: str) -> str:
    return f"{name}_incidence"


def with_flag(flags: pd.Series, flag: str, where: Iterable[bool]) -> pd.Series:
    """A `flags` column with one more flag on the chosen rows."""
    chosen = pd.Series(list(where), index=flags.index, dtype=bool) & ~has_flag(flags, flag)
    return flags.where(~chosen, (flags + ";" + flag).str.lstrip(";"))


def without_flag(flags: pd.Series, flag: str) -> pd.Series:
    """A `flags` column with one flag taken off every row."""
    return flags.fillna("").map(lambda cell: ";".join(each for each in cell.split(";") if each != flag))


def has_flag(flags: pd.Series, flag: str) -> pd.Series:
    """Which rows of a `flags` column carry the flag."""
    return (";" + flags.fillna("").astype(str) + ";").str.contains(f";{flag};", regex=False)


def free_names(names: Iterable[str], taken: Iterable[str]) -> list[str]:
    """A user's column names, with `_input` added to each that clashes with one taken, in any case.

    GeoPackage columns ignore case, and it keeps `fid` and `geom` for itself.
    """
    used = {name.lower() for name in taken} | {"fid", "geom", "geometry"}
    wanted = list(names)
    others = {name.lower() for name in wanted}
    result = []
    for name in wanted:
        new = name
        while new.lower() in used or (new != name and new.lower() in others):
            new += "_input"
        used.add(new.lower())
        result.append(new)
    return result
