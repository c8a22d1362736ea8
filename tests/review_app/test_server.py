"""`geoleaf review`, through the requests that its page makes."""

import json
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError
from urllib.parse import urlsplit

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import ndimage

import geoleaf
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import ignore
from geoleaf.core.run import UsedModel
from geoleaf.files.atomic import scratch_folder
from geoleaf.models.store import open_model
from geoleaf.review_app.base_model import find_base
from geoleaf.survey import canvases
from tests.support import cameras, flights, painted, reviewed
from tests.support.reviewed import PALE_PLOTS, SEVERITY, Client

IMAGE = "july.tif"


@pytest.fixture
def client(scored):
    with geoleaf.review(scored / "run", model=scored / "rule.onnx", browser=False) as page:
        yield Client(page.url)


def refusal(call, *args, **values):
    with pytest.raises(HTTPError) as caught:
        call(*args, **values)
    return caught.value.code, caught.value.read().decode()


def test_only_its_own_page_gets_in(client, scored):
    address = urlsplit(client.url)
    assert address.hostname == "127.0.0.1"
    assert "default-src 'none'" in client.fetch("").headers["content-security-policy"]
    assert client.fetch("api/status", b"{}", Origin=f"http://{address.netloc}").status == 200
    for path in ("/", "/wrong/", "/api/status", f"{address.path[:-2]}/"):
        assert refusal(client.fetch, path)[0] == 403
    assert refusal(client.fetch, "", Host=f"rebound.example:{address.port}")[0] == 403
    for origin in ("http://other.example", "null", f"http://127.0.0.1:{address.port + 1}"):
        assert refusal(client.fetch, "api/apply", b"{}", Origin=origin)[0] == 403
    for path in ("run.json", "review_app/js/..%2Fserver.py", "review_app/server.py"):
        assert refusal(client.fetch, path)[0] == 404
    assert refusal(client.tile, "imagery", str(scored / IMAGE))[0] == 400
    assert refusal(client.tile, "imagery", IMAGE, x=9)[0] == 400
    assert refusal(client, "scribble", image=IMAGE, points=[], radius=1, label="healthy")[0] == 400
    assert not (scored / "run" / "review").exists()


