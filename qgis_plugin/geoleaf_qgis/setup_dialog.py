"""The dialog that finds the engine, or installs it."""

from __future__ import annotations

from collections.abc import Callable

from qgis.core import QgsApplication, QgsTask
from qgis.gui import QgsFileWidget
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtGui import QShowEvent
from qgis.PyQt.QtWidgets import (
    QCheckBox,
    QDialog,
    QFileDialog,
    QFormLayout,
    QGroupBox,
    QLineEdit,
    QPlainTextEdit,
    QVBoxLayout,
    QWidget,
)

from .engine import locate
from .engine.install import install, requirement
from .engine.locate import Engine
from .errors import PluginError
from .widgets import button, note, row


class _Job(QgsTask):
    """Work that ends with an engine, or with the reason that there is none."""

    said = pyqtSignal(str)

    def __init__(self, title: str, work: Callable[[_Job], Engine]) -> None:
        super().__init__(title, QgsTask.Flag.CanCancel | QgsTask.Flag.Silent)
        self._work = work
        self.outcome = "Stopped. Nothing was changed."

    def run(self) -> bool:
        try:
            engine = self._work(self)
            self.outcome = f"Using geoleaf {engine.version}, from {engine.origin}:\n{engine.path}"
        except (PluginError, OSError) as error:
            self.outcome = str(error)
        return True


class SetupDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Set up the geoleaf engine")
        self.job: _Job | None = None
        self.status, self.log = note(), QPlainTextEdit()
        self.log.setReadOnly(True)
        self.log.hide()
        self.stop = button("Stop", self._cancel)
        self.stop.setEnabled(False)
        self._boxes = (self._choosing(), self._installing())
        layout, buttons = QVBoxLayout(self), row(self.stop, button("Close", self.reject))
        buttons.insertStretch(0)
        for widget in (self.status, *self._boxes, self.log):
            layout.addWidget(widget)
        layout.addLayout(buttons)
        self.resize(600, 0)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if not event.spontaneous() and self.job is None:
            self._start("Looking for the geoleaf engine", lambda job: locate.find_engine(job.isCanceled))

    def reject(self) -> None:
        self._cancel()
        super().reject()

    def _choosing(self) -> QGroupBox:
        self.executable, self.use = QgsFileWidget(), button("Use", self._use)
        self.executable.setFilePath(locate.chosen_path())
        box = QGroupBox("Use an engine that is installed already")
        form = QFormLayout(box)
        form.addRow("geoleaf command", row(self.executable, self.use))
        form.addRow(note(f"If this is empty, {locate.VARIABLE} is tried, and then the PATH."))
        return box

    def _installing(self) -> QGroupBox:
        self.source, self.python = QLineEdit(), QgsFileWidget()
        self.python.lineEdit().setPlaceholderText("Leave empty to try each one on this computer")
        self.with_torch = QCheckBox("Also detectors and training (PyTorch, several gigabytes)")
        self.install = button("Install", self._install)
        box = QGroupBox("Install an engine")
        form = QFormLayout(box)
        form.addRow("Wheel or git URL", row(self.source, button("…", self._browse)))
        form.addRow("Python 3.11 or later", self.python)
        form.addRow(self.with_torch)
        form.addRow(
            note(
                "It gets an environment of its own in your QGIS profile, and QGIS's Python is not changed. "
                "The libraries that it needs are downloaded from PyPI."
            )
        )
        form.addRow(self.install)
        return box

    def _browse(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, "geoleaf's wheel", "", "Wheels (geoleaf*.whl)")
        self.source.setText(path or self.source.text())

    def _use(self) -> None:
        path = self.executable.filePath().strip()

        def work(job: _Job) -> Engine:
            if path:
                locate.checked_engine(path, "your choice", job.isCanceled)
            locate.choose_path(path)
            return locate.find_engine(job.isCanceled)

        self._start("Checking the geoleaf engine", work)

    def _install(self) -> None:
        source, python, torch = self.source.text(), self.python.filePath(), self.with_torch.isChecked()
        self.log.clear()
        self.log.show()
        self._start(
            "Installing the geoleaf engine",
            lambda job: install(python, requirement(source, torch), job.said.emit, job.isCanceled),
        )

    def _start(self, title: str, work: Callable[[_Job], Engine]) -> None:
        self.job = _Job(title, work)
        self.job.said.connect(self.log.appendPlainText)
        self.job.taskCompleted.connect(self._ended)
        self.job.taskTerminated.connect(self._ended)
        self._show_state(f"{title}…")
        QgsApplication.taskManager().addTask(self.job)

    def _cancel(self) -> None:
        if self.job is not None:
            self.job.cancel()

    def _ended(self) -> None:
        if self.job is not None:
            outcome, self.job = self.job.outcome, None
            self.executable.setFilePath(locate.chosen_path())
            self._show_state(outcome)

    def _show_state(self, text: str) -> None:
        self.status.setText(text)
        self.stop.setEnabled(self.job is not None)
        for box in self._boxes:
            box.setEnabled(self.job is None)
