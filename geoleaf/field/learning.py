"""Learning a field from a sample of its survey."""

from dataclasses import replace

from geoleaf.core.field import FieldReading, Light
from geoleaf.field.colour import LINEAR
from geoleaf.field.crop_colours import learn_crop_colours
from geoleaf.field.light import find_cast, find_veil, in_daylight
from geoleaf.field.references import find_green, find_ground, greenest_pixels
from geoleaf.field.sampling import FieldSample
from geoleaf.field.shade import ShadeLifter, find_shade
from geoleaf.field.zones import Zones, find_zones


def learn_field(sample: FieldSample) -> FieldReading:
    """Find a field's light, and then its ground, its green and its crop's other colours in that light."""
    zones = find_zones(sample)
    if shade := find_shade(sample, zones):
        rgb = ShadeLifter(shade).sample(sample)
        sample = replace(sample, rgb=rgb, light=LINEAR[rgb])
    light = _find_light(sample, zones)
    sample = _relit(sample, light)
    ground = find_ground(sample, zones)
    green = find_green(sample, ground, greenest_pixels(sample, ground))
    has_alleys = zones is not None and ground.source == "layout"
    return FieldReading(
        shade=shade,
        light=light,
        ground=ground,
        green=green,
        crop_colours=learn_crop_colours(sample, zones, ground, green) if zones and has_alleys else None,
    )


def _find_light(sample: FieldSample, zones: Zones | None) -> Light:
    ground = find_ground(sample, zones)
    leaves = greenest_pixels(sample, ground)
    cast = find_cast(ground, leaves)
    veil = find_veil(sample, find_green(sample, ground, leaves), cast)
    if any(veil):
        sample = _relit(sample, Light(veil=veil))
        ground = find_ground(sample, zones)
        cast = find_cast(ground, greenest_pixels(sample, ground))
    return Light(veil=veil, cast=cast)


def _relit(sample: FieldSample, light: Light) -> FieldSample:
    return replace(sample, light=in_daylight(sample.light, light))
