"""Results as named, grouped and styled layers."""

from __future__ import annotations

from pathlib import Path

from qgis.core import (
    Qgis,
    QgsFillSymbol,
    QgsMapLayer,
    QgsPalettedRasterRenderer,
    QgsPalLayerSettings,
    QgsProcessingContext,
    QgsRasterLayer,
    QgsTextBufferSettings,
    QgsTextFormat,
    QgsVectorLayer,
    QgsVectorLayerSimpleLabeling,
)
from qgis.PyQt.QtGui import QColor

from .files import RECORDS, layers_of, table_of

LESIONS = "lesions"
_SHOWN_TABLES = (LESIONS, "images", "plots")


def load_on_completion(files: set[Path], group: str, context: QgsProcessingContext) -> None:
    """Have Processing add whichever of these files' layers the project does not hold already."""
    project = context.project()
    shown = [(file, layer) for file in sorted(files, key=is_class_map) for layer in _layers(file)]
    for place, (file, layer) in enumerate(shown):
        if table_of(layer) in [table_of(each) or table_of(layer) for each in layers_of(project, {file})]:
            continue
        details = QgsProcessingContext.LayerDetails(layer.name(), project, "")
        details.forceName, details.groupName, details.layerSortKey = True, group, len(shown) - place
        context.temporaryLayerStore().addMapLayer(layer)
        context.addLayerToLoadOnCompletion(layer.id(), details)


def is_class_map(file: Path) -> bool:
    return file.parent.name == "classes" and file.suffix == ".tif"


def _layers(file: Path) -> list[QgsMapLayer]:
    if file.name in RECORDS:
        layers = [_vector(file, table, f"{file.parent.name} {table}") for table in _SHOWN_TABLES]
        return [layer for layer in layers if layer.isValid() and layer.featureCount()]
    if file.suffix.lower() == ".gpkg":
        return [_outlined(_vector(file, "plots", file.stem))]
    if file.name == "genotypes.csv":
        return [QgsVectorLayer(str(file), f"{file.parent.name} genotypes", "ogr")]
    return [_classes(file)] if is_class_map(file) else []


def style_classes(layer: QgsRasterLayer) -> None:
    """List a class map's own classes by name, in place of the 256 numbers of its colour table."""
    provider = layer.dataProvider()
    names = _class_names(layer)
    classes = [
        QgsPalettedRasterRenderer.Class(entry.value, entry.color, names[int(entry.value)])
        for entry in provider.colorTable(1)
        if int(entry.value) in names
    ]
    if classes:
        renderer = QgsPalettedRasterRenderer(provider, 1, classes)
        renderer.setOpacity(layer.opacity())
        layer.setRenderer(renderer)


def _class_names(layer: QgsRasterLayer) -> dict[int, str]:
    from osgeo import gdal  # which comes with QGIS, and is slow to import

    tags = gdal.OpenEx(layer.source(), gdal.OF_RASTER).GetMetadata()
    return {
        int(key[6:]): name for key, name in tags.items() if key.startswith("CLASS_") and key[6:].isdigit()
    }


def _vector(file: Path, table: str, name: str) -> QgsVectorLayer:
    layer = QgsVectorLayer(f"{file}|layername={table}", name, "ogr")
    layer.reload()  # QGIS may have pooled a connection to a file that this one replaced
    return layer


def _classes(file: Path) -> QgsRasterLayer:
    layer = QgsRasterLayer(str(file), f"{file.stem} classes", "gdal")
    style_classes(layer)
    return layer


def _outlined(layer: QgsVectorLayer) -> QgsVectorLayer:
    """Numbered outlines, through which the imagery shows."""
    look = {"style": "no", "outline_color": "white", "outline_width": "0.4"}
    layer.renderer().setSymbol(QgsFillSymbol.createSimple(look))
    halo, text, labels = QgsTextBufferSettings(), QgsTextFormat(), QgsPalLayerSettings()
    halo.setEnabled(True)
    halo.setColor(QColor("white"))
    text.setBuffer(halo)
    text.setSize(8)
    labels.setFormat(text)
    labels.fieldName, labels.placement = "plot_id", Qgis.LabelPlacement.OverPoint
    layer.setLabeling(QgsVectorLayerSimpleLabeling(labels))
    layer.setLabelsEnabled(True)
    return layer
