"""A layer of outlines, each of one class, that a model can be taught from."""

from __future__ import annotations

import functools
from pathlib import Path

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsCoordinateReferenceSystem,
    QgsDefaultValue,
    QgsEditFormConfig,
    QgsEditorWidgetSetup,
    QgsExpression,
    QgsFillSymbol,
    QgsProject,
    QgsRasterLayer,
    QgsRendererCategory,
    QgsVectorFileWriter,
    QgsVectorLayer,
)
from qgis.gui import QgisInterface
from qgis.PyQt.QtGui import QColor, QIcon, QPixmap
from qgis.PyQt.QtWidgets import QButtonGroup, QFileDialog, QGridLayout, QGroupBox

from ..algorithms.dialogs import open_form
from ..errors import PluginError
from ..layers.files import file_of, layers_of
from ..layers.results import is_class_map
from ..widgets import beside_project, button, note

CLASSES = {"non_plant": "#c9ccd6", "healthy": "#009e73", "infected": "#f7e03c", "dead": "#7a0f3d"}
_TABLE, _MARK = "scribbles", "geoleaf/scribbles"


def open_scribbles(path: Path, crs: QgsCoordinateReferenceSystem) -> QgsVectorLayer:
    """Make the file, or go on with the one that is there. Nothing is ever replaced."""
    if not path.exists():
        _create(path, crs)
    layer = QgsVectorLayer(f"{path}|layername={_TABLE}", path.stem, "ogr")
    if not layer.isValid() or "class" not in layer.fields().names():
        raise PluginError(f"{path} is there already, and holds no scribbles. Choose another name.")
    choices = {"map": [{name: name} for name in CLASSES]}
    layer.setEditorWidgetSetup(layer.fields().indexOf("class"), QgsEditorWidgetSetup("ValueMap", choices))
    form = layer.editFormConfig()
    form.setSuppress(QgsEditFormConfig.FeatureFormSuppress.SuppressOn)
    layer.setEditFormConfig(form)
    categories = [QgsRendererCategory(name, _symbol(colour), name) for name, colour in CLASSES.items()]
    layer.setRenderer(QgsCategorizedSymbolRenderer("class", categories))
    layer.setCustomProperty(_MARK, True)
    return layer


def _create(path: Path, crs: QgsCoordinateReferenceSystem) -> None:
    if not crs.isValid():
        raise PluginError("The map has no CRS. Add the field's orthomosaic first.")
    empty = QgsVectorLayer("Polygon?field=class:string", _TABLE, "memory")
    empty.setCrs(crs)
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName, options.layerName = "GPKG", _TABLE
    context = QgsProject.instance().transformContext()
    error, message, *_ = QgsVectorFileWriter.writeAsVectorFormatV3(empty, str(path), context, options)
    if error != QgsVectorFileWriter.WriterError.NoError:
        raise PluginError(f"{path} could not be written: {message}")


def _symbol(colour: str) -> QgsFillSymbol:
    symbol = QgsFillSymbol.createSimple({"color": colour, "outline_color": "white", "outline_width": "0.4"})
    symbol.setOpacity(0.7)
    return symbol


class ScribbleBox(QGroupBox):
    def __init__(self, iface: QgisInterface) -> None:
        super().__init__("Scribble, to teach the model")
        self._iface = iface
        self.status = note("Pick a class, then outline patches that hold nothing else.")
        self.buttons, self._pressed = {}, QButtonGroup(self)
        grid = QGridLayout(self)
        for number, (name, colour) in enumerate(CLASSES.items()):
            swatch = QPixmap(12, 12)
            swatch.fill(QColor(colour))
            self.buttons[name] = made = button(name, functools.partial(self._draw, name))
            made.setIcon(QIcon(swatch))
            made.setCheckable(True)
            self._pressed.addButton(made)
            grid.addWidget(made, *divmod(number, 2))
        self.teach = button("Teach…", self._teach)
        grid.addWidget(button("Scribble layer…", self._ask_and_start), 2, 0)
        grid.addWidget(self.teach, 2, 1)
        grid.addWidget(self.status, 3, 0, 1, 2)

    def layer(self) -> QgsVectorLayer | None:
        """The active layer if it holds scribbles, else the topmost that does."""
        layers = [self._iface.activeLayer(), *QgsProject.instance().layerTreeRoot().layerOrder()]
        return next((each for each in layers if each and each.isValid() and each.customProperty(_MARK)), None)

    def start(self, path: Path) -> None:
        project = QgsProject.instance()
        layer = next((each for each in layers_of(project, {path}) if each.customProperty(_MARK)), None)
        try:
            layer = layer or open_scribbles(path, self._iface.mapCanvas().mapSettings().destinationCrs())
        except PluginError as error:
            self.status.setText(str(error))
            return
        if project.addMapLayer(layer, False) and not project.layerTreeRoot().findLayer(layer):
            project.layerTreeRoot().insertLayer(0, layer)
        self._iface.setActiveLayer(layer)

    def _ask_and_start(self) -> None:
        name, _ = QFileDialog.getSaveFileName(
            self,
            "New or earlier scribbles",
            beside_project("scribbles.gpkg"),
            "*.gpkg",
            options=QFileDialog.Option.DontConfirmOverwrite,
        )
        if name:
            self.start(Path(name if name.lower().endswith(".gpkg") else f"{name}.gpkg"))

    def _draw(self, name: str) -> None:
        if self.layer() is None:
            self._ask_and_start()
        if (layer := self.layer()) is None:
            return
        default = QgsDefaultValue(QgsExpression.quotedString(name))
        layer.setDefaultValueDefinition(layer.fields().indexOf("class"), default)
        self._iface.setActiveLayer(layer)
        layer.startEditing()
        self._iface.actionAddFeature().trigger()
        self.status.setText(f"Click round a patch that is all {name}, and right-click to close it.")

    def _teach(self) -> None:
        layer = self.layer()
        if layer is None or not layer.featureCount():
            self.status.setText("Outline a few patches of each class first.")
            return
        parameters = {"LABELS": layer.id()}
        for each in self._iface.mapCanvas().layers():
            if isinstance(each, QgsRasterLayer) and (file := file_of(each)) and not is_class_map(file):
                parameters.setdefault("IMAGE", each.id())
        open_form("teach", parameters)