def test_tiles_hold_the_images_own_pixels_and_the_runs_classes(client, tmp_path):
    rgb = reviewed.write_flight(tmp_path / "same.tif")
    tile = np.asarray(client.tile("imagery", IMAGE, x=1))
    assert (tile[:, :144, :3] == rgb[:256, 256:]).all()
    assert not tile[:, 144:, 3].any()
    x, y = reviewed.corner("P07")  # its upper half is yellow
    for kind in ("stored", "live"):
        assert np.asarray(client.tile(kind, IMAGE, z=-1))[
            [y // 2 + 20, y // 2 + 30], x // 2 + 9
        ].tolist() == [2, 1]
    from_map = np.asarray(client.tile("imagery", IMAGE, z=-3))[(y + 75) // 8, (x + 20) // 8]
    assert np.abs(from_map - [*reviewed.GREEN.tolist(), 255]).max() < 25


def test_a_stroke_changes_the_classes_until_it_is_removed(client, scored):
    def class_of_other_pale_plot():
        x, y = reviewed.corner(PALE_PLOTS[1])
        return client.tile("live", IMAGE).getpixel((x + 20, y + 50))

    assert class_of_other_pale_plot() == 2
    client.stroke("scribble", IMAGE, PALE_PLOTS[0], label="healthy")
    assert class_of_other_pale_plot() == 1
    assert client("doubts")["places"][0]["image"] == IMAGE
    saved = gpd.read_file(scored / "run/review/scribbles/survey.gpkg")
    assert saved.within(reviewed.plots().geometry[0]).all()
    client("remove", layer="scribbles", id=client("marks", image=IMAGE)["scribbles"][0]["id"])
    assert class_of_other_pale_plot() == 2


def test_two_servers_on_one_folder_lose_nothing(client, scored):
    with geoleaf.review(scored / "run", model=scored / "rule.onnx", browser=False) as page:
        clients = [client, Client(page.url)] * 2
        with ThreadPoolExecutor(4) as pool:
            list(
                pool.map(
                    lambda each, plot: each.stroke("scribble", IMAGE, plot, label="healthy"),
                    clients,
                    SEVERITY,
                )
            )
    assert len(client("marks", image=IMAGE)["scribbles"]) == 4


def test_exclusions_reach_the_table_and_the_earlier_run_is_kept(client, scored):
    assert "reason" in refusal(client, "exclude_whole", plot="P05", reason=" ")[1]
    client("exclude_whole", plot="P05", reason="=flooded")
    x, y = reviewed.corner("P07")
    client(
        "exclude_area", image=IMAGE, points=[[x, y + 20], [x + 40, y + 20]], radius=15, reason="wheel track"
    )
    before = geoleaf.read(scored / "run").plots.set_index("plot_id")
    client.apply()
    after = geoleaf.read(scored / "run").plots.set_index("plot_id")
    assert after.loc["P05", ["flags", "exclusion"]].tolist() == ["excluded", "=flooded"]
    assert after.loc["P05", ["severity_pct", "total_severity_pct", "plant_frac"]].isna().all()
    assert after.at["P07", "exclusion"] == "area left out: wheel track"
    assert after.at["P07", "severity_pct"] == pytest.approx(100 * 18 / 66, abs=1)
    same = ["genotype", "severity_pct", "area_m2"]
    pd.testing.assert_frame_equal(*(each.drop(["P05", "P07"])[same] for each in (before, after)), atol=1e-3)
    assert {row["id"] for row in client("changes")["rows"]} == {"P05", "P07"}
    kept = geoleaf.read(scored / "run/review/earlier/1").plots
    assert kept["severity_pct"].tolist() == before["severity_pct"].tolist()


def test_an_exclusion_that_matches_nothing_is_refused(scored):
    (scored / "out.csv").write_text("Plot,Reason\nP5,flooded\n")
    with pytest.raises(GeoleafError, match="row 1: there is no plot 'P5'"):
        geoleaf.score(scored / IMAGE, plots=reviewed.plots(), exclude=scored / "out.csv")


def test_it_asks_where_moved_images_are(scored, tmp_path):
    (tmp_path / "disk").mkdir()
    (scored / IMAGE).rename(tmp_path / "disk" / IMAGE)
    painted.write_raster(tmp_path / "other" / IMAGE, *painted.paint(pixel_m=(0.1, 0.1)))
    with geoleaf.review(scored / "run", browser=False) as page:
        client = Client(page.url)
        (survey,) = client("overview")["surveys"]
        assert survey["missing"] == [IMAGE]
        assert "--model" in survey["not_taught"]
        assert (
            "not the image that was scored"
            in refusal(client, "locate_images", folder=str(tmp_path / "other"))[1]
        )
        client("locate_images", folder=str(tmp_path / "disk"))
        assert client("sheet", image=IMAGE)["size"] == [400, 290]


def test_a_trial_picks_up_the_model_the_ratings_and_the_exclusions(trial_folder):
    with geoleaf.review(trial_folder / "results/surveys/june", browser=False) as page:
        client = Client(page.url, "july")
        client.stroke("scribble", IMAGE, PALE_PLOTS[0], label="healthy")
        client("exclude_whole", plot="P05", reason="flooded", on_all_dates=True)
        client("choose_scale", scale="percent")
        for plot, severity in SEVERITY.items():
            client("rate", id=plot, value=severity)
        assert "another scale" in refusal(client, "choose_scale", scale="1-9")[1]
        client.apply()
    trial = geoleaf.run(trial_folder, progress=ignore)
    assert trial.scored == []
    traits = trial.traits.set_index(["plot_id", "day"])
    assert (traits.loc[PALE_PLOTS, "severity_pct"] < 1).all()
    assert traits.loc["P05", "exclusion"].tolist() == ["flooded"] * 2
    assert traits.loc[("P07", 70), "score"] == pytest.approx(50, abs=3)
    assert json.loads((trial_folder / "review/earlier/1/trial.json").read_text())["surveys"]


def test_frames_that_cannot_be_placed_are_taught_and_compared_as_pictures(scored):
    name, shot = next(iter(flights.SHOTS.items()))
    frame = scored / "frames" / name
    cameras.write_frame(frame, shot, gps_error_m=0.5)
    model = scored / "rule.onnx"
    geoleaf.score(frame, scored / "scouted", plots=painted.plots(), model=model, progress=ignore)
    with geoleaf.review(scored / "scouted", model=model, browser=False) as page:
        client = Client(page.url)
        y, x = np.argwhere(
            ndimage.binary_erosion(np.asarray(client.tile("live", name, z=-2)) == 1, iterations=2)
        )[0]
        client("scribble", image=name, points=[[4.0 * x + 2, 4.0 * y + 2]], radius=4, label="dead")
        client.apply()
        changes = client("changes")
    assert (changes["noun"], changes["rows"][0]["id"]) == ("picture", name)
    assert float(changes["rows"][0]["after"]) > float(changes["rows"][0]["before"]) + 20


def test_a_model_from_one_review_keeps_its_lesson_in_another(scored):
    def review(run, model, plot, label):
        with geoleaf.review(scored / run, model=model, browser=False) as page:
            client = Client(page.url)
            client.stroke("scribble", IMAGE, plot, label=label)
            client.apply()

    review("run", scored / "rule.onnx", PALE_PLOTS[0], "healthy")
    first = scored / "run/review/model"
    geoleaf.score(scored / IMAGE, scored / "next", plots=reviewed.plots(), model=first, progress=ignore)
    review("next", first, "P02", "healthy")
    review("next", (), "P03", "healthy")
    assert open_model(scored / "next/review/model").base.sha256 == open_model(first).sha256
    assert (geoleaf.read(scored / "next").plots["severity_pct"][:2] < 1).all()


def test_a_built_in_model_does_not_stand_in_for_one_that_another_review_taught_from_it(tmp_path):
    leaf = open_model("leaf")
    used = UsedModel(card=leaf.card.model_copy(update={"name": "leaf (reviewed)"}), sha256="its own")
    with pytest.raises(GeoleafError, match=r"scored with the model 'leaf \(reviewed\)'"):
        find_base(used, [], tmp_path / "model")
    assert find_base(used, ["leaf"], tmp_path / "model") == leaf


@pytest.mark.parametrize("has_book", [True, False])
def test_apply_keeps_the_runs_indices_and_its_column_of_plot_ids(scored, has_book):
    photos = reviewed.write_photos(scored / "photos")
    model = scored / "rule.onnx"
    listed = pd.DataFrame({"image": [f"{plot}.png" for plot in SEVERITY], "unit": list(SEVERITY)[::-1]})
    listed.assign(gsd_mm=10).to_csv(scored / "manifest.csv", index=False)
    options = {"manifest": scored / "manifest.csv", "plot_id": "unit", "index": "ratio=red/green"}
    book = listed[["unit"]] if has_book else None
    geoleaf.score(photos, scored / "leaves", model=model, field_book=book, **options, progress=ignore)
    tables = list((scored / "leaves").glob("*.csv"))
    before = [each.read_text("utf-8") for each in tables]
    with geoleaf.review(scored / "leaves", model=model, browser=False) as page:
        Client(page.url).apply()
    assert all("ratio_canopy" in each for each in before)
    assert [each.read_text("utf-8") for each in tables] == before


def test_an_apply_during_another_servers_is_refused_and_writes_nothing(client, scored):
    client.stroke("scribble", IMAGE, PALE_PLOTS[0], label="healthy")
    review = scored / "run" / "review"
    with scratch_folder(review), pytest.raises(AssertionError, match="Another geoleaf command"):
        client.apply()
    assert not (review / "earlier").exists()
    assert not (review / "model").exists()


def test_apply_keeps_the_published_score(scored):
    geoleaf.calibrate(scored / "run", output=scored / "rated", apply="peanut-leaf-spot", progress=ignore)
    with geoleaf.review(scored / "rated", model=scored / "rule.onnx", browser=False) as page:
        client = Client(page.url)
        client.stroke("scribble", IMAGE, PALE_PLOTS[0], label="healthy")
        client.apply()
    plots = geoleaf.read(scored / "rated").plots
    assert set(plots["score_basis"]) == {"published"}
    assert plots["score"][0] == pytest.approx(1, abs=0.1)


def test_detached_leaves_are_taught_at_the_size_at_which_they_are_scored(tmp_path, monkeypatch):
    def looked(image, classes, card, *, detached=False):
        asked.append(detached)

    asked = []
    monkeypatch.setattr(canvases, "closer_look", looked)
    photo = tmp_path / "leaf.png"
    Image.fromarray(np.tile(reviewed.plot_pixels("P07"), (2, 5, 1))).save(photo)
    geoleaf.score(photo, tmp_path / "run", per_leaf=True, progress=ignore)
    with geoleaf.review(tmp_path / "run", browser=False) as page:
        Client(page.url).tile("live", photo.name)
    click = pd.DataFrame({"x": [20], "y": 20, "class": "dead"})
    for per_leaf in (True, False):
        geoleaf.teach(photo, labels=click, per_leaf=per_leaf, progress=ignore)
    assert asked == [True, True, False]
