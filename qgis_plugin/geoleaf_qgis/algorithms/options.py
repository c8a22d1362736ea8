"""The kinds of option that a command has: how each looks in a form, and how it is said to the engine."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterNumber,
    QgsProcessingParameterString,
)

from ..layers.files import plain


class Form(NamedTuple):
    """An algorithm's parameters as they were filled in."""

    algorithm: QgsProcessingAlgorithm
    parameters: dict[str, Any]
    context: QgsProcessingContext

    def given(self, name: str) -> Any:
        return plain(self.parameters.get(name))

    def text(self, name: str) -> str:
        return self.algorithm.parameterAsString(self.parameters, name, self.context)


@dataclass(frozen=True)
class Option:
    """Text, unless a subclass says otherwise. With no `flag`, it is one of the command's arguments."""

    name: str
    label: str
    flag: str = ""
    help: str = ""
    required: bool = False
    advanced: bool = False

    def definition(self) -> QgsProcessingParameterDefinition:
        parameter, flags = self._parameter(), QgsProcessingParameterDefinition.Flag
        parameter.setHelp(self.help)
        if self.advanced:
            parameter.setFlags(parameter.flags() | flags.FlagAdvanced)
        return parameter

    def words(self, form: Form) -> list[str]:
        return [f"{self.flag}={value}" if self.flag else value for value in self._values(form)]

    def accepts(self, form: Form) -> bool:
        definition = form.algorithm.parameterDefinition(self.name)
        return definition.checkValueIsAcceptable(form.given(self.name), form.context)

    def _parameter(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterString(self.name, self.label, optional=not self.required)

    def _values(self, form: Form) -> list[str]:
        text = form.text(self.name).strip()
        return [text] if text else []


class Lines(Option):
    """An option that may be repeated, with one value on each line."""

    def _parameter(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterString(self.name, self.label, multiLine=True, optional=not self.required)

    def _values(self, form: Form) -> list[str]:
        given = form.given(self.name)
        lines = given if isinstance(given, list) else form.text(self.name).splitlines()
        return [str(line).strip() for line in lines if str(line).strip()]


class Switch(Option):
    def words(self, form: Form) -> list[str]:
        is_on = form.algorithm.parameterAsBoolean(form.parameters, self.name, form.context)
        return [self.flag] if is_on else []

    def _parameter(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterBoolean(self.name, self.label, defaultValue=False)


class Count(Option):
    def _parameter(self) -> QgsProcessingParameterDefinition:
        whole = QgsProcessingParameterNumber.Type.Integer
        return QgsProcessingParameterNumber(self.name, self.label, whole, optional=True, minValue=1)


class Share(Option):
    def _parameter(self) -> QgsProcessingParameterDefinition:
        real = QgsProcessingParameterNumber.Type.Double
        parameter = QgsProcessingParameterNumber(
            self.name, self.label, real, optional=True, minValue=0, maxValue=1
        )
        parameter.setMetadata({"widget_wrapper": {"decimals": 2}})
        return parameter


@dataclass(frozen=True)
class Choice(Option):
    """One of some words. A required choice starts on the first."""

    choices: tuple[str, ...] = ()

    def _parameter(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterEnum(
            self.name,
            self.label,
            list(self.choices),
            defaultValue=self.choices[0] if self.required else None,
            optional=not self.required,
            usesStaticStrings=True,
        )


@dataclass(frozen=True)
class Column(Option):
    """A column of the layer in the parameter `of`."""

    of: str = ""

    def accepts(self, form: Form) -> bool:
        return True  # the engine lists the columns if this is not one

    def _parameter(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterField(self.name, self.label, None, self.of, optional=not self.required)


@dataclass(frozen=True)
class File(Option):
    kinds: str = ""

    def _parameter(self) -> QgsProcessingParameterDefinition:
        # A form turns down text that its filter does not match, which would be every name such as leaf.
        kinds = ";;".join(filter(None, [self.kinds, "All files (*)"]))
        return QgsProcessingParameterFile(self.name, self.label, optional=not self.required, fileFilter=kinds)

    def _values(self, form: Form) -> list[str]:
        return [str(Path(text).expanduser()) for text in super()._values(form)]


class Folder(File):
    def _parameter(self) -> QgsProcessingParameterDefinition:
        folder = QgsProcessingParameterFile.Behavior.Folder
        return QgsProcessingParameterFile(self.name, self.label, folder, optional=not self.required)


class Model(File):
    """A built-in model's name, an ONNX file, or a model's folder, which is chosen by its card."""

    def _values(self, form: Form) -> list[str]:
        return [_model(text) for text in super()._values(form)]


class Models(Lines):
    """A model on each line. QGIS's list of files drops them when a form is given values."""

    def _values(self, form: Form) -> list[str]:
        return [_model(text) for text in super()._values(form)]


def _model(text: str) -> str:
    path = Path(text).expanduser()
    return str(path.parent if path.name == "card.json" else path)
