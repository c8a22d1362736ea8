import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import geoleaf
from geoleaf import GeoleafError
from geoleaf.core.grid import Window
from geoleaf.labels.datasets import read_dataset
from geoleaf.labels.two_step.answers import filled
from tests.support import crowd
from tests.support.crowd import RANDOM, rectangle
from tests.support.labelled import save

NOT_LESION, LESION, OUTVOTED, UNLABELLED = 0, 1, 2, 255
SPOT, OTHER = rectangle(20, 20, 60, 40), rectangle(120, 20, 160, 40)


class Job:
    """Picture `a` has the lesions SPOT and OTHER, `clean` has none, and `unseen` is in no row."""

    def __init__(self, folder):
        self.folder, self.files = folder, []
        for shade, name in enumerate(("a", "clean", "unseen")):
            save(folder / "field" / f"{name}.png", Image.new("RGB", (200, 120), (shade, 140, 40)))
        rows = [("a.png", 20, 30, 60, 30), ("a.png", 120, 30, 160, 30), ("clean.png", 0, 0, 0, 0)]
        lines = crowd.write_rows(folder / "lines.csv", rows)
        self.spot, self.other = crowd.lesions_of(geoleaf.labels_tasks(lines, folder / "batch", padding_px=15))

    def answer(self, lesion, workers, *polygons, padding=15):
        """Each worker draws the next polygon, or the only one."""
        drawn = zip(workers, polygons * len(workers), strict=False)
        answers = [crowd.submitted(lesion, name, each, padding=padding) for name, each in drawn]
        self.files.append(crowd.mturk_csv(self.folder / f"answers{len(self.files)}.csv", answers))

    def settle(self, batches=("batch",), **options):
        folders = [self.folder / name for name in batches]
        return geoleaf.labels_consensus(folders, self.files, self.folder / "set", overwrite=True, **options)

    def mask(self, name="a"):
        return np.array(Image.open(self.folder / "set" / "masks" / f"{name}.png"))


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def test_a_pixel_is_a_lesion_where_two_of_three_say_so(job):
    job.answer(job.spot, "ABC", SPOT, rectangle(22, 20, 62, 40), rectangle(24, 20, 64, 40))
    job.answer(job.other, "ABC", OTHER)
    found = job.settle(gsd="0.27mm")
    assert job.mask()[30, 19:65].tolist() == [0, 2, 2, *[LESION] * 40, 2, 2, 0]
    assert (job.mask() == LESION).sum() == 1600 and UNLABELLED not in job.mask()
    pairs = pd.read_csv(found.folder / "pairs.csv")["iou"]
    assert pairs[:3].tolist() == pytest.approx([38 / 42, 36 / 44, 38 / 42], abs=1e-4)
    a, clean = read_dataset(found.folder).samples
    assert (a.name, clean.name, a.gsd_m) == ("images/a.png", "images/clean.png", pytest.approx(0.00027))
    assert set(np.unique(a.load()[1])) == {0b0100, 0b1011} and (clean.load()[1] == 0b1011).all()


@pytest.mark.parametrize(
    ("workers", "polygons", "status", "n_needed"),
    [
        ("", [], "too_few", 3),
        ("AB", [OTHER], "too_few", 1),
        ("ABC", [OTHER, OTHER, rectangle(120, 20, 144, 40)], "disagreed", 1),  # an IoU of exactly 0.6
        ("ABC", [rectangle(110, 35, 170, 43)], "off_line", 3),
        ("ABCDEF", [OTHER, rectangle(120, 25, 160, 35)], "disagreed", 1),
    ],
)
def test_all_round_an_unsettled_lesion_is_unlabelled(job, workers, polygons, status, n_needed):
    job.answer(job.spot, "ABCDEF", SPOT)
    if workers:
        job.answer(job.other, workers, *polygons)
    found = job.settle()
    assert found.again[["x1", "status", "outlines_needed"]].to_numpy().tolist() == [[120, status, n_needed]]
    assert (job.mask()[15:45, 105:175] == UNLABELLED).all()
    assert job.mask()[60, 140] == UNLABELLED  # beyond the crop, where a round lesion could reach
    assert (job.mask()[20:40, 20:60] == LESION).all() and (job.mask()[80:] == NOT_LESION).all()
    assert not read_dataset(found.folder).samples[0].load()[1][job.mask() == UNLABELLED].any()


