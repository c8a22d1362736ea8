"""The QGIS styles that a run's GeoPackage carries."""

import geopandas as gpd

from geoleaf.core.columns import PLOT_ID
from geoleaf.core.lesion_measures import is_blind_to_canopy
from geoleaf.core.run import Run, RunRecord
from geoleaf.outputs.geopackage import Style
from geoleaf.outputs.palette import class_colours
from geoleaf.outputs.qgis_style import class_style, trait_style
from geoleaf.outputs.webmap.lesions import clear_from_px_per_m
from geoleaf.outputs.webmap.traits import offered_traits

_ALWAYS_DRAWN = 5_000
"""More lesions than this would hide the plots and slow the map, so they are drawn only close up."""
_SCREEN_PX_PER_M = 96 / 0.0254


def run_styles(run: Run) -> list[Style]:
    styles = layer_styles("plots", run.plots, run.record)
    if run.images is not None:
        styles += layer_styles("images", run.images, run.record, label="image")
    if run.lesions is not None and run.lesions.crs is not None:
        styles.append(_lesion_style(run, run.lesions))
    return styles


def layer_styles(layer: str, frame: gpd.GeoDataFrame, record: RunRecord, label: str = PLOT_ID) -> list[Style]:
    """A style for each trait that the web map offers. The first is the one that it opens on."""
    points, sees_canopy = bool((frame.geom_type == "Point").any()), not is_blind_to_canopy(frame)
    return [
        Style(
            layer,
            trait.column,
            trait_style(
                trait.column,
                trait.ramp,
                label,
                points=points,
                counts_defoliation=trait.counts_defoliation,
                sees_canopy=sees_canopy,
                no_value=trait.no_value,
            ),
        )
        for trait in offered_traits(record.traits, [frame])
    ]


def _lesion_style(run: Run, lesions: gpd.GeoDataFrame) -> Style:
    card, found = run.record.model, set(lesions["class"].unique())
    colours = {
        each.name: colour
        for each, colour in zip(card.classes, class_colours(card), strict=True)
        if each.name in found or each.role == "infected"
    }
    px_per_m = clear_from_px_per_m(run.plots if len(run.plots) or run.images is None else run.images)
    is_crowded = len(lesions) > _ALWAYS_DRAWN and px_per_m > 0
    below_scale = max(1, round(_SCREEN_PX_PER_M / px_per_m)) if is_crowded else None
    return Style("lesions", "class", class_style("class", colours, below_scale))
