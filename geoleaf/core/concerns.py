"""Concerns: doubts about a result's numbers, which are stored with it and shown before it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Notice


@dataclass(frozen=True)
class Concern(Notice):
    """A reason to doubt a result. Send it to the command's listener, and the result's record keeps it.

    Attributes:
        message: What is wrong and what to do about it, in plain sentences.
        code: The name by which programs know it, such as `off_rows`. Never test the message.
        level: `blocking` if lines must not be selected on the result, otherwise `warning`.
        plots: The ids of the plots that it touches. Empty if it touches the whole result.

    Example:
        >>> [concern.code for concern in run.concerns]
    """

    code: str
    level: Literal["warning", "blocking"] = "warning"
    plots: tuple[str, ...] = ()

    def about(self, plots: Iterable[str]) -> Concern:
        """Return this concern, narrowed to some plots."""
        return replace(self, plots=tuple(map(str, plots)))

    def __str__(self) -> str:
        return f"{self.level.capitalize()} ({self.code}): {self.message}"


BLIND_TO_CANOPY = Concern(
    "The model counts lesions and does not measure the canopy, so a plot that has lost its leaves may look "
    "healthy.",
    code="blind_to_canopy",
)
OFF_ROWS = Concern(
    "The layout misses its plots: its edges run through the crop rows, or the field's edges put it a plot "
    "off. Values may belong to a neighbour. Move the layout onto this flight with `geoleaf align`, and "
    "score again.",
    code="off_rows",
    level="blocking",
)
SPARSE_CANOPY = Concern(
    "Plants cover under a third of the ground even in the better plots, so severity describes only the "
    "leaves that are there. Leaves that the whole trial has lost are not counted.",
    code="sparse_canopy",
)
WEAK_CALIBRATION = "weak_calibration"
WEAK_SCORES = Concern(
    "Do not select on these scores: their calibration predicts ratings hardly better than the mean rating.",
    code=WEAK_CALIBRATION,
    level="blocking",
)
"""For a table that has the flag and not the calibration's figures."""
_MOST_SHARE_OF_MEAN_ERROR = 0.9


def calibration_concerns(cv_rmse: float, mean_rmse: float) -> list[Concern]:
    """Return a concern if a calibration predicts ratings hardly better than their mean does."""
    if cv_rmse <= _MOST_SHARE_OF_MEAN_ERROR * mean_rmse:
        return []
    message = (
        f"Do not select on these scores: their error, {cv_rmse:.2f}, is about that of giving every plot the "
        f"mean rating, {mean_rmse:.2f}. Check on the map that the model sees the disease, and that the plot "
        "ids match the field."
    )
    return [Concern(message, WEAK_CALIBRATION, "blocking")]


def refuse_unaccepted(concerns: Iterable[Concern], accepted: Iterable[str], source: object) -> None:
    """Stop at blocking concerns whose codes the user has not accepted."""
    codes = {code.strip() for each in accepted for code in each.split(",")}
    if blocking := [each for each in concerns if each.level == "blocking" and each.code not in codes]:
        options = " ".join(dict.fromkeys(f"--accept {concern.code}" for concern in blocking))
        reasons = " ".join(concern.message for concern in blocking)
        raise GeoleafError(f"{source} is in doubt. {reasons} To go on all the same, add {options}.")


def merged(concerns: Iterable[Concern]) -> list[Concern]:
    """List each concern once, blocking ones first. Those that differ only in their plots become one."""
    found: dict[Concern, Concern] = {}
    for concern in concerns:
        whole = concern.about(())
        earlier = found.get(whole, concern)
        is_narrow = earlier.plots and concern.plots
        found[whole] = concern.about(dict.fromkeys(earlier.plots + concern.plots)) if is_narrow else whole
    return sorted(found.values(), key=lambda concern: concern.level != "blocking")
