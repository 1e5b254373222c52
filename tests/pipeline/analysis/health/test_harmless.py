"""What happens in front of every camera is no fault, and a crowd that leaves clears its alert."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.analysis.health.blocks import GRID, count_in_blocks, spread_in_blocks
from pipeline.simulation.crowd import People, standing_places
from pipeline.simulation.trial import Trial, exact_heads
from tests.support import blindings as happens
from tests.support import scenes
from tests.support.watching import Watch

RULE = {"above": 120, "for": 0.4, "clear_for": 1}
CHANGES = {
    "dusk": (happens.dusk, 8),
    "a lamp goes off": (lambda picture, done: picture * 0.35, 0),
    "infrared": (happens.infrared, 0),
    "headlights": (happens.headlights, 3),
    "wind": (lambda p, done: happens.knock(0.01 * np.sin(40 * done), 0.01 * done)(p, 1), 8),
}
PLACES = standing_places(np.array([-10, 2]), np.array([10, 18]), 3, np.random.default_rng(1))
PACES = np.random.default_rng(2).normal(1, 0.08, (len(PLACES), 1))
LUCK = np.random.default_rng(3).random(len(PLACES))
OUTWARD = (PLACES - (0, 7)) / np.hypot(*(PLACES - (0, 7)).T)[:, None]


class Simulated:
    """A scene of drawn people, which also knows the heads in the picture that it drew last."""

    def __init__(self, people_at):
        self._people_at = people_at

    def __call__(self, time):
        self._people = self._people_at(time)
        return scenes.painter().paint(self._people)

    def heads(self, picture):
        return exact_heads(scenes.painter().heads(self._people))


def walking_off(heading, speed=1.3, spread_s=0):
    def people_at(time):
        walked = speed * PACES * (time - 2 - spread_s * LUCK[:, None]).clip(0)
        stride = np.multiply(heading, 0.28 * np.sin(4.4 * walked))
        return People(np.arange(len(PLACES)), PLACES + walked * heading, stride)

    return Simulated(people_at)


def thinning(share_at):
    def people_at(time):
        ids = np.flatnonzero(share_at(time) > LUCK)
        return People(ids, PLACES[ids], 0 * PLACES[ids])

    return Simulated(people_at)


def test_a_real_camera_has_no_fault_in_any_frame(counter, campus):
    trial = Trial()
    faults = [trial.see(n / 5, picture, counter(picture)).fault for n, picture in enumerate(campus)]
    assert faults == [None] * 398


@pytest.mark.parametrize("name", CHANGES)
@pytest.mark.parametrize("place", ["campus", "street"])
def test_light_and_weather_are_no_fault(counter, scene, place, name):
    watch = Watch(counter)
    watch.play(scene[place], 2)
    results = watch.play(scene[place], 8, *CHANGES[name])
    assert [result.fault for result in results] == [None] * 40


@pytest.mark.parametrize("name", ["dusk", "infrared", "headlights"])
def test_a_change_of_light_over_a_crowd_that_is_still_counted_is_no_fault(counter, scene, name):
    heads = counter(scene["festival"](0))
    watch = Watch.with_open_alert(lambda _: heads, scene["festival"])
    watch.play(scene["festival"], 8, *CHANGES[name])
    assert watch.story == [("raised", "count")]


@pytest.mark.parametrize(
    ("crowd", "seconds", "rate"),
    [
        (walking_off((1, 0)), 20, 5),
        (walking_off((1, 0)), 20, 1),
        (walking_off((0, -1)), 17, 5),
        (walking_off(OUTWARD), 15, 5),
        (walking_off(OUTWARD, speed=0.3), 50, 2),
        (walking_off((-1, 0), speed=4), 9, 5),
        (walking_off(np.sign(PLACES) * (1, 0), spread_s=8), 20, 5),
        (thinning(lambda time: 1 - (time - 2) / 8), 16, 5),
    ],
    ids=[
        "aside",
        "slow camera",
        "forward",
        "outward",
        "shuffling",
        "running",
        "one by one",
        "thinning",
    ],
)
def test_a_crowd_that_filled_the_view_from_the_start_walks_out_and_clears(crowd, seconds, rate):
    watch = Watch(crowd.heads, rate, alerts=[RULE])
    last = watch.play(crowd, seconds)[-1]
    assert watch.story == [("raised", "count"), ("cleared", "count")]
    assert (last.reading.count, last.trusted) == (0, True)


def test_the_model_too_sees_a_crowd_walk_out(counter):
    crowd = walking_off(OUTWARD)
    watch = Watch.with_open_alert(counter, crowd)
    assert watch.play(crowd, 12)[-1].trusted
    assert watch.story == [("raised", "count"), ("cleared", "count")]


@pytest.mark.parametrize("restarts", [False, True])
def test_the_known_floor_clears_an_alert_however_suddenly_it_is_back(restarts):
    crowd = thinning(lambda time: 2 <= time < 5)
    watch = Watch(crowd.heads, alerts=[RULE])
    results = watch.play(crowd, 5)
    if restarts:
        watch.restart()
    results += watch.play(crowd, 3)
    assert watch.story == [("raised", "count"), ("cleared", "count")]
    assert [result.fault for result in results] == [None] * 40


def test_a_change_of_scenery_that_people_walk_over_becomes_the_view():
    """A carpet is like a banner until somebody is seen in front of it."""
    painter, carpet = scenes.painter(), happens.banner(0.5, seed=1)
    heads = np.zeros((0, 2))
    watch = Watch(lambda _: exact_heads(heads))
    watch.play(lambda _: painter.background, 2)
    watch.play(lambda _: painter.background, 6, carpet)
    assert watch.story == [("raised", "covered")]
    for step in range(40):
        heads = np.array([(10 + 20 * (step % 16), y) for y in (45, 135, 225, 315)])
        picture = carpet(painter.background, 1)
        for x, y in heads:
            picture[y - 12 : y + 12, x - 8 : x + 8] = 0
        watch.play(lambda _, picture=picture: picture, 0.2)
    assert watch.story == [("raised", "covered"), ("cleared", "covered")]


@given(st.integers(1, 400), st.integers(1, 400), st.integers(0, 30), st.integers(0, 2**32))
def test_a_picture_of_any_size_with_any_heads_can_be_judged(width, height, count, seed):
    rng, trial = np.random.default_rng(seed), Trial()
    picture = rng.integers(0, 256, (height, width, 3), np.uint8)
    heads = exact_heads(rng.random((count, 2)) * (width - 0.1, height - 0.1))
    first, second = (trial.see(n / 5, picture, heads) for n in range(2))
    assert first.fault == second.fault


@given(st.integers(0, 2**32))
def test_points_that_are_spread_in_blocks_are_counted_there(seed):
    counts = np.random.default_rng(seed).poisson(0.7, GRID)
    assert np.array_equal(count_in_blocks(spread_in_blocks(counts)), counts)
