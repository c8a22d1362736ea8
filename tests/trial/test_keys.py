"""Commands' messages, reworded for a trial's file."""

from geoleaf.trial.keys import in_keys


def test_an_option_becomes_a_key_unless_it_is_in_a_quoted_command():
    said = in_keys("`geoleaf calibrate RUN --suggest` lists 30. Add --field-book.")
    assert said == "`geoleaf calibrate RUN --suggest` lists 30. Add `field_book`."
