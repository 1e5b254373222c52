import json
import sys

import pytest

from ehnet.data.classes import Classes
from ehnet.data.labels import read_examples
from ehnet.errors import InputError
from ehnet.images import read_image
from pipeline.config.camera import Camera
from pipeline.config.orientation import Orientation
from pipeline.tuning import runs
from pipeline.tuning.scoring import compare
from pipeline.tuning.stills import NOTES, StillsFolder, StillView, views_of
from pipeline.tuning.training_set import prepared
from pipeline.tuning.tuner import check_installed
from pipeline.video.snapshot import to_jpeg
from tests.support import dots
from tests.support.dot_counter import find_dots

HEADS = dots.crowd(5)


def folder_with_a_still(tmp_path, view, **settings):
    camera = Camera.model_validate({"source": "rtsp://h/s", **settings})
    folder = StillsFolder(tmp_path, "gate", camera)
    folder.save("a", to_jpeg(dots.picture(HEADS), 97), HEADS, view)
    return folder


@pytest.mark.parametrize(
    ("orientation", "shape"),
    [
        ((0, 1), (360, 640)),
        ((90, 1), (640, 360)),
        ((180, 1.5), (360, 960)),
        ((270, 0.5), (640, 720)),
    ],
)
def test_a_still_is_scored_and_trained_upright_without_its_ignored_area(
    tmp_path, orientation, shape
):
    view, shapes = StillView([], Orientation(*orientation)), []
    folder = folder_with_a_still(tmp_path, view, ignore=[dots.LEFT])

    def find(picture):
        shapes.append(picture.shape[:2])
        return find_dots(picture).points + 0.5

    (example,) = folder.examples()
    found, labelled = compare(find, example, *views_of([example]))
    assert found == pytest.approx(HEADS[HEADS[:, 0] > 320] + 0.5, abs=0.5)
    assert len(labelled) == 1
    with prepared(folder.path, Classes()) as (copy, _):
        (upright,) = read_examples(copy)
        assert find(read_image(upright.image)) == pytest.approx(upright.points, abs=1.5)
    assert shapes == [shape, shape]


def test_an_area_that_was_left_out_when_a_still_was_labelled_stays_left_out(tmp_path):
    (example,) = folder_with_a_still(tmp_path, StillView([list(map(tuple, dots.LEFT))])).examples()
    found, _ = compare(lambda picture: find_dots(picture).points, example, *views_of([example]))
    assert len(found) == 5 - dots.ON_THE_LEFT[5]


def test_notes_of_a_newer_format_are_refused(tmp_path):
    folder = folder_with_a_still(tmp_path, StillView())
    (folder.path / NOTES).write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="from a newer crowdwatch"):
        folder.examples()


def names(camera, count):
    return [f"{camera}/{n}.jpg" for n in range(count)]


def test_the_newest_stills_that_no_run_has_trained_on_are_held_out(tmp_path):
    first = runs.plan({"a": names("a", 9), "b": names("b", 3), "c": []}, "fast", 1)
    assert first.held_out == {"a": ["a/7.jpg", "a/8.jpg"]}
    assert first.training == names("a", 7) + names("b", 3)
    first.write(tmp_path)
    tuned = str(runs.weights_in(tmp_path))
    second = runs.plan({"a": names("a", 8), "b": names("b", 4)}, tuned, 1)
    assert second.held_out == {"a": ["a/7.jpg"], "b": ["b/3.jpg"]}
    with pytest.raises(InputError, match="2 that were never trained on"):
        runs.plan({"a": names("a", 8)}, tuned, 1)
    with pytest.raises(InputError, match="at least 8 saved stills, and there are 7"):
        runs.plan({"a": names("a", 7)}, "fast", 1)


def test_without_the_train_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "nncf", None)
    with pytest.raises(InputError, match="needs the `train` extra"):
        check_installed()
