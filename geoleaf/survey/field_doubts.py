"""What a run says when its first pass finds a field that the canopy model may misread."""

from geoleaf.core.concerns import Concern
from geoleaf.core.events import Notice
from geoleaf.core.field import FieldReading
from geoleaf.field.doubts import BandEvidence, Misfit

BLUE_SOIL = Concern(
    "The ground is blue, and no soil is. Red and blue are probably swapped, so that yellow and brown leaves "
    "read as healthy or as ground. Check --bands, or the camera's white balance.",
    code="blue_soil",
    level="blocking",
)
FALSE_COLOUR = Concern(
    "The plants are red or purple and not green, as in false-colour imagery with a near-infrared band. Name "
    "the bands with --bands. If the crop really is purple, teach a model.",
    code="false_colour",
    level="blocking",
)
NO_CANOPY = Concern(
    "Almost no canopy was found anywhere. If a crop is standing, the model cannot tell it from the ground: "
    "look at the class map, and do not use these numbers.",
    code="no_canopy",
)
NO_ALLEYS = Concern(
    "No bare ground shows between the plots, so brown canopy cannot be told from soil, and may be missed. "
    "Look at the class map, and prefer total_severity_pct, which counts lost canopy.",
    code="no_alleys",
)
OVEREXPOSED = Concern(
    "Much of the canopy is overexposed, and burnt-out leaves show no colour, so severity may be wrong either "
    "way. Fly with less exposure.",
    code="badly_exposed",
)
PARTLY_SHADED = Concern(
    "A shadow lies across part of the trial. It was corrected for, but shaded plots are less sure: check on "
    "the map that severity does not follow it.",
    code="partly_shaded",
)
WEEDS = Concern(
    "Some plots are green in their furrows and alleys, as if with weeds. Weeds count as healthy crop, so "
    "these plots' severity may be far too low. Look at those flagged `weeds`.",
    code="weeds",
)
_BLUEST_CAMERA = 0.35
"""A cool white balance makes a grey soil this blue."""
_BLUEST_REFLECTANCE = 0.25
_LEAST_PURPLE = 0.1
_LEAST_PLANT = 0.01
_LEAST_PLANT_IF_NONE_GREEN = 0.1
_CLOSED = 0.85
_MOST_UNKNOWN = 0.15
_MOST_BURNT = 0.3


def band_concern(evidence: BandEvidence, *, is_reflectance: bool = False) -> Concern | None:
    """Return the concern that fits colours which no field has. Reflectance has no white balance to blame."""
    if evidence.purple > max(_LEAST_PURPLE, 3 * evidence.green):
        return FALSE_COLOUR
    return (
        BLUE_SOIL if evidence.blueness > (_BLUEST_REFLECTANCE if is_reflectance else _BLUEST_CAMERA) else None
    )


def field_remarks(field: FieldReading, misfit: Misfit) -> list[Notice]:
    """List the concerns about a reading, and notices of what it had to assume."""
    remarks: list[Notice] = [OVEREXPOSED] * (misfit.burnt > _MOST_BURNT)
    remarks += [PARTLY_SHADED] * bool(field.shade)
    if misfit.unknown > max(_MOST_UNKNOWN, misfit.plant / 3):
        message = (
            f"{misfit.unknown:.0%} of the area is neither green nor like the ground, and was not counted "
            "as plant. If it is dead crop, severity is too low. Look at the class map, and give --plots or "
            "teach a model."
        )
        remarks.append(
            Concern(message, "uncounted", "blocking" if misfit.unknown > misfit.plant else "warning")
        )
    has_green = field.green.source in ("field", "thin")
    if misfit.plant < (_LEAST_PLANT if has_green else _LEAST_PLANT_IF_NONE_GREEN):
        return [*remarks, NO_CANOPY]
    remarks += [NO_ALLEYS] * (misfit.lacks_alleys and misfit.plant < _CLOSED)
    if not has_green:
        remarks.append(
            Notice("No healthy green canopy is in view, so leaves are judged against a usual green.")
        )
    if field.ground.source == "standard":
        remarks.append(Notice("No bare ground is in view, so a usual soil stands in for it."))
    return remarks
