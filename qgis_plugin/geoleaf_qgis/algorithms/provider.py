"""The Processing provider."""

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ..icon import leaf_icon
from .base import Algorithm
from .breeding import CALIBRATE, EXPORT, GENOTYPES, SEASON
from .plots import ALIGN, LAYOUT
from .scoring import SCORE, SCORE_PHOTOS, TEACH, TRAIN
from .trial import TrialAlgorithm

COMMANDS = (LAYOUT, ALIGN, SCORE, SCORE_PHOTOS, TEACH, TRAIN, CALIBRATE, SEASON, GENOTYPES, EXPORT)


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "geoleaf"

    def name(self) -> str:
        return "geoleaf"

    def icon(self) -> QIcon:
        return leaf_icon()

    def loadAlgorithms(self) -> None:
        self.addAlgorithm(TrialAlgorithm())
        for command in COMMANDS:
            self.addAlgorithm(Algorithm(command))
