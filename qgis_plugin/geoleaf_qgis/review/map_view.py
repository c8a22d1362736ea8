"""What the map shows while a plot is reviewed."""

from __future__ import annotations

from pathlib import Path

from qgis.core import Qgis, QgsMapLayer, QgsProject, QgsRasterLayer
from qgis.gui import QgsMapCanvas, QgsRubberBand
from qgis.PyQt.QtGui import QColor

from ..layers.files import file_of, layers_of, read_record, table_of, written_files
from ..layers.results import LESIONS, is_class_map
from ..widgets import OUTLINE
from .surveys import Plot, Survey

COLOURS, CLASSES, IMAGERY = "Plot colours", "The model's classes", "Imagery only, to rate"
_MARGIN = 1.8


class MapView:
    def __init__(self, canvas: QgsMapCanvas) -> None:
        self._canvas = canvas
        self._hidden_ids: list[str] = []
        self.outline = QgsRubberBand(canvas, Qgis.GeometryType.Polygon)
        self.outline.setStrokeColor(QColor(OUTLINE))
        self.outline.setFillColor(QColor(0, 0, 0, 0))
        self.outline.setWidth(3)

    def show_only(self, chosen: Survey, surveys: list[Survey], view: str) -> None:
        """Other dates' results and orthomosaics are hidden, so that none is taken for this date's."""
        self._show_hidden()
        imagery = _imagery(chosen)
        for survey in surveys:
            is_chosen = survey.layer.id() == chosen.layer.id()
            _set_visible([survey.layer], is_chosen and view == COLOURS)
            _set_visible(_class_maps(survey), survey.folder == chosen.folder and view == CLASSES)
            _set_visible(_lesions(survey), survey.folder == chosen.folder and view != IMAGERY)
            _set_visible(_imagery(survey) if chosen.is_run else [], False)
        _set_visible(imagery, True)
        if view == IMAGERY:
            covering = _covering(imagery)
            self._hidden_ids = [layer.id() for layer in covering]
            _set_visible(covering, False)

    def go_to(self, survey: Survey, plot: Plot) -> None:
        shape = survey.layer.getFeature(plot.feature_id).geometry()
        self.clear()
        if shape.isEmpty():
            return
        self.outline.setToGeometry(shape, survey.layer)
        extent = self._canvas.mapSettings().layerExtentToOutputExtent(survey.layer, shape.boundingBox())
        extent.scale(_MARGIN)
        self._canvas.setExtent(extent)
        self._canvas.refresh()

    def clear(self) -> None:
        self.outline.reset(Qgis.GeometryType.Polygon)

    def unload(self) -> None:
        self._show_hidden()
        self._canvas.scene().removeItem(self.outline)

    def _show_hidden(self) -> None:
        """Bring back the user's own layers, which were hidden for rating."""
        _set_visible(list(filter(None, map(QgsProject.instance().mapLayer, self._hidden_ids))), True)
        self._hidden_ids = []


def _covering(imagery: list[QgsMapLayer]) -> list[QgsMapLayer]:
    """List the visible layers over the imagery. If the run's is not in the project, a raster may be it."""
    root = QgsProject.instance().layerTreeRoot()
    visible = [layer for layer in root.layerOrder() if layer in root.checkedLayers()]
    if not imagery:
        return [layer for layer in visible if not isinstance(layer, QgsRasterLayer)]
    lowest = max((place for place, layer in enumerate(visible) if layer in imagery), default=0)
    return [layer for layer in visible[:lowest] if layer not in imagery]


def _class_maps(survey: Survey) -> list[QgsMapLayer]:
    files = set(filter(is_class_map, written_files(survey.folder, survey.record_name)))
    return layers_of(QgsProject.instance(), files)


def _lesions(survey: Survey) -> list[QgsMapLayer]:
    file = file_of(survey.layer)
    layers = layers_of(QgsProject.instance(), {file} if file else set())
    return [layer for layer in layers if table_of(layer) == LESIONS]


def _imagery(survey: Survey) -> list[QgsMapLayer]:
    """The project's layers of the orthomosaics that a run scored."""
    inputs = read_record(survey.folder / survey.record_name).get("inputs")
    images = inputs.get("images", []) if isinstance(inputs, dict) else []
    return layers_of(QgsProject.instance(), {Path(image["path"]) for image in images if "path" in image})


def _set_visible(layers: list[QgsMapLayer], visible: bool) -> None:
    root = QgsProject.instance().layerTreeRoot()
    for node in filter(None, map(root.findLayer, layers)):
        if visible:
            node.setItemVisibilityCheckedParentRecursive(True)
        else:
            node.setItemVisibilityChecked(False)
