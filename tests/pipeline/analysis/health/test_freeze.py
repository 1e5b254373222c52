"""A frozen picture is a fault, also under a ticking clock. A quiet scene is not."""

import numpy as np
import pytest

from pipeline.simulation.trial import Trial, exact_heads
from tests.support import scenes
from tests.support.blindings import sensor, with_clock
from tests.support.watching import Watch

SEATED = exact_heads(np.column_stack([np.arange(10) * 50 + 100, np.full(10, 300)]))


def encoded(pictures, path):
    options = {"g": "10", "crf": "23", "preset": "veryfast"}
    clip = scenes.encode(path, pictures, options=options, rate=5)
    return [picture for _, picture in scenes.decode(clip)]


@pytest.mark.parametrize("has_clock", [False, True])
@pytest.mark.parametrize("place", ["campus", "festival"])
def test_a_freeze_is_found_in_a_file_within_10_s(counter, scene, tmp_path, place, has_clock):
    pictures = [sensor(scene[place](n / 5)[:426], n, noise=5) for n in [*range(25), *[25] * 50]]
    pictures = [with_clock(p, n / 5) if has_clock else p for n, p in enumerate(pictures)]
    shown = encoded(pictures, tmp_path / "a.mp4")
    trial = Trial(source=str(tmp_path / "a.mp4"))
    results = [trial.see(n / 5, picture, counter(picture)) for n, picture in enumerate(shown)]
    assert [(event.event, event.fault) for event in trial.events] == [("raised", "frozen")]
    assert [result.fault for result in results[:25]] == [None] * 25
    assert results[-1].reading is None


@pytest.mark.parametrize(
    ("noise", "has_clock", "raised_at"), [(3, True, []), (0, False, [7]), (0, True, [62])]
)
def test_a_crowd_that_never_moved_is_frozen_only_without_sensor_noise(
    campus, noise, has_clock, raised_at
):
    trial = Trial()
    for time in range(65):
        picture = sensor(campus[0], time, noise)
        trial.see(time, with_clock(picture, time) if has_clock else picture, SEATED)
    assert [(event.fault, event.pts) for event in trial.events] == [
        ("frozen", t) for t in raised_at
    ]


def test_a_freeze_under_a_clock_outlasts_a_restart(campus):
    watch = Watch(lambda _: SEATED)
    for n in range(120):
        if n == 70:
            watch.restart()
        watch.see(n / 5, with_clock(campus[min(n, 20)], n / 5), SEATED)
    assert watch.story == [("raised", "frozen")]


def test_a_file_may_be_a_photograph(campus, tmp_path):
    shown = encoded([campus[0]] * 50, tmp_path / "a.mp4")
    trial = Trial(source=str(tmp_path / "a.mp4"))
    assert [trial.see(n / 5, p, SEATED).fault for n, p in enumerate(shown)] == [None] * 50


def test_someone_who_walks_to_the_edge_of_a_noiseless_hall_is_no_clock():
    trial, faults = Trial(), []
    for n in range(80):
        x, y = 100 + 4 * n, max(30, 200 - 10 * n)
        picture = scenes.painter().background.copy()
        picture[y - 8 : y + 8, x - 4 : x + 4] = 0
        faults.append(trial.see(n / 5, picture, exact_heads(np.array([[x, y]]))).fault)
    assert faults == [None] * 80
