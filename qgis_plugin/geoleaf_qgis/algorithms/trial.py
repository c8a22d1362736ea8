"""`run`: a whole trial from its `geoleaf.toml`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputFolder,
    QgsProcessingOutputHtml,
    QgsProcessingParameterBoolean,
)

from ..engine.command import run_command
from ..engine.locate import find_engine
from ..errors import PluginError
from ..layers import files
from ..layers.release import released
from ..layers.results import load_on_completion
from .base import LOAD, OUTPUT, Algorithm, Command
from .options import File, Form

_PAGE = "PAGE"
_TRIAL = File("TRIAL", "Trial file", required=True, kinds="Trials (*.toml)")
RUN_TRIAL = Command(
    "runtrial",
    "Run trial",
    "0. Whole trial",
    "Places the plots on each flight, scores, calibrates, follows the season and ranks the genotypes, as a "
    "trial's geoleaf.toml describes. The command geoleaf init writes that file.\n"
    "The results go in the folder results beside it, and only what has changed is done again.",
    (_TRIAL,),
    "Results",
    verb="run",
)


class TrialAlgorithm(Algorithm):
    """Runs a trial. Its results have a fixed place, so the form asks for no output."""

    def __init__(self) -> None:
        super().__init__(RUN_TRIAL)
        self._options = (_TRIAL,)

    def createInstance(self) -> TrialAlgorithm:
        return TrialAlgorithm()

    def initAlgorithm(self, configuration: dict[str, Any] | None = None) -> None:
        self.addParameter(_TRIAL.definition())
        self.addParameter(QgsProcessingParameterBoolean(LOAD, "Add the results to the project", True))
        self.addOutput(QgsProcessingOutputFolder(OUTPUT, "Results"))
        self.addOutput(QgsProcessingOutputHtml(_PAGE, "Summary"))

    def prepareAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        words = _TRIAL.words(Form(self, parameters, context))
        if not words:
            raise QgsProcessingException(f"Give a value for {_TRIAL.name}: {_TRIAL.label}.")
        trial = Path(words[0]).absolute()
        self._output = (trial if trial.is_dir() else trial.parent) / "results"
        self._loads = self.parameterAsBoolean(parameters, LOAD, context)
        self._words = ["--", str(trial)]
        return True

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        replaceable = {path for path in self._output.rglob("*") if path.suffix in (".gpkg", ".tif", ".csv")}
        try:
            engine = find_engine(feedback.isCanceled)
            with released(context.project(), replaceable, feedback.isCanceled):
                written = run_command(engine, RUN_TRIAL.verb, self._words, feedback)
        except PluginError as error:
            raise QgsProcessingException(str(error)) from None
        return {OUTPUT: str(self._output), _PAGE: str(written["page"])}

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        if self._loads and context.project() is not None:
            load_on_completion(self._written(), f"geoleaf: {self._output.parent.name}", context)
        return {}

    def _written(self) -> set[Path]:
        """Return the files to show: the plots of each survey and of the season, and the main ranking."""
        surveys = files.read_record(self._output / "trial.json").get("surveys", [])
        shown = {self._output / each["folder"] / "results.gpkg" for each in surveys if each["folder"]}
        shown |= {self._output / "season" / "season.gpkg", self._output / "genotypes" / "genotypes.csv"}
        return set(filter(Path.is_file, shown))