@pytest.mark.parametrize("polygon", [rectangle(20, 15, 60, 45), rectangle(20, 20, 40, 40)])
def test_a_lesion_that_may_go_on_past_its_outlines_has_no_healthy_edge(job, polygon):
    job.answer(job.spot, "ABC", polygon)
    job.settle()
    assert job.mask()[[30, 47, 30], [30, 40, 62]].tolist() == [LESION, UNLABELLED, UNLABELLED]


def test_the_list_to_send_again_is_the_next_batch_and_rounds_add_up(job):
    job.answer(job.spot, "ABC", SPOT)
    job.answer(job.other, "ABC", OTHER, OTHER, rectangle(120, 26, 160, 34))
    again = geoleaf.labels_tasks(job.settle().files["to send again"], job.folder / "second", padding_px=25)
    (lesion,) = crowd.lesions_of(again)
    job.answer(lesion, "D", OTHER, padding=25)
    with pytest.raises(GeoleafError, match="Give the first batch too"):
        job.settle(["second"])
    for batches in (["batch"], ["second", "batch"]):
        assert job.settle(batches).lesions["n_agreeing"].tolist() == [3, 3]
        assert (job.mask()[20:40, 120:160] == LESION).all() and (job.mask() != NOT_LESION).sum() == 1600


def test_a_flagged_worker_is_shown_as_text_and_can_be_overruled(job):
    job.answer(job.spot, ["A", "B", "C", "<b>"], SPOT, SPOT, SPOT, rectangle(6, 16, 12, 22))
    job.answer(job.other, ["A", "B", "<b>"], OTHER, OTHER, rectangle(120, 20, 160, 36))
    found = job.settle()
    assert found.flagged == ["<b>"] and len(found.again) == 1
    assert "&lt;b&gt; in yellow" in found.files["report"].read_text(encoding="utf-8")
    assert job.settle(trust="<b>").again.empty
    assert len(job.settle(reject=["A"]).again) == 2
    with pytest.raises(GeoleafError, match="'infected' is empty"):
        read_dataset(found.folder)
    with pytest.raises(GeoleafError, match="is by 'Z'"):
        job.settle(reject="A,Z")


def test_pictures_may_move_but_not_change(job):
    job.answer(job.spot, "ABC", SPOT)
    moved = shutil.move(job.folder / "field", job.folder / "moved")
    with pytest.raises(GeoleafError, match="--images"):
        job.settle()
    assert len(job.settle(images=moved).again) == 1
    save(moved / "a.png", Image.new("RGB", (200, 120)))
    with pytest.raises(GeoleafError, match="Moved or changed"):
        job.settle(images=moved)


def test_pictures_of_one_name_keep_their_own_masks_and_their_split(tmp_path):
    names = ["train/images/a.png", "train/images/a.jpg", "test/images/a.png"]
    for shade, name in enumerate(names):
        save(tmp_path / name, Image.new("RGB", (80, 60), (shade, 140, 40)))
    rows = [(names[0], 20, 30, 60, 30), *((name, 0, 0, 0, 0) for name in names[1:])]
    (lesion,) = crowd.lesions_of(
        geoleaf.labels_tasks(crowd.write_rows(tmp_path / "l.csv", rows), tmp_path / "b")
    )
    answers = crowd.mturk_csv(tmp_path / "a.csv", [crowd.submitted(lesion, name, SPOT) for name in "ABC"])
    samples = read_dataset(geoleaf.labels_consensus(tmp_path / "b", answers, tmp_path / "set").folder).samples
    found = sorted((each.split, (each.load()[1] == 0b0100).sum()) for each in samples)
    assert found == [("test", 0), ("train", 0), ("train", 800)]


