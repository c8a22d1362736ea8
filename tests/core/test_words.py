import pytest
from hypothesis import given
from hypothesis import strategies as st

from geoleaf import GeoleafError
from geoleaf.core.class_roles import role_of
from geoleaf.core.columns import free_names
from geoleaf.core.units import format_length, parse_length_m


@given(st.floats(1e-5, 1e4))
def test_a_formatted_length_parses_back(metres):
    assert parse_length_m(format_length(metres), "x") == pytest.approx(metres, rel=0.006)


@pytest.mark.parametrize("text", ["10", "1,5cm", "cm", "3 furlongs", ""])
def test_a_length_needs_a_number_and_a_unit(text):
    with pytest.raises(GeoleafError, match="--buffer"):
        parse_length_m(text, "--buffer")


@given(st.lists(st.sampled_from(["score", "Score", "score_input", "fid", "rep", "REP"]), unique=True))
def test_free_names_never_clash(names):
    lowered = [name.lower() for name in free_names(names, ["score"])]
    assert len({*lowered, "score", "fid"}) == len(names) + 2


@pytest.mark.parametrize(
    ("name", "role"),
    [
        ("_background_", "non_plant"),
        ("Non-Plant", "non_plant"),
        ("leafSpot", "infected"),
        ("dead leaf", "dead"),
        ("leaf", "healthy"),
        ("not_healthy", None),
        ("rust_free", None),
        ("non_infected_leaf", None),
        ("leafWithoutSpots", None),
        ("healthy or rust", None),
        ("class 3", None),
        ("water-soaked lesion", None),
        ("leaf_miner", None),
        ("yellow leaf", None),
    ],
)
def test_a_role_is_taken_only_from_a_clear_name(name, role):
    assert role_of(name) == role
