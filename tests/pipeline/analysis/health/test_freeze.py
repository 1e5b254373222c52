"""A frozen picture is a fault, also under a ticking clock. A quiet scene is not."""

import numpy as np
import pytest

from pipeline.simulation.trial import Trial, exact_heads
from tests.support import scenes
from tests.support.blindings import sensor, with_clock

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


@pytest.mark.parametrize(("noise", "fault"), [(3, None), (0, "frozen")])
def test_a_motionless_crowd_is_frozen_only_without_sensor_noise(campus, noise, fault):
    trial = Trial()
    pictures = [with_clock(sensor(campus[0], n, noise), n / 5) for n in range(40)]
    assert [trial.see(n / 5, p, SEATED) for n, p in enumerate(pictures)][-1].fault == fault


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
