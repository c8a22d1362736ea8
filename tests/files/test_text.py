import pytest
from typer.testing import CliRunner

from geoleaf.cli.app import build_app
from geoleaf.core.events import listening
from geoleaf.core.journal import Journal
from geoleaf.files.text import read_text
from tests.support.layouts import write_layout

NAMES = [
    ("cp1251", ["Мироновская 808", "Безостая 1", "Омская"]),
    ("cp932", ["コシヒカリ", "ひとめぼれ", "日本晴"]),
    ("gb18030", ["郑单958", "先玉335", "登海605"]),
    ("utf-16", ["Müller", "Łucja", "Омская"]),
    *(("cp1252", [name]) for name in ("Müller", "Señor", "Pérola", "Bjørn", "São João", "5°C", "µm")),
]


def book(path, names, encoding):
    lines = [*names, *(f"Line {number}" for number in range(20))]
    text = "plot,genotype\n" + "".join(f"{plot},{name}\n" for plot, name in enumerate(lines, 101))
    path.write_bytes(text.encode(encoding))
    return text


def heard(*paths):
    with listening(lambda event: None):
        journal = Journal(lambda event: None)
        texts = [read_text(path) for path in paths]
    return texts[0], journal.notices


@pytest.mark.parametrize(("encoding", "names"), NAMES)
def test_another_encoding_is_read_and_named(tmp_path, encoding, names):
    path = tmp_path / "book.csv"
    saved = book(path, names, encoding)
    text, (notice,) = heard(path, path)
    assert text == saved
    assert f"book.csv was read as {encoding}, which gives '{names[0].split()[0]}'" in notice


def test_a_misread_name_is_shown_as_it_was_read(tmp_path):
    book(tmp_path / "book.csv", ["Łucja"], "cp1250")
    text, (notice,) = heard(tmp_path / "book.csv")
    assert "£ucja" in text
    assert "'£ucja'. If that is wrong, save it as UTF-8" in notice


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("names", [[], ["é"], ["x"] * 50_000 + ["Омская"]], ids=["ascii", "one", "late"])
def test_utf_8_is_read_without_remark(tmp_path, encoding, names):
    saved = book(tmp_path / "book.csv", names, encoding)
    assert heard(tmp_path / "book.csv") == (saved, [])


def test_a_folder_of_such_files_gives_only_a_few_notices(tmp_path):
    for number in range(20):
        book(tmp_path / f"{number}.txt", ["Müller"], "cp1252")
    assert len(heard(*tmp_path.iterdir())[1]) == 5


def test_outside_a_command_it_is_a_warning(tmp_path):
    book(tmp_path / "book.csv", ["Müller"], "cp1252")
    with pytest.warns(UserWarning, match="read as cp1252"):
        read_text(tmp_path / "book.csv")


def test_a_command_shows_the_notice(tmp_path):
    path = write_layout(tmp_path, id_prefix="É")
    path.write_bytes(path.read_text("utf-8").encode("cp1252"))
    result = CliRunner().invoke(build_app(), ["layout", str(path), "-o", str(tmp_path / "plots.gpkg")])
    assert result.exit_code == 0
    assert "was read as cp1252, which gives 'É'" in result.output
