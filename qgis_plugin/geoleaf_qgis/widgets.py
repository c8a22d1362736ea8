"""Small pieces that the panels share."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable
from pathlib import Path

from qgis.core import QgsProject
from qgis.gui import QgsScrollArea
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QFrame, QHBoxLayout, QLabel, QLayout, QPushButton, QWidget

OUTLINE = "#00e5ff"
"""What the panels draw over the map in."""


def note(text: str = "") -> QLabel:
    """A label that wraps, and shows users' text as it is."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label


def button(text: str, job: Callable[[], object]) -> QPushButton:
    made = QPushButton(text)
    made.setAutoDefault(False)
    made.clicked.connect(lambda: job())
    return made


def row(*widgets: QWidget) -> QHBoxLayout:
    layout = QHBoxLayout()
    for widget in widgets:
        layout.addWidget(widget)
    return layout


def scrolling(layout: QLayout) -> QgsScrollArea:
    area, content = QgsScrollArea(), QWidget()
    content.setLayout(layout)
    area.setWidget(content)
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    return area


def beside_project(name: str) -> str:
    """Where a file dialog starts."""
    return str(Path(QgsProject.instance().homePath() or Path.home(), name))


def unused_beside_project(name: str) -> str:
    """Return a path beside the project that nothing has yet, with a number after the name if need be."""
    paths = (beside_project(f"{name}-{number}" if number > 1 else name) for number in itertools.count(1))
    return next(path for path in paths if not os.path.lexists(path))
