"""Every public function and type documents itself, and editors can see it."""

import dataclasses
import inspect
import re

import pytest

import geoleaf
from geoleaf.core.survey_options import OPTIONS, SurveyOptions

PUBLIC = {name: getattr(geoleaf, name) for name in geoleaf.__all__}


@pytest.mark.parametrize("name", [name for name, each in PUBLIC.items() if inspect.isfunction(each)])
def test_a_function_documents_its_parameters_and_result_with_an_example(name):
    text = inspect.getdoc(PUBLIC[name])
    parameters = inspect.signature(PUBLIC[name]).parameters
    documented = re.findall(r"^    (\w+): ", text.partition("Returns:")[0], re.MULTILINE)
    assert sorted(documented) == sorted(parameters)
    assert "Returns:" in text and ">>> " in text
    assert "output" not in parameters or parameters["output"].default is not inspect.Parameter.empty


@pytest.mark.parametrize("name", [name for name, each in PUBLIC.items() if dataclasses.is_dataclass(each)])
def test_a_type_documents_its_fields_with_an_example(name):
    text = inspect.getdoc(PUBLIC[name])
    fields = {field.name for field in dataclasses.fields(PUBLIC[name])} & set(PUBLIC[name].__annotations__)
    assert not [field for field in fields if f"{field}:" not in text]
    assert ">>> " in text


def test_every_survey_option_has_a_field_for_its_value():
    fields = {field.name for field in dataclasses.fields(SurveyOptions)}
    assert {option.field or name for name, option in OPTIONS.items()} == fields
    with pytest.raises(TypeError, match="bufer"):
        geoleaf.score("ortho.tif", bufer="10cm")
