"""The panel beside the corner tool: counts, numbering, and saving."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsApplication,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProject,
)
from qgis.gui import QgisInterface, QgsDockWidget, QgsFileWidget
from qgis.PyQt.QtWidgets import QComboBox, QDoubleSpinBox, QFileDialog, QFormLayout, QLineEdit, QSpinBox

from ..errors import PluginError
from ..widgets import beside_project, button, note, row, scrolling
from .plan import Cell, Plan, save_layout
from .preview import Preview
from .tool import CornerTool

_PROMPTS = (
    "Click the outer corner of the first plot.",
    "Click the far end of that plot's range.",
    "Click the next corner round the field.",
    "Click the last corner.",
)
_MOST_PREVIEWED = 10_000


class _Feedback(QgsProcessingFeedback):
    def __init__(self) -> None:
        super().__init__()
        self.messages: list[str] = []

    def reportError(self, error: str, fatalError: bool = False) -> None:
        self.messages.append(error)

    def pushWarning(self, warning: str) -> None:
        self.messages.append(warning)


class GridPanel(QgsDockWidget):
    def __init__(self, iface: QgisInterface) -> None:
        super().__init__("geoleaf: lay out plots", iface.mainWindow())
        self.setObjectName("geoleaf_layout")
        self._canvas = iface.mapCanvas()
        self.tool, self.preview = CornerTool(self._canvas), Preview(self._canvas)
        self.task: QgsProcessingAlgRunnerTask | None = None
        self.status, self.save_button = note(), button("Save plots…", self._ask_and_save)
        self.restart = button("Click the corners", self._start_again)
        form = self._form()
        form.addRow(self.status)
        form.addRow(row(self.restart, self.save_button))
        form.addRow(note("Drag a corner to move it. Right-click to take the last one back."))
        self.setWidget(scrolling(form))
        self.tool.changed.connect(self._refresh)
        self.closed.connect(self._stop)
        self.opened.connect(self.preview.show)
        self._refresh()

    def start(self) -> None:
        self._canvas.setMapTool(self.tool)

    def unload(self) -> None:
        self._stop()
        self.tool.changed.disconnect(self._refresh)
        self.tool.deleteLater()
        self._canvas.scene().removeItem(self.preview)

    def plan(self) -> Plan:
        return Plan(
            self.columns.value(),
            self.ranges.value(),
            self.order.currentText(),
            self.first_id.value(),
            self.range_step.value(),
            self.id_prefix.text().lstrip(),
            self.column_gap.value(),
            self.range_gap.value(),
        )

    def save(self, plots: Path, *, overwrite: bool) -> None:
        """Write the layout file, and have the engine make the plots from it."""
        try:
            layout = save_layout(self.plan().as_toml(self.tool.corners, self.tool.crs_text()), plots)
        except OSError as error:
            self.status.setText(f"The layout could not be saved: {error}.")
            return
        self._context, self._feedback = QgsProcessingContext(), _Feedback()
        self._context.setProject(QgsProject.instance())
        algorithm = QgsApplication.processingRegistry().algorithmById("geoleaf:layout")
        parameters = {"LAYOUT": str(layout), "OUTPUT": str(plots), "OVERWRITE": overwrite}
        parameters["FIELD_BOOK"] = self.field_book.filePath() or None
        self.task = QgsProcessingAlgRunnerTask(algorithm, parameters, self._context, self._feedback)
        if self.task.isCanceled():  # refused before it began
            self._saved(False, {})
            return
        self.task.executed.connect(self._saved)
        self._refresh()
        QgsApplication.taskManager().addTask(self.task)

    def _form(self) -> QFormLayout:
        self.columns, self.ranges = _whole(1, 1000, 10), _whole(1, 1000, 4)
        self.first_id, self.range_step = _whole(0, 10**9, 1), _whole(0, 10**6, 0)
        self.range_step.setSpecialValueText("none: count on")
        self.range_step.setToolTip("With 100, ranges start at 101, 201, 301 and so on.")
        self.column_gap, self.range_gap = _metres(), _metres()
        self.order, self.id_prefix = QComboBox(), QLineEdit()
        self.order.addItems(["serpentine", "straight"])
        self.order.currentTextChanged.connect(self._refresh)
        self.id_prefix.textChanged.connect(self._refresh)
        self.field_book = QgsFileWidget()
        self.field_book.setFilter("Tables (*.csv *.tsv *.txt *.xlsx *.xls);;All files (*)")
        self.field_book.setToolTip("Optional. Its genotypes and other details are joined by plot id.")
        form = QFormLayout()
        for label, widget in {
            "Columns (plots in a range)": self.columns,
            "Ranges": self.ranges,
            "Gap between columns": self.column_gap,
            "Alley between ranges": self.range_gap,
            "Numbering": self.order,
            "First number": self.first_id,
            "Step between ranges": self.range_step,
            "Prefix": self.id_prefix,
            "Field book": self.field_book,
        }.items():
            form.addRow(label, widget)
            if isinstance(widget, (QSpinBox, QDoubleSpinBox)):
                widget.valueChanged.connect(self._refresh)
        return form

    def _refresh(self, *_: object) -> None:
        cells: list[Cell] = []
        try:
            cells, text = self._grid()
            ready = len(self.tool.corners) == 4
        except PluginError as error:
            text, ready = str(error), False
        self.preview.draw(self.tool.shown_corners, cells)
        self.status.setText(text if self.task is None else "Saving…")
        self.save_button.setEnabled(ready and self.task is None)

    def _grid(self) -> tuple[list[Cell], str]:
        """The cells to draw, and what to say about them."""
        if not self.tool.crs.isValid():
            raise PluginError("The map has no CRS. Add the field's orthomosaic first.")
        plan, corners = self.plan(), self.tool.shown_corners
        prompt = "".join(_PROMPTS[len(self.tool.corners) :][:1])
        if len(corners) < 4:
            return [], prompt
        sides_m, count = self.tool.sides_m(), plan.columns * plan.ranges
        plan.check(corners, sides_m)
        width_m, length_m = plan.plot_size_m(sides_m)
        text = f"{count:,} plots, each {width_m:.2f} m by {length_m:.2f} m. {prompt}"
        if count > _MOST_PREVIEWED:
            return [], f"{text}Over {_MOST_PREVIEWED:,} are not drawn until they are saved."
        return list(plan.cells(corners, sides_m)), text.strip()

    def _start_again(self) -> None:
        self.tool.clear()
        self.start()

    def _stop(self) -> None:
        self._canvas.unsetMapTool(self.tool)
        self.preview.hide()

    def _ask_and_save(self) -> None:
        name, _ = QFileDialog.getSaveFileName(self, "Save plots", beside_project("plots.gpkg"), "*.gpkg")
        if name:
            has_suffix = name.lower().endswith(".gpkg")
            # The dialog asked before replacing a file only if it saw that file's whole name.
            self.save(Path(name if has_suffix else f"{name}.gpkg"), overwrite=has_suffix)

    def _saved(self, succeeded: bool, results: dict[str, Any]) -> None:
        from processing.gui.Postprocessing import handleAlgorithmResults

        self.task = None
        if succeeded:
            algorithm = QgsApplication.processingRegistry().algorithmById("geoleaf:layout")
            handleAlgorithmResults(algorithm, self._context, self._feedback)
            self.tool.clear()
            self._canvas.unsetMapTool(self.tool)
        self._refresh()
        saved = [f"Saved {results['OUTPUT']}, with its layout file beside it."] if succeeded else []
        self.status.setText("\n".join(saved + self._feedback.messages))


def _whole(least: int, most: int, value: int) -> QSpinBox:
    box = QSpinBox()
    box.setRange(least, most)
    box.setValue(value)
    return box


def _metres() -> QDoubleSpinBox:
    box = QDoubleSpinBox()
    box.setSuffix(" m")
    box.setSingleStep(0.1)
    return box