@pytest.mark.parametrize(("seed", "n_careful"), [(0, 3), (1, 4), (2, 5), (3, 8), (4, 8)])
def test_the_random_worker_is_found_and_the_consensus_beats_the_average_worker(tmp_path, seed, n_careful):
    rng = np.random.default_rng(seed)
    truth, edges = crowd.write_field(tmp_path / "field", rng, n_pictures=9)
    made = geoleaf.labels_tasks(tmp_path / "field" / "lines.csv", tmp_path / "batch", padding_px=30)
    lesions, workers = crowd.lesions_of(made), [RANDOM, *map(str, range(n_careful))]
    answers = crowd.crowd_answers(lesions, edges, workers, rng, padding=30)
    found = geoleaf.labels_consensus(
        made.folder, crowd.label_studio_json(tmp_path / "a.json", answers), tmp_path / "set"
    )
    assert found.flagged == [RANDOM]

    ours, theirs = [], []
    for lesion in [
        each for each, status in zip(lesions, found.lesions["status"], strict=True) if status == "kept"
    ]:
        stem, whole = lesion.picture.path.stem, Window(0, 0, *lesion.picture.size)
        cell = np.s_[:, (left := int(lesion.line.x1 // 64 * 64)) : left + 64]
        mask = np.array(Image.open(found.folder / "masks" / f"{stem}.png"))
        ours.append(iou(mask[cell] == LESION, truth[stem][cell]))
        drawn = [filled(each.polygons, whole) for each in answers if each.task.lesion_id == lesion.id]
        theirs += [iou(each[cell], truth[stem][cell]) for each in drawn]
    assert len(ours) >= 4 and np.mean(ours) > np.mean(theirs) + 0.02
    for stem, is_lesion in truth.items():
        mask = np.array(Image.open(found.folder / "masks" / f"{stem}.png"))
        assert (is_lesion & (mask == NOT_LESION)).sum() <= 0.05 * is_lesion.sum()


def test_from_lines_to_scores(cli, tmp_path):
    rng, field = np.random.default_rng(0), tmp_path / "field"
    batch, dataset = tmp_path / "batch", tmp_path / "set"
    _, edges = crowd.write_field(field, rng, n_pictures=7)
    lesions = crowd.lesions_of(geoleaf.labels_tasks(field / "lines.csv", batch, padding_px=12))
    answers = crowd.crowd_answers(lesions, edges, [RANDOM, *"ABCDEF"], rng, padding=12, error=0.06)
    results = crowd.mturk_csv(tmp_path / "results.csv", answers)
    said = cli("labels", "consensus", batch, results, "-o", dataset, "--gsd", "1mm", "--progress", "json")
    assert json.loads(said.stdout.splitlines()[-1])["flagged"] == [RANDOM]

    network = {"encoder": "tu-test_resnet", "options": {"encoder_depth": 3, "decoder_channels": [8, 8, 8]}}
    settings = {
        "network": network,
        "pretrained": False,
        "chip_px": 32,
        "batch_size": 8,
        "learning_rate": 0.02,
    }
    settings |= {"epochs": 2, "steps_per_epoch": 30, "geometry": {"rescale": 0}}
    model = geoleaf.train(dataset, tmp_path / "model", settings=settings, device="cpu").folder

    truth, _ = crowd.write_field(tmp_path / "new", rng, n_pictures=2)
    images = geoleaf.score(tmp_path / "new", tmp_path / "run", model=model, gsd="1mm").images
    assert images["lesion_frac"].tolist() == pytest.approx([each.mean() for each in truth.values()], abs=0.02)
    # A third of each picture is soil, and no label said which third.
    assert images[["severity_pct", "healthy_frac", "plant_frac", "score"]].isna().all(axis=None)
