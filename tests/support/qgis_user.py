"""What a user does in QGIS. This runs inside it, and takes one JSON request a line on standard input."""

import json
import os
import sys
import time
import traceback

import qgis.utils
from qgis import core, gui
from qgis.PyQt import QtCore, QtGui, QtWidgets
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest
from qgis.utils import iface

project, canvas = core.QgsProject.instance(), iface.mapCanvas()
uncaught = []


def plain(value):
    return None if value is None or (isinstance(value, QtCore.QVariant) and value.isNull()) else value


def wait(until=lambda: not core.QgsApplication.taskManager().countActiveTasks()):
    QTest.qWait(20)
    while not until():
        QtCore.QCoreApplication.processEvents()
        time.sleep(0.02)
    QTest.qWait(20)


def find(path):
    """One of the plugin's parts, such as `review.next`."""
    found = qgis.utils.plugins["geoleaf_qgis"]
    for name in path.split("."):
        found = found[name] if isinstance(found, dict) else getattr(found, name)
    return found


# The project and its layers


def new_project():
    for each in project.mapLayers().values():
        if each.isEditable():
            each.rollBack()
    project.clear()
    iface.newProject(False)
    core.QgsSettings().remove("geoleaf")
    wait()


def open_project(path):
    new_project()
    project.read(path)


def layer(name):
    (found,) = project.mapLayersByName(name)
    return found


def add_layer(source, name, provider="ogr"):
    kind = core.QgsRasterLayer if provider == "gdal" else core.QgsVectorLayer
    added = project.addMapLayer(kind(source, name, provider))
    wait()
    return added.id()


def call(name, method, *args):
    result = getattr(layer(name), method)(*args)
    return result if isinstance(result, (str, float, int)) else None


def add_feature(name, wkt, **values):
    """An edit, which is not saved."""
    layer(name).startEditing()
    values = {layer(name).fields().indexOf(column): value for column, value in values.items()}
    shape = core.QgsGeometry.fromWkt(wkt) if wkt else core.QgsGeometry()
    assert layer(name).addFeature(core.QgsVectorLayerUtils.createFeature(layer(name), shape, values))


def column(name, field):
    return [plain(feature[field]) for feature in layer(name).getFeatures()]


def tree():
    """Each layer from the top: its group, its name and whether it shows."""
    return [
        [node.parent().name(), node.name(), node.isVisible()] for node in project.layerTreeRoot().findLayers()
    ]


def legend(name):
    if isinstance(layer(name), core.QgsRasterLayer):
        return [each.label for each in layer(name).renderer().classes()]
    return [item.label() for item in layer(name).renderer().legendSymbolItems()]


def render(name, path, extent, size):
    settings = core.QgsMapSettings()
    settings.setLayers([layer(name)])
    settings.setDestinationCrs(layer(name).crs())
    settings.setOutputSize(QtCore.QSize(*size))
    settings.setExtent(core.QgsRectangle(*extent))
    job = core.QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    job.renderedImage().save(path)
    return sorted(label.labelText for label in job.takeLabelingResults().allLabels())


# Processing


class Feedback(core.QgsProcessingFeedback):
    def __init__(self):
        super().__init__()
        self.errors, self.warnings, self.stages, self.percents = [], [], [], []
        self.progressChanged.connect(self.percents.append)

    def reportError(self, error, fatalError=False):
        self.errors.append(error)

    def pushWarning(self, warning):
        self.warnings.append(warning)

    def setProgressText(self, text):
        self.stages.append(text)


def run(name, parameters, selected=(), cancel=None, save_at=None):
    """Run an algorithm in the background and load its results, as its form does."""
    from processing.gui.Postprocessing import handleAlgorithmResults

    algorithm = core.QgsApplication.processingRegistry().algorithmById(f"geoleaf:{name}")
    context, feedback, ended = core.QgsProcessingContext(), Feedback(), []
    context.setProject(project)
    for key in selected:
        parameters[key] = core.QgsProcessingFeatureSourceDefinition(parameters[key], True)
    accepted, why = algorithm.checkParameterValues(parameters, context)
    if not accepted:
        return {"ok": False, "error": why}
    task = core.QgsProcessingAlgRunnerTask(algorithm, parameters, context, feedback)
    if task.isCanceled():
        return {"ok": False, "error": "\n".join(feedback.errors)}
    task.executed.connect(lambda ok, results: ended.extend([ok, results]))
    core.QgsApplication.taskManager().addTask(task)
    if cancel or save_at:
        wait(lambda: feedback.stages or ended)
        project.write(save_at) if save_at else feedback.cancel()
    wait(lambda: ended)
    told = {
        "stages": list(feedback.stages),
        "percents": list(feedback.percents),
        "warnings": feedback.warnings,
    }
    if ended[0]:
        handleAlgorithmResults(algorithm, context, feedback)
    wait()
    return {"ok": ended[0], "results": ended[1], "error": "\n".join(feedback.errors), **told}


