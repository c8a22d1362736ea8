import functools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geoleaf import GeoleafError
from geoleaf.core.grid import Window
from geoleaf.labels.two_step.answers import filled
from geoleaf.labels.two_step.batch import Task
from geoleaf.labels.two_step.results import read_answers
from tests.support import crowd
from tests.support.labelled import Notices

TASK, CROP = Task("0123456789ab", 20), Window(100, 50, 180, 90)
BOX = np.array(crowd.rectangle(120, 60, 160, 80), float)
WRITERS = [
    ("json", crowd.label_studio_json),
    ("json", crowd.label_studio_min),
    ("csv", crowd.label_studio_csv),
    ("csv", crowd.mturk_csv),
    ("csv", functools.partial(crowd.mturk_csv, flat=False)),
    ("csv", functools.partial(crowd.mturk_csv, zoom=2)),
]


def answer(worker, *polygons, status="Submitted", task=TASK, crop=CROP):
    return crowd.Submitted(task, worker, crop, list(polygons), status)


def read(*paths, progress=lambda event: None):
    answers = read_answers(paths, {TASK.lesion_id}, progress)
    return {each.worker: int(filled(each.points(CROP), CROP).sum()) for each in answers}


@pytest.mark.parametrize(("suffix", "write"), WRITERS)
def test_every_export_gives_the_same_pixels(tmp_path, suffix, write):
    answers = [answer("1", BOX), answer("2", BOX, BOX + 5), answer("3"), answer("4", BOX, status="Rejected")]
    assert read(write(tmp_path / f"a.{suffix}", answers)) == {"1": 800, "2": 1600 - 35 * 15, "3": 0}


@given(
    st.lists(st.tuples(st.integers(100, 180), st.integers(50, 90)), min_size=3, max_size=8),
    st.sampled_from(WRITERS),
)
def test_a_polygon_comes_back_where_it_was_drawn(tmp_path_factory, points, writer):
    path = writer[1](
        tmp_path_factory.getbasetemp() / f"any.{writer[0]}", [answer("1", np.array(points, float))]
    )
    (found,) = read_answers([path], {TASK.lesion_id}, print)
    assert np.allclose(found.points(CROP), [points])


def test_a_rejection_holds_whichever_download_comes_last(tmp_path):
    early = crowd.mturk_csv(tmp_path / "early.csv", [answer("A", BOX), answer("B", BOX)])
    late = crowd.mturk_csv(tmp_path / "late.csv", [answer("A", BOX), answer("B", BOX, status="Rejected")])
    assert read(early, late) == read(late, early) == {"A": 800}


def test_a_reason_typed_under_reject_rejects(tmp_path):
    path = crowd.mturk_csv(tmp_path / "a.csv", [answer("A", BOX), answer("B", BOX)])
    path.write_text(path.read_text().rstrip() + ",,Not the lesion\n")
    assert read(path) == {"A": 800}


def test_a_worker_counts_once_and_the_later_answer_stands(tmp_path):
    first = crowd.label_studio_json(tmp_path / "1.json", [answer("7", BOX)])
    second = crowd.label_studio_json(tmp_path / "2.json", [answer("7", BOX, BOX + 5)])
    assert read(first, first, second) == {"7": 1075}
    assert read(second, crowd.label_studio_csv(tmp_path / "3.csv", [answer("7.0", BOX)])) == {"7": 800}


def test_a_worker_named_by_number_and_by_address_is_one(tmp_path):
    numbered = crowd.label_studio_json(tmp_path / "1.json", [answer("7", BOX)])
    named = crowd.label_studio_json(tmp_path / "2.json", [answer("a@example.org", BOX)])
    assert read(numbered, named) == {"a@example.org": 800}


def test_predictions_and_other_batches_are_left_out(tmp_path):
    answers = [answer("1", BOX), answer("2", BOX, task=Task("f" * 12, 20))]
    path, notices = crowd.label_studio_json(tmp_path / "a.json", answers), Notices()
    ours, other = json.loads(path.read_text())
    path.write_text(json.dumps([ours | {"predictions": other["annotations"]}, other]))
    assert read(path, progress=notices) == {"1": 800}
    assert "another batch" in notices.text


def test_a_crop_that_was_cut_or_turned_is_refused(tmp_path):
    with pytest.raises(GeoleafError, match="as 40 x 80 pixels"):
        read(crowd.mturk_csv(tmp_path / "a.csv", [answer("A", BOX, crop=Window(100, 50, 140, 130))]))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", '[{"data": {"image": "NAME"}}]', "not an export"),
        ("a.json", '[{"data": {"image": "NAME"}, "annot', "cannot be used"),
        ("a.json", "[]", "no polygon"),
        ("a.json", '[{"image": "cat.jpg", "annotator": 1}]', "no answer to a task of this batch"),
        ("a.json", '[{"data": {"image": "NAME"}, "annotations": [{"result": []}]}]', "does not say who"),
        ("a.json", '[{"image": "NAME", "annotator": 1, "x": [{"points": [[1, NaN]]}]}]', "points"),
        ("a.csv", "image_url\nNAME\n", "no column WorkerId"),
        ("a.csv", "WorkerId,Input.image_url,Answer.text\nA,NAME,yes\n", "crowd-polygon"),
        ("a.csv", "WorkerId,Input.image_url,Answer.taskAnswers\nA,NAME,[{\n", "row 2"),
    ],
)
def test_other_files_are_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text.replace("NAME", TASK.file_name))
    with pytest.raises(GeoleafError, match=message):
        read(tmp_path / name)
