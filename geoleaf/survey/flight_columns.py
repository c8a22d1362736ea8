"""The columns that follow those on disease: indices, heights and band means."""

from typing import NamedTuple

import pandas as pd

from geoleaf.core.card import ModelCard
from geoleaf.core.columns import PLOT_ID
from geoleaf.core.meter import Meter
from geoleaf.core.trait import Trait
from geoleaf.survey.protocol import Findings
from geoleaf.traits.spectra import histogram_table, mean_columns


class FlightColumns(NamedTuple):
    """Columns for the plot table and the image table, in the order of their rows."""

    of_plots: pd.DataFrame
    of_images: pd.DataFrame
    histograms: pd.DataFrame | None
    traits: list[Trait]


def flight_columns(findings: Findings, meter: Meter, card: ModelCard) -> FlightColumns:
    """Turn a survey's sums into columns."""
    plot_ids = findings.plots[PLOT_ID]
    sums = findings.spectra.by_plot(plot_ids)
    of_plots = mean_columns(sums, meter, card)
    traits = [trait for trait in meter.traits if trait.column in of_plots]
    if findings.heights is not None:
        of_plots = findings.heights.reindex(plot_ids).reset_index(drop=True).join(of_plots)
    of_images = pd.DataFrame()
    if findings.images is not None and findings.image_spectra:
        of_images = mean_columns(findings.image_spectra.by_plot(findings.images["image"]), meter, card)
    return FlightColumns(of_plots, of_images, histogram_table(sums, meter, plot_ids), traits)