def run_model(steps):
    """Build a model as the model builder does. `[step, output]` takes a value from an earlier step."""
    model, source = (
        core.QgsProcessingModelAlgorithm("chain", "tests"),
        core.QgsProcessingModelChildParameterSource,
    )
    for name, parameters in steps.items():
        child = core.QgsProcessingModelChildAlgorithm(f"geoleaf:{name}")
        child.setChildId(name)
        for key, value in parameters.items():
            made = (
                source.fromChildOutput(*value) if isinstance(value, list) else source.fromStaticValue(value)
            )
            child.addParameterSources(key, [made])
        model.addChildAlgorithm(child)
    context, feedback, ended = core.QgsProcessingContext(), Feedback(), []
    context.setProject(project)
    task = core.QgsProcessingAlgRunnerTask(model, {}, context, feedback)
    task.executed.connect(lambda ok, _: ended.append(ok))
    core.QgsApplication.taskManager().addTask(task)
    wait(lambda: ended)
    return {"ok": ended[0], "error": "\n".join(feedback.errors)}


def run_batch(name, rows):
    from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog

    algorithm = core.QgsApplication.processingRegistry().createAlgorithmById(f"geoleaf:{name}")
    dialog = BatchAlgorithmDialog(algorithm, iface.mainWindow())
    dialog.show()
    panel, context = dialog.mainWidget(), dialog.processingContext()
    panel.addRow(len(rows) - panel.batchRowCount())
    for number, values in enumerate(rows):
        for key, value in values.items():
            place = panel.parameter_to_column[key]
            if key == "OUTPUT":
                panel.tblParameters.cellWidget(number + 1, place).setValue(value)
            else:
                panel.wrappers[number][place].setParameterValue(value, context)
    dialog.runButton().click()
    wait()
    wait(dialog.runButton().isEnabled)
    dialog.close()


def algorithms():
    provider = core.QgsApplication.processingRegistry().providerById("geoleaf")
    return {
        each.name(): {
            "help": each.shortHelpString(),
            "command": each.command.verb or each.name(),
            "flags": {option.flag: getattr(option, "choices", ()) for option in each.command.options},
        }
        for each in (provider.algorithms() if provider else [])
    }


def shown_form():
    windows = QtWidgets.QApplication.topLevelWidgets()
    (form,) = [each for each in windows if hasattr(each, "runAlgorithm") and each.isVisible()]
    return form


def open_form(name, parameters):
    sys.modules["geoleaf_qgis.algorithms.dialogs"].open_form(name, parameters)


def close_form():
    """The open form's algorithm and values."""
    form = shown_form()
    values = form.createProcessingParameters()
    name = form.algorithm().name()
    form.close()
    return name, {key: plain(value) for key, value in values.items()}


def press_run():
    form = shown_form()
    form.runButton().click()
    wait()


def pid():
    return os.getpid()


def set_variable(name, value):
    os.environ[name] = value


def set_python_home(folder):
    """Say where QGIS's own Python is, and return where it was."""
    earlier = sys.exec_prefix
    sys.exec_prefix = str(folder)
    return earlier


def set_setting(key, value):
    core.QgsSettings().setValue(key, value)


def setting(key):
    return core.QgsSettings().value(key, "")


# The plugin's windows


def menu(text):
    (submenu,) = [action.menu() for action in iface.rasterMenu().actions() if action.text() == "geoleaf"]
    next(action for action in submenu.actions() if action.text().startswith(text)).trigger()
    wait()


def fill(path, value):
    widget = find(path)
    if isinstance(widget, QtWidgets.QComboBox):
        place = widget.findText(value, Qt.MatchFlag.MatchStartsWith)
        assert place >= 0, choices(path)
        widget.setCurrentIndex(place)
        widget.activated.emit(place)
    elif isinstance(widget, gui.QgsFileWidget):
        widget.setFilePath(value)
    elif isinstance(widget, QtWidgets.QLineEdit):
        widget.clear()
        widget.insert(value)
    else:
        widget.setValue(value)
    wait()


