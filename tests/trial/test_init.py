import datetime
import shutil
import tomllib

import numpy as np
import pytest
from PIL import Image

import geoleaf
from geoleaf.trial.finding.timing import days_of
from tests.support import cameras, painted


def drafted(folder):
    result = geoleaf.init(folder)
    return tomllib.loads(result.path.read_text("utf-8")), result


def test_the_real_wheat_trial_leaves_only_its_bands_to_settle(data, tmp_path):
    folder = tmp_path / "wheat"
    shutil.copytree(data / "trials/wheat", folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    trial, result = drafted(folder)
    assert [each["day"] for each in trial["surveys"]] == [4, 16, 31, 46, 67, 73, 74, 80]
    assert all(f"DAP_{each['day']}_" in each["dsm"] for each in trial["surveys"])
    assert trial["planted"] == datetime.date(2021, 5, 7)
    assert (trial["field_book"], trial["genotypes"]["column"]) == ("EX_DATA.csv", "NAME")
    assert "bands" not in trial and '# bands = "red,green,blue,rededge,nir"' in result.path.read_text()


def test_a_folder_as_a_stitching_program_and_a_technician_leave_it(tmp_path):
    pixels, transform = painted.paint()[:2]
    for visit in ("2026-07-10", "2026-07-24 après l'orage"):
        painted.write_raster(tmp_path / visit / "odm_orthophoto/odm_orthophoto.tif", pixels, transform)
        for kind in ("dsm", "dtm"):
            painted.write_raster(tmp_path / visit / f"odm_dem/{kind}.tif", np.float32(pixels[:1]), transform)
    painted.write_raster(tmp_path / "2026-07-10/second_try.tif", pixels, transform)
    for plot in painted.SHARES:
        Image.fromarray(cameras.plot_photo(plot)).save(tmp_path / f"figure of {plot}.png")
    painted.plots().to_file(tmp_path / "plots.gpkg")
    painted.plots()[:1].to_file(tmp_path / "boundary.gpkg")
    (tmp_path / "book.csv").write_text("plot_id,variety\n0101,A\n0102,B\n0103,A\n")
    (tmp_path / "ratings 2026-07-23.csv").write_text("plot_id,LLS\n0101,1\n0102,4\n0103,7\n")
    trial, result = drafted(tmp_path)
    assert [each["name"] for each in trial["surveys"]] == ["2026-07-10", "2026-07-24"]
    for survey in trial["surveys"]:
        assert {survey[key][:10] for key in ("images", "dsm", "ground")} == {str(survey["date"])}
    assert (trial["plots"], trial["field_book"]) == ("plots.gpkg", "book.csv")
    assert trial["ratings"] == [
        {"file": "ratings 2026-07-23.csv", "trait": "LLS", "date": datetime.date(2026, 7, 23)}
    ]
    assert len(result.checks) == 1 and "several files hold polygons" in result.checks[0]


def test_photos_filed_by_visit_and_plot_are_a_survey_for_each_visit(tmp_path):
    for visit in ("day 60", "day 75"):
        for plot in painted.SHARES:
            cameras.save(tmp_path / visit / plot / "IMG_0001.jpg", cameras.plot_photo(plot))
    surveys = drafted(tmp_path)[0]["surveys"]
    assert [(each["images"], each["day"]) for each in surveys] == [("day 60", 60), ("day 75", 75)]


def test_an_edited_file_is_never_lost(tmp_path):
    painted.write_raster(tmp_path / "a.tif", *painted.paint())
    (tmp_path / "geoleaf.toml").write_text("mine")
    with pytest.raises(geoleaf.GeoleafError, match="already exists"):
        geoleaf.init(tmp_path)
    geoleaf.init(tmp_path, overwrite=True)
    assert (tmp_path / "geoleaf.toml.old").read_text() == "mine"


@pytest.mark.parametrize(
    ("names", "days", "planted"),
    [
        (["45DAP.tif", "60 dap.tif"], [45, 60], None),
        (["f_1_DAP_45.tif", "f_2_DAP_60.tif"], [45, 60], None),
        (["45_DAP_06-15_2026.tif", "60_DAP_06-30_2026.tif"], [45, 60], datetime.date(2026, 5, 1)),
        (["sunday 12.tif", "adapt_3.tif"], [], None),
    ],
)
def test_days_after_planting_in_names(names, days, planted):
    found = days_of(names)
    assert (list(found[0].values()), found[1]) == (days, planted)
