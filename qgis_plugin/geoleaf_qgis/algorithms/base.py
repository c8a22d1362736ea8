"""A geoleaf command as a Processing algorithm."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputFile,
    QgsProcessingOutputHtml,
    QgsProcessingOutputVectorLayer,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterFolderDestination,
)
from qgis.PyQt.QtGui import QIcon

from ..engine.command import run_command
from ..engine.locate import find_engine
from ..errors import PluginError
from ..icon import leaf_icon
from ..layers.files import RECORDS, written_files
from ..layers.release import refuse_to_lose_layers, released
from ..layers.results import load_on_completion
from ..widgets import unused_beside_project
from .options import Form, Option, Switch

OUTPUT, LOAD, LAYER = "OUTPUT", "LOAD", "LAYER"
_OVERWRITE = Switch(
    "OVERWRITE",
    "Replace earlier results",
    "--overwrite",
    "Only geoleaf's own files are replaced, and only once the new ones are complete.",
)
_PAGES = ("map", "report")


@dataclass(frozen=True)
class Command:
    """What an algorithm asks for, and what it gives."""

    name: str
    title: str
    group: str
    help: str
    options: tuple[Option, ...]
    output_label: str
    verb: str = ""
    """The engine's command, if that is not `name`."""
    file_kinds: str = ""
    """The file dialog's filter, if the output is a file and not a folder."""
    record: str = ""
    """The file in an output folder that lists the others."""
    files: tuple[str, ...] = ()
    """The engine's names for the files that later steps of a model may want."""
    lasting_name: str = ""
    """The folder beside the project that the form offers, in place of a temporary one that QGIS deletes."""
    loads: bool = True
    has_plots: bool = True


class Algorithm(QgsProcessingAlgorithm):
    def __init__(self, command: Command) -> None:
        super().__init__()
        self.command = command
        self._options = (*command.options, _OVERWRITE)
        self._words: list[str] = []
        self._output = Path()
        self._loads = self._overwrites = False

    def createInstance(self) -> Algorithm:
        return Algorithm(self.command)

    def name(self) -> str:
        return self.command.name

    def displayName(self) -> str:
        return self.command.title

    def group(self) -> str:
        return self.command.group

    def groupId(self) -> str:
        return re.sub(r"[^a-z]", "", self.command.group.lower())

    def icon(self) -> QIcon:
        return leaf_icon()

    def shortHelpString(self) -> str:
        return self.command.help

    def initAlgorithm(self, configuration: dict[str, Any] | None = None) -> None:
        for option in self._options:
            self.addParameter(option.definition())
        if self.command.loads:
            self.addParameter(QgsProcessingParameterBoolean(LOAD, "Add the results to the project", True))
        self.addParameter(self._destination())
        if self.command.has_plots:
            self.addOutput(QgsProcessingOutputVectorLayer(LAYER, "Plots"))
        for name in self.command.files:
            kind = QgsProcessingOutputHtml if name in _PAGES else QgsProcessingOutputFile
            self.addOutput(kind(name.upper(), name.capitalize()))

    def checkParameterValues(
        self, parameters: dict[str, Any], context: QgsProcessingContext
    ) -> tuple[bool, str]:
        """QGIS's own check would turn down what only the engine reads, such as a run's folder."""
        form = Form(self, parameters, context)
        for option in self._options:
            if not option.accepts(form):
                return False, f"Give a valid value for {option.name}: {option.label}."
        return True, ""

    def prepareAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        """Layers are read here, on the main thread."""
        form = Form(self, parameters, context)
        output = self.parameterAsFileOutput(parameters, OUTPUT, context)
        if not output:
            raise QgsProcessingException(f"Give a value for {OUTPUT}: {self.command.output_label}.")
        self._output = Path(output).expanduser().absolute()
        self._loads = self.command.loads and self.parameterAsBoolean(parameters, LOAD, context)
        try:
            refuse_to_lose_layers(self._output)
            flagged = [word for option in self._options if option.flag for word in option.words(form)]
            arguments = [word for option in self._options if not option.flag for word in option.words(form)]
        except PluginError as error:
            raise QgsProcessingException(str(error)) from None
        self._words = [f"--output={self._output}", *flagged, "--", *arguments]
        self._overwrites = _OVERWRITE.flag in flagged
        return True

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        replaced = self._written() if self._overwrites else set()
        try:
            engine = find_engine(feedback.isCanceled)
            with released(context.project(), replaced, feedback.isCanceled):
                files = run_command(engine, self.command.verb or self.name(), self._words, feedback)
        except PluginError as error:
            raise QgsProcessingException(self._with_form_names(str(error))) from None
        results = {name.upper(): str(files[name]) for name in self.command.files if name in files}
        results[OUTPUT] = str(self._output)
        for file in self._written() if self.command.has_plots else []:
            if file.name in RECORDS or file == self._output:
                results[LAYER] = f"{file}|layername=plots"
        return results

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        if self._loads and context.project() is not None:
            group = "" if self.command.file_kinds else f"geoleaf: {self._output.name}"
            load_on_completion(self._written(), group, context)
        return {}  # which keeps the results of processAlgorithm

    def _destination(self) -> QgsProcessingParameterDefinition:
        label = self.command.output_label
        if self.command.file_kinds:
            return QgsProcessingParameterFileDestination(OUTPUT, label, self.command.file_kinds)
        folder = QgsProcessingParameterFolderDestination(OUTPUT, label)
        if self.command.lasting_name:
            folder.setGuiDefaultValueOverride(unused_beside_project(self.command.lasting_name))
        return folder

    def _written(self) -> set[Path]:
        if self.command.file_kinds:
            return {self._output}
        return written_files(self._output, self.command.record) if self.command.record else set()

    def _with_form_names(self, message: str) -> str:
        """The engine's message names options as the command line does. Say where they are here."""
        named = set(re.findall(r"(?<![\w-])--[a-z-]*[a-z]", message))
        notes = [
            f'{each.flag} is "{each.label}" ({each.name})' for each in self._options if each.flag in named
        ]
        return f"{message}\nIn QGIS, {'; '.join(notes)}." if notes else message