def enter(path, text):
    fill(path, text)
    QTest.keyClick(find(path), Qt.Key.Key_Return)


def press(path, saving_as=None):
    """Click a button. `saving_as` answers the file dialog that it opens."""
    QtWidgets.QFileDialog.getSaveFileName = lambda *_, **__: (saving_as, "")
    assert enabled(path)
    find(path).click()
    wait()


def shut(path):
    find(path).close()


def text(path):
    return find(path).text()


def enabled(path):
    return find(path).isEnabled()


def choices(path):
    return [find(path).itemText(k) for k in range(find(path).count())]


def preview():
    return dict(find("grid.preview").cells)


def reload_plugin():
    assert qgis.utils.unloadPlugin("geoleaf_qgis")
    QtCore.QCoreApplication.sendPostedEvents(None, QtCore.QEvent.Type.DeferredDelete)
    left = [each.objectName() for each in iface.mainWindow().findChildren(gui.QgsDockWidget)]
    left = [name for name in left if name.startswith("geoleaf")] + list(algorithms())
    assert qgis.utils.loadPlugin("geoleaf_qgis") and qgis.utils.startPlugin("geoleaf_qgis")
    return left


# The map


def look_at(extent, crs):
    project.setCrs(core.QgsCoordinateReferenceSystem(crs))
    canvas.setExtent(core.QgsRectangle(*extent))
    canvas.refresh()
    wait(lambda: not canvas.isDrawing())


def view():
    box = canvas.extent()
    return box.xMinimum(), box.yMinimum(), box.xMaximum(), box.yMaximum()


def mouse(kind, x, y, button="Left"):
    """Press, release or move the mouse at a place on the map."""
    pixel = canvas.getCoordinateTransform().transform(x, y).toQPointF()
    which = getattr(Qt.MouseButton, "NoButton" if kind == "Move" else f"{button}Button")
    event = getattr(QtCore.QEvent.Type, "MouseMove" if kind == "Move" else f"MouseButton{kind}")
    sent = QtGui.QMouseEvent(event, pixel, which, which, Qt.KeyboardModifier.NoModifier)
    QtCore.QCoreApplication.sendEvent(canvas.viewport(), sent)


def click(x, y, button="Left"):
    for kind in ("Move", "Press", "Release"):
        mouse(kind, x, y, button)


def window(name):
    return iface.mainWindow() if name == "window" else shown_form() if name == "form" else find(name)


def screenshot(path, of="window"):
    canvas.refresh()
    QTest.qWait(300)
    wait(lambda: not canvas.isDrawing())
    window(of).grab().save(path)


def tidy_window():
    """Leave the map, the layers and the plugin's panels, in a desktop's usual font size."""
    iface.messageBar().clearWidgets()
    for dock in iface.mainWindow().findChildren(QtWidgets.QDockWidget):
        if not dock.objectName().startswith(("Layers", "geoleaf")):
            dock.hide()
    iface.mainWindow().statusBar().hide()
    for group in project.layerTreeRoot().findGroups():
        group.setExpanded(True)
    for node in project.layerTreeRoot().findLayers():
        node.setExpanded(node.isVisible() and node.parent() != project.layerTreeRoot())
    iface.mainWindow().setStyleSheet("* { font-size: 9pt }")
    wait()


def resize(width, height, of="window"):
    window(of).resize(width, height)
    wait()


def serve():
    notifier.setEnabled(False)
    line = sys.__stdin__.readline()
    if not line:
        os._exit(0)
    name, args, kwargs = json.loads(line)
    try:
        reply = {"value": globals()[name](*args, **kwargs)}
    except Exception:
        uncaught.append(traceback.format_exc())
    if uncaught:
        reply = {"error": "".join(uncaught)}
        uncaught.clear()
    os.write(replies, json.dumps(reply, default=str).encode() + b"\n")
    notifier.setEnabled(True)


# An exception in one of the plugin's slots fails the test, where QGIS would show it in a dialog.
sys.excepthook = lambda *details: uncaught.extend(traceback.format_exception(*details))
replies = int(os.environ["GEOLEAF_REPLIES"])
os.set_inheritable(replies, False)
notifier = QtCore.QSocketNotifier(0, QtCore.QSocketNotifier.Type.Read)
notifier.activated.connect(lambda: serve())
