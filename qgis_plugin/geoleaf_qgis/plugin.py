"""What the plugin adds to QGIS: the provider, a menu and two panels."""

from __future__ import annotations

from collections.abc import Callable

from qgis.core import QgsApplication
from qgis.gui import QgisInterface, QgsDockWidget
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QAction

from .algorithms.dialogs import open_form
from .algorithms.provider import Provider
from .grid.panel import GridPanel
from .icon import leaf_icon
from .review.panel import ReviewPanel
from .setup_dialog import SetupDialog

_MENU = "geoleaf"


class Plugin:
    def __init__(self, iface: QgisInterface) -> None:
        self._iface = iface
        self._provider: Provider | None = None
        self._actions: list[QAction] = []

    def initProcessing(self) -> None:
        """All that `qgis_process` calls. It has no windows."""
        if self._provider is None:
            self._provider = Provider()
            QgsApplication.processingRegistry().addProvider(self._provider)

    def initGui(self) -> None:
        self.initProcessing()
        self.grid, self.review = GridPanel(self._iface), ReviewPanel(self._iface)
        self.setup = SetupDialog(self._iface.mainWindow())
        for panel in (self.grid, self.review):
            self._iface.addTabifiedDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, panel)
            panel.hide()
        themed = QgsApplication.getThemeIcon
        for action in (
            self._add("Lay out plots", themed("/algorithms/mAlgorithmCreateGrid.svg"), self._lay_out),
            self._add("Score an orthomosaic…", leaf_icon(), lambda: open_form("score")),
            self._add("Review plots", themed("/mActionZoomToSelected.svg"), lambda: _raise(self.review)),
        ):
            self._iface.addToolBarIcon(action)
        self._add("Run trial…", leaf_icon(), lambda: open_form("runtrial"))
        self._add("Score a folder of photos…", leaf_icon(), lambda: open_form("scorephotos"))
        self._add("Set up the engine…", themed("/mActionOptions.svg"), self.setup.show)

    def unload(self) -> None:
        QgsApplication.processingRegistry().removeProvider(self._provider)
        if not self._actions:
            return
        for action in self._actions:
            self._iface.removePluginRasterMenu(_MENU, action)
            self._iface.removeToolBarIcon(action)
            action.deleteLater()
        for panel in (self.grid, self.review):
            panel.unload()
            self._iface.removeDockWidget(panel)
            panel.deleteLater()
        self.setup.reject()
        self.setup.deleteLater()

    def _add(self, text: str, icon: QIcon, job: Callable[[], None]) -> QAction:
        action = QAction(icon, text, self._iface.mainWindow())
        action.triggered.connect(lambda: job())
        self._iface.addPluginToRasterMenu(_MENU, action)
        self._actions.append(action)
        return action

    def _lay_out(self) -> None:
        _raise(self.grid)
        self.grid.start()


def _raise(panel: QgsDockWidget) -> None:
    panel.setUserVisible(True)
