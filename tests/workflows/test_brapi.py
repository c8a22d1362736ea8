"""From a study on a BrAPI server, through a run, and back to the server."""

import pytest
from typer.testing import CliRunner

import geoleaf
from geoleaf import GeoleafError
from geoleaf.cli.app import build_app
from geoleaf.files import brapi
from geoleaf.outputs import brapi_upload
from geoleaf.plots.trial import load_trial
from tests.support import brapi_server, painted
from tests.support.brapi_server import TOKEN, StandIn, unit

TRAIT = "severity_pct=late leaf spot|CO_337:0000540"


@pytest.fixture(scope="module")
def schemas(data):
    return brapi_server.read_schemas(data)


@pytest.fixture
def server(schemas, monkeypatch):
    monkeypatch.setenv(brapi.TOKEN_VARIABLE, TOKEN)
    monkeypatch.setattr(brapi, "WAITS_BEFORE_RETRY_S", (0,))
    monkeypatch.setattr(brapi_upload, "BATCH_SIZE", 2)
    units = [unit(900 + number, plot, number + 1) for number, plot in enumerate(painted.SHARES)]
    units += [unit(950, "1", 1, level="plant"), unit(101, "0101", 1, study="7")]
    with StandIn(schemas, units[::-1]).serving() as stand_in:
        yield stand_in


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "scores.csv"
    rows = [f"trial165_plot{plot},2026-09-15,{value}\n" for value, plot in enumerate(painted.SHARES)]
    path.write_text("plot_name,date,severity_pct\n" + "".join(rows))
    return path


def send(source, server, **options):
    options = {"trait": TRAIT, "to": f"{server.url}/studies/165", "confirm": True} | options
    return geoleaf.export(source, format="brapi", **options)


def stored(server):
    rows = server.tables["observations"]
    return [(row["observationUnitDbId"], row["observationVariableDbId"], float(row["value"])) for row in rows]


def test_a_study_is_scored_and_its_values_go_back_once_the_user_agrees(server, score_painted, tmp_path):
    run = score_painted(output=tmp_path / "run", field_book=f"{server.url}/studies/165")
    assert list(run.plots["observationUnitDbId"]) == ["900", "901", "902"]
    assert list(run.plots["entry_type"]) == ["check", "test", "test"]
    assert list(run.plots["col_number"]) == [1, 2, 3]

    words = ["export", str(tmp_path / "run"), "--format", "brapi", "--trait", TRAIT, "--to", server.url]
    for answer in ("n\n", ""):
        declined = CliRunner().invoke(build_app(), words, input=answer)
        assert "3 values would be added to study 'trial165'" in declined.output
        assert not stored(server)
    assert "Sent 3 values" in CliRunner().invoke(build_app(), words, input="y\n").output
    assert "Sent 0 values" in CliRunner().invoke(build_app(), [*words, "--yes"]).output
    values = zip(run.plots["observationUnitDbId"], run.plots["severity_pct"], strict=True)
    assert stored(server) == [(db_id, "77", pytest.approx(value, abs=1e-3)) for db_id, value in values]
    assert not any(TOKEN.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())

    server.tables["observationunits"][-1]["observationUnitName"] = "another trial's plot"
    with pytest.raises(GeoleafError, match="server that the field book came from"):
        send(tmp_path / "run", server)


def test_nothing_is_sent_from_python_unasked(server, table):
    assert send(table, server, confirm=False).n_sent == 0
    assert not stored(server)


@pytest.mark.parametrize("mishap", ["crash", "refusal"])
def test_no_value_is_stored_twice_whatever_goes_wrong(server, table, mishap):
    server.mishaps = ["lost reply", mishap]
    with pytest.raises(GeoleafError, match="2 of 3 values are known to be stored") as failure:
        send(table, server)
    assert TOKEN not in str(failure.value)
    assert send(table, server).n_sent == 1
    assert stored(server) == [("900", "77", 0), ("901", "77", 1), ("902", "77", 2)]


def test_another_value_for_the_same_day_is_kept_back_and_another_day_is_sent(server, table):
    send(table, server)
    notices = []
    table.write_text(table.read_text().replace("15,1", "15,5").replace("15,2", "22,2"))
    assert send(table, server, progress=notices.append).n_sent == 1
    assert any("another value" in str(each) and "plot0102" in str(each) for each in notices)


@pytest.mark.parametrize("variable", ["77", "CO_337:0000540", "late leaf spot"])
def test_a_variable_is_found_by_any_of_its_names(server, table, variable):
    send(table, server, trait=f"severity_pct={variable}")
    assert {row[1] for row in stored(server)} == {"77"}


def test_unknown_plots_and_variables_stop_the_upload(server, table):
    with pytest.raises(GeoleafError, match="no single variable"):
        send(table, server, trait="severity_pct=late leaf spot|CO_337:0000999")
    with pytest.raises(GeoleafError, match="no single plot"):
        send(table, server, to=f"{server.url}/studies/7")
    assert not stored(server)


def test_the_token_comes_from_the_environment_and_follows_no_redirect(server, monkeypatch):
    with pytest.raises(GeoleafError, match=brapi.TOKEN_VARIABLE) as failure:
        load_trial(None, field_book=f"{server.url}/studies/165?access_token={TOKEN}")
    assert TOKEN not in str(failure.value)
    with pytest.raises(GeoleafError, match="has moved"):
        load_trial(None, field_book=server.url.replace("/brapi/v2", "/moved/breeders/trial/165"))
    assert len(server.paths) == 1
    monkeypatch.delenv(brapi.TOKEN_VARIABLE)
    with pytest.raises(GeoleafError, match="needs a login"):
        load_trial(None, field_book=f"{server.url}/studies/165")
