"""The runs and seasons in a project, and their plots in the order that they are visited."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from qgis.core import QgsFeatureRequest, QgsProject, QgsVectorLayer
from qgis.PyQt.QtXml import QDomDocument

from ..layers.files import RECORDS, RUN, file_of, plain, read_record, results_folder, table_of

_LOST_CANOPY = {"no_canopy", "low_cover"}
_LIGHTEST, _DARKEST = "255,251,214,255", "82,10,34,255"
_PLOTS_TO_RATE = 30


class Plot(NamedTuple):
    feature_id: int
    plot_id: str
    date: str
    value: float | None
    flags: str
    badness: float | None
    """The value, turned so that more is worse."""

    @property
    def lost_canopy(self) -> bool:
        return bool(_LOST_CANOPY & set(self.flags.split(";")))


@dataclass(frozen=True)
class Survey:
    """The plots layer of a run or a season."""

    layer: QgsVectorLayer
    folder: Path
    record_name: str

    @property
    def is_run(self) -> bool:
        return self.record_name == RUN

    def label(self) -> str:
        if not self.is_run:
            return f"season: {self.folder.name}"
        dates = sorted(filter(None, map(plain, self.layer.uniqueValues(self.layer.fields().indexOf("date")))))
        return f"{dates[0] if dates else 'no date'}: {self.folder.name}"

    def traits(self) -> dict[str, str]:
        """The id of each trait's style in the GeoPackage, with the default first."""
        count, ids, names, *_ = self.layer.listStylesInDatabase()
        columns, own = self.layer.fields().names(), max(count, 0)
        styles = sorted(zip(ids[:own], names[:own]), key=lambda style: int(style[0]))
        return {name: style_id for style_id, name in styles if name in columns}

    def colour_by(self, trait: str) -> None:
        document = QDomDocument()
        document.setContent(self.layer.getStyleFromDatabase(self.traits()[trait])[0])
        self.layer.importNamedStyle(document, QgsVectorLayer.StyleCategory.Symbology)
        self.layer.emitStyleChanged()
        self.layer.triggerRepaint()

    def plots(self, trait: str) -> list[Plot]:
        """List the plots with their values of a trait, in the layout's order."""
        sign = -1 if self._low_is_bad(trait) else 1
        columns = self.layer.fields().names()
        names = ["plot_id", "date" if self.is_run else "", trait, "flags"]
        request = QgsFeatureRequest().setFlags(QgsFeatureRequest.Flag.NoGeometry)
        plots = []
        for feature in self.layer.getFeatures(request):
            plot_id, date, value, flags = (
                plain(feature[name]) if name in columns else None for name in names
            )
            badness = None if value is None else sign * value
            plots.append(Plot(feature.id(), str(plot_id), date or "", value, flags or "", badness))
        return plots

    def sees_canopy(self) -> bool:
        """Whether the model measures the canopy, as a detector does not."""
        model = read_record(self.folder / self.record_name).get("model")
        return not isinstance(model, dict) or model.get("task", "semantic") == "semantic"

    def _low_is_bad(self, trait: str) -> bool:
        for stored in read_record(self.folder / self.record_name).get("traits", []):
            if stored["column"] == trait:
                return stored["best"] == "high"
        # 0.1 and 0.2 stored no traits. Their styles run from low values to high, and darker is worse.
        style_id = self.traits().get(trait)
        style = self.layer.getStyleFromDatabase(style_id)[0] if style_id else ""
        return style.find(_DARKEST) < style.find(_LIGHTEST)


def survey_of(layer: object) -> Survey | None:
    if not (isinstance(layer, QgsVectorLayer) and layer.isValid() and "plot_id" in layer.fields().names()):
        return None
    file = file_of(layer)
    if file is None or file.name not in RECORDS or table_of(layer) not in ("plots", ""):
        return None
    folder = results_folder(file)
    return Survey(layer, folder, RECORDS[file.name]) if folder else None


def surveys_in(project: QgsProject) -> list[Survey]:
    return sorted(filter(None, map(survey_of, project.mapLayers().values())), key=Survey.label)


def worst_first(plots: list[Plot]) -> list[Plot]:
    """What stays of a stripped canopy may be green, so those plots lead. Unmeasured ones come last."""

    def place(plot: Plot) -> tuple[bool, bool, float]:
        return not plot.lost_canopy, (plot.badness is None) != plot.lost_canopy, -(plot.badness or 0)

    return sorted(plots, key=place)


def flagged(plots: list[Plot]) -> list[Plot]:
    return [plot for plot in worst_first(plots) if plot.flags]


def spread(plots: list[Plot]) -> list[Plot]:
    """Plots from the worst to the best, in the layout's order, which gives the rater no hint."""
    ranked = [plot for plot in worst_first(plots) if plot.lost_canopy or plot.value is not None]
    steps = _PLOTS_TO_RATE - 1
    chosen = {ranked[round(step * (len(ranked) - 1) / steps)] for step in range(steps + 1) if ranked}
    return [plot for plot in plots if plot in chosen]


ORDERS: dict[str, Callable[[list[Plot]], list[Plot]]] = {
    "Worst first": worst_first,
    "Flagged": flagged,
    f"{_PLOTS_TO_RATE} to rate": spread,
    "All, in field order": list,
}
