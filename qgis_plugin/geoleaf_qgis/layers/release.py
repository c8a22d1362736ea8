"""Letting go of open results while the engine replaces them.

Windows cannot replace an open file. Elsewhere QGIS would go on showing the old numbers from it.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from concurrent import futures
from pathlib import Path
from typing import NamedTuple

from qgis.core import (
    QgsDataProvider,
    QgsMapLayer,
    QgsProject,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsReadWriteContext,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QCoreApplication, QObject, pyqtSignal, pyqtSlot
from qgis.PyQt.QtXml import QDomDocument

from ..errors import PluginError
from .files import layers_of, table_of
from .results import LESIONS, style_classes

_NOWHERE = "being rewritten by geoleaf"


class _MainThread(QObject):
    """Runs jobs, in order, on the thread that owns the project."""

    _asked = pyqtSignal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self.moveToThread(QCoreApplication.instance().thread())
        self._asked.connect(self._run)

    def do(self, job: Callable[[], None], cancelled: Callable[[], bool]) -> None:
        future: futures.Future[None] = futures.Future()
        self._asked.emit(job, future)
        # A QGIS that is quitting cancels its tasks, and no longer answers them.
        while not (future.done() or cancelled()):
            futures.wait([future], timeout=0.1)
        if future.done():
            future.result()

    @pyqtSlot(object, object)
    def _run(self, job: Callable[[], None], future: futures.Future[None]) -> None:
        try:
            job()
            future.set_result(None)
        except Exception as error:
            future.set_exception(error)


class _Held(NamedTuple):
    layer_id: str
    source: str
    provider: str
    style: QDomDocument
    stored_styles: set[str]


_main_thread = _MainThread()


@contextlib.contextmanager
def released(project: QgsProject | None, files: set[Path], cancelled: Callable[[], bool]) -> Iterator[None]:
    """Close the project's layers of these files, and open them again afterwards, whatever happens."""
    held: list[_Held] = []
    try:
        if project is not None:
            _main_thread.do(lambda: held.extend(_close_all(project, files)), cancelled)
        yield
    finally:
        if project is not None:
            _main_thread.do(lambda: _open_all(project, held), cancelled)


def refuse_to_lose_layers(output: Path) -> None:
    """In QGIS, saving to a GeoPackage often adds a layer to it. The engine replaces the whole file."""
    if output.suffix.lower() != ".gpkg" or not output.is_file():
        return
    tables = {each.name() for each in QgsProviderRegistry.instance().querySublayers(str(output))}
    if others := sorted(tables - {"plots", "layer_styles"}):
        raise PluginError(
            f"{output} holds other layers, which would be lost: {', '.join(others)}. Choose a new file."
        )


def _close_all(project: QgsProject, files: set[Path]) -> list[_Held]:
    layers = layers_of(project, files)
    for layer in layers:
        if layer.isEditable():
            raise PluginError(
                f"'{layer.name()}' is being edited, and this would replace its file. Choose another output, "
                "or turn its editing off first."
            )
    return [_close(project, layer) for layer in layers]


def _close(project: QgsProject, layer: QgsMapLayer) -> _Held:
    held = _Held(layer.id(), layer.source(), layer.providerType(), QDomDocument(), _stored_styles(layer))
    layer.exportNamedStyle(held.style)
    # QGIS saves this in place of a layer that is not open, so a project saved meanwhile stays whole.
    document, context = QDomDocument(), QgsReadWriteContext()
    context.setPathResolver(project.pathResolver())
    element = document.appendChild(document.createElement("maplayer")).toElement()
    layer.writeLayerXml(element, document, context)
    _point_at(layer, _NOWHERE, held.provider)
    layer.setOriginalXmlProperties(document.toString())
    return held


def _open_all(project: QgsProject, layers: list[_Held]) -> None:
    for held in layers:
        layer = project.mapLayer(held.layer_id)
        if layer is None:  # removed meanwhile
            continue
        layer.setOriginalXmlProperties("")
        _point_at(layer, held.source, held.provider)
        if not layer.isValid():
            if table_of(layer) == LESIONS:  # this time they were not counted
                project.removeMapLayer(layer)
            continue
        layer.reload()  # QGIS may have pooled a connection to the old file
        layer.importNamedStyle(held.style)
        if not held.stored_styles <= _stored_styles(layer):  # other traits, classes or breaks than before
            layer.loadDefaultStyle()
        layer.setCrs(layer.dataProvider().crs())
        if isinstance(layer, QgsRasterLayer):
            style_classes(layer)  # another model has other classes
        layer.triggerRepaint()


def _stored_styles(layer: QgsMapLayer) -> set[str]:
    if not isinstance(layer, QgsVectorLayer):
        return set()
    count, ids, *_ = layer.listStylesInDatabase()
    return {layer.getStyleFromDatabase(each)[0] for each in ids[: max(count, 0)]}


def _point_at(layer: QgsMapLayer, source: str, provider: str) -> None:
    layer.setDataSource(source, layer.name(), provider, QgsDataProvider.ProviderOptions())
