"""What is wrong with a trial file is refused with its line, before anything is scored."""

import pytest

import geoleaf
from geoleaf import GeoleafError
from tests.support import cameras, painted
from tests.support.runs import read_csv

FILE = """format_version = 1
plots = "plots.gpkg"
model = "rule.onnx"
align = false

[[surveys]]
images = "flights/a.tif"
day = 70

[[surveys]]
images = "flights/b.tif"
day = 84   # after the rain

[genotypes]
"""


@pytest.fixture
def folder(tmp_path):
    first = painted.write_raster(tmp_path / "flights/a.tif", *painted.paint())
    first.with_name("b.tif").write_bytes(first.read_bytes())
    painted.plots().to_file(tmp_path / "plots.gpkg")
    painted.colour_model(tmp_path / "rule.onnx")
    (tmp_path / "rated.csv").write_text("plot_id,rating\n0101,1\n0102,4\n")
    return tmp_path


def run(folder, text, encoding="utf-8"):
    (folder / "geoleaf.toml").write_bytes(text.encode(encoding))
    return geoleaf.run(folder, progress=lambda event: None)


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("align = false", 'bufer = "10cm"', 4, "Did you mean 'buffer'"),
        ("align = false", 'buffer = "ten"', 4, "buffer"),
        ("align = false", 'lesions = "yes"', 4, "true or false"),
        ("day = 84", "dya = 84", 12, "Did you mean 'day'"),
        ("day = 84", "planted = 2026-05-01", 12, "top of the file"),
        ("day = 84", "day = 70", 12, "line 6 are both on day 70"),
        ("day = 84", 'date = "10/07/2026"', 12, "year first"),
        ("day = 84", "date = 2026-07-10", 10, "planted = DATE"),
        ("day = 84", "", 10, "cannot be put in order"),
        ("day = 84", 'dsm = "none.tif"', 12, "'none.tif' does not exist"),
        ("b.tif", "c.tif", 11, "does not exist"),
        ("[genotypes]", "[genotype]", 14, "Did you mean 'genotypes'"),
        ("[genotypes]", '[genotypes]\ncolumn = "Nom"', 15, "no column 'Nom'"),
        ("[genotypes]", '[[ratings]]\nfile = "rated.csv"\ntrait = "rating"', 14, "say when"),
        ("[genotypes]", '[[ratings]]\nfile = "rated.csv"\ntrait = "rating"\nday = 20', 14, "within 7 days"),
        ("[genotypes]", '[[ratings]]\nfile = "rated.csv"\ntrait = "rust"\nday = 70', 15, "no column 'rust'"),
        ("format_version = 1", "format_version = 2", 1, "Upgrade"),
    ],
)
def test_a_fault_is_refused_with_its_line(folder, old, new, line, words):
    with pytest.raises(GeoleafError, match=f"geoleaf.toml, line {line}: .*{words}"):
        run(folder, FILE.replace(old, new))
    assert not (folder / "results/surveys").exists()


def test_days_alone_make_a_season_from_a_file_as_windows_saves_it(folder):
    typed = FILE.replace('"flights/a.tif"', r"'flights\a.tif'").replace("\n", "\r\n")
    trial = run(folder, typed, "utf-8-sig")
    assert list(trial.traits["day"]) == [70] * 3 + [84] * 3 and (trial.traits["date"] == "").all()
    painted.assert_matches_truth(trial.traits.query("day == 70"))
    season = read_csv(folder / "results/season/season.csv")
    assert list(season["audpc"]) == pytest.approx(list(14 * season["final_value"]), abs=1e-3)
    assert [each.code for each in trial.concerns] == ["ranking_failed"]
    saved = trial.save(folder / "saved")
    assert geoleaf.read(saved).record == trial.record
    assert len(geoleaf.read(saved / "season").plots) == 3


def test_an_option_at_the_top_is_for_the_surveys_that_it_suits(folder):
    cameras.save(folder / "photos/0102/IMG_0001.jpg", cameras.plot_photo("0102"))
    photos = FILE.replace('"flights/b.tif"', '"photos"').replace(
        "align", 'buffer = "10cm"\ngsd = "1cm"\nalign'
    )
    assert [(each.kind, each.state) for each in run(folder, photos).record.surveys] == [
        ("orthomosaic", "used"),
        ("photo", "used"),
    ]


def test_photos_in_the_trials_own_folder_are_not_scored_twice(tmp_path):
    cameras.save(tmp_path / "IMG_0001.jpg", cameras.plot_photo("0102"))
    painted.colour_model(tmp_path / "rule.onnx")
    text = 'model = "rule.onnx"\ngsd = "1cm"\n[[surveys]]\nname = "leaves"\nimages = "."\n'
    assert run(tmp_path, text).scored == ["leaves"]
    assert run(tmp_path, f"# a remark\n{text}").scored == []
