"""A season's table of plots, which sums up each plot's progress curve."""

import numpy as np
import pandas as pd

from geoleaf.breeding import direction
from geoleaf.core.columns import PLOT_ID, free_names, has_flag
from geoleaf.core.errors import GeoleafError, counted, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.core.scales import Scale
from geoleaf.core.trait import Trait
from geoleaf.core.trait_catalogue import SEASON_COLUMNS
from geoleaf.traits.progress import Curve, summarise


def with_scale_and_direction(
    trait: Trait, given: Scale | None, rows: pd.DataFrame, progress: Listener
) -> Trait:
    """Fill in what is unknown of a trait. The values of geoleaf's own counts and indices settle nothing."""
    if scale := given or trait.scale:
        return trait.changed(scale=scale)
    if trait.best or trait.kind == "measure":
        progress(
            Notice(
                f"raudpc and infection_rate are empty, because {trait.column} has no upper end. "
                "To set one, give --scale, healthy end first, as in 0-500."
            )
        )
        return trait
    return direction.of_a_season(trait, rows.pivot(index=PLOT_ID, columns="survey", values="value"), progress)


def report_thin_at_first(rows: pd.DataFrame, trait: Trait, progress: Listener) -> None:
    earliest = rows.drop_duplicates(PLOT_ID)
    if (thin := earliest[PLOT_ID][has_flag(earliest["flags"], "low_cover")]).empty:
        return
    if trait.kind in ("cover", "rating") and trait.counts_lost_leaves:
        effect = f"Their {trait.column} counts that against them, even if they are only poor stands."
    else:
        effect = "They are taken to be poor stands; any leaves that they had lost by then are not counted."
    plots_were = counted(len(thin), "plot was", "plots were")
    progress(Notice(f"{plots_were} thin on the first date: {listing(thin)}. {effect}"))


def curve_table(rows: pd.DataFrame, details: pd.DataFrame, trait: Trait, progress: Listener) -> pd.DataFrame:
    rows = rows.assign(is_bare=has_flag(rows["flags"], "no_canopy"))
    days, values, flags, is_bare = (
        rows[name].to_numpy().reshape(len(details), -1) for name in ("day", "value", "flags", "is_bare")
    )
    # Until a plot emerges it has no disease. That stands in for its first values, so that it has an area.
    unemerged = np.logical_and.accumulate(is_bare, axis=1)
    is_early = unemerged & ~unemerged[:, -1:]
    healthy = trait.scale.healthy if trait.scale else 0 if trait.best == "low" else np.nan
    filled = np.where(is_early & np.isnan(values), healthy, values)
    flags = np.where(is_early, "", flags)
    curves = pd.DataFrame(map(summarise, days, filled, [trait.scale] * len(days)), columns=Curve._fields)
    curves = curves.round(6).assign(n_dates=np.isfinite(values).sum(axis=1))
    if (curves["n_dates"] < 2).all():
        raise GeoleafError("No plot has a value on two dates. Check that its id is the same on each.")
    theirs = details.set_axis(free_names(details.columns, [PLOT_ID, *SEASON_COLUMNS]), axis=1)
    table = theirs.rename_axis(PLOT_ID).reset_index().assign(trait=trait.column).join(curves)
    table["flags"] = [";".join(dict.fromkeys(filter(None, ";".join(each).split(";")))) for each in flags]
    if (empty := table["audpc"].isna()).any():
        progress(
            Notice(
                f"{counted(empty.sum(), 'plot has', 'plots have')} no value on the first or the last date, "
                f"and so no AUDPC: {listing(table[PLOT_ID][empty])}."
            )
        )
    return table
