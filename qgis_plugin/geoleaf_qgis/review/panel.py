"""The review panel: choose a date and a trait, and step through the plots."""

from __future__ import annotations

from qgis.core import QgsMapLayer, QgsProject
from qgis.gui import QgisInterface, QgsDockWidget
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import QComboBox, QFormLayout, QVBoxLayout

from ..widgets import button, note, row, scrolling
from . import map_view
from .rating_box import RatingBox
from .scribbles import ScribbleBox
from .surveys import ORDERS, Plot, Survey, survey_of, surveys_in


class ReviewPanel(QgsDockWidget):
    def __init__(self, iface: QgisInterface) -> None:
        super().__init__("geoleaf: review plots", iface.mainWindow())
        self.setObjectName("geoleaf_review")
        self.map = map_view.MapView(iface.mapCanvas())
        self.ratings, self.scribbles = RatingBox(), ScribbleBox(iface)
        self.plots: list[Plot] = []
        self._place = -1
        self._trait = ""
        self._build()
        self.ratings.rated.connect(lambda: self._step(1))
        # Layers come and go in bursts, and are not yet in place when the project says so.
        self._soon = QTimer(self)
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self._list_surveys)
        QgsProject.instance().layersAdded.connect(self._watch)
        QgsProject.instance().layersRemoved.connect(self._project_changed)
        self._watch(list(QgsProject.instance().mapLayers().values()))
        self.opened.connect(self._project_changed)
        self.closed.connect(self.map.clear)

    def unload(self) -> None:
        self._soon.stop()
        QgsProject.instance().layersAdded.disconnect(self._watch)
        QgsProject.instance().layersRemoved.disconnect(self._project_changed)
        self.map.unload()

    @property
    def survey(self) -> Survey | None:
        return survey_of(QgsProject.instance().mapLayer(self.date.currentData() or ""))

    @property
    def plot(self) -> Plot | None:
        return self.plots[self._place] if self._place >= 0 else None

    def _build(self) -> None:
        self.date, self.trait, self.order, self.view = (QComboBox() for _ in range(4))
        self.order.addItems(list(ORDERS))
        self.view.addItems([map_view.COLOURS, map_view.CLASSES, map_view.IMAGERY])
        self.date.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        for box in (self.date, self.trait, self.view):
            box.activated.connect(self._chosen)
        self.order.activated.connect(self._order_chosen)
        self.status = note()
        self.previous = button("Previous", lambda: self._step(-1))
        self.next = button("Next", lambda: self._step(1))
        form, layout = QFormLayout(), QVBoxLayout()
        for label, box in {
            "Date": self.date,
            "Trait": self.trait,
            "Visit": self.order,
            "Show": self.view,
        }.items():
            form.addRow(label, box)
        form.addRow(row(self.previous, self.next))
        form.addRow(self.status)
        layout.addLayout(form)
        layout.addWidget(self.ratings)
        layout.addWidget(self.scribbles)
        layout.addStretch()
        self.setWidget(scrolling(layout))

    def _watch(self, layers: list[QgsMapLayer]) -> None:
        for layer in filter(survey_of, layers):
            layer.dataSourceChanged.connect(self._project_changed)
            layer.subsetStringChanged.connect(self._project_changed)
        self._project_changed()

    def _project_changed(self, *_: object) -> None:
        if self.isVisible():
            self._soon.start()

    def _list_surveys(self) -> None:
        """Follow the project, without changing what its map shows."""
        chosen = self.date.currentData()
        self.date.clear()
        for survey in surveys_in(QgsProject.instance()):
            self.date.addItem(survey.label(), survey.layer.id())
        place = self.date.findData(chosen)
        self.date.setCurrentIndex(place if place >= 0 else self.date.count() - 1)
        self._list_plots()

    def _list_plots(self) -> None:
        """The trait and the plot stay the same from one date to another, where it has them."""
        survey, plot_id = self.survey, self.plot and self.plot.plot_id
        self.trait.clear()
        self.trait.addItems(list(survey.traits()) if survey else [])
        self.trait.setCurrentText(self._trait)
        self.plots = (
            ORDERS[self.order.currentText()](survey.plots(self.trait.currentText())) if survey else []
        )
        self._place = next((k for k, plot in enumerate(self.plots) if plot.plot_id == plot_id), -1)
        self._describe()

    def _chosen(self, *_: object) -> None:
        if self.sender() is self.trait:
            self._trait = self.trait.currentText()
        self._list_plots()
        if (survey := self.survey) and self.trait.count() and self.sender() is not self.view:
            survey.colour_by(self.trait.currentText())
        self._show_on_map()

    def _order_chosen(self, *_: object) -> None:
        self._place = -1
        self._list_plots()
        self._step(1)

    def _step(self, by: int) -> None:
        if 0 <= self._place + by < len(self.plots):
            self._place += by
            self._describe()
            self._show_on_map()

    def _show_on_map(self) -> None:
        if survey := self.survey:
            self.map.show_only(survey, surveys_in(QgsProject.instance()), self.view.currentText())
            if self.plot:
                self.map.go_to(survey, self.plot)

    def _describe(self) -> None:
        self.previous.setEnabled(self._place > 0)
        self.next.setEnabled(self._place + 1 < len(self.plots))
        self.ratings.show_plot(self.survey, self.plot)
        self.status.setText(self._description())
        if self.plot is None:
            self.map.clear()

    def _description(self) -> str:
        if self.survey is None:
            return "Score a flight, or add the plots layer of a run's results.gpkg."
        if (plot := self.plot) is None:
            return f"{len(self.plots):,} plots to visit."
        heading = f"Plot {plot.plot_id} ({self._place + 1:,} of {len(self.plots):,})"
        if self.view.currentText() == map_view.IMAGERY:  # a measurement would sway the rater
            return heading
        trait = self.trait.currentText()
        lines = [heading, f"{trait}: {_in_words(plot.value, trait)}"]
        lines += [f"Flags: {plot.flags.replace(';', ', ')}"] if plot.flags else []
        lines += ["Little canopy is left, so this may be among the worst."] if plot.lost_canopy else []
        if not self.survey.sees_canopy():
            lines.append("This model does not measure the canopy: a stripped plot may look healthy.")
        return "\n".join(lines)


def _in_words(value: float | None, trait: str) -> str:
    if value is None:
        return "no lesions, or not measured" if trait == "lesion_median_mm2" else "not measured"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
