"""`smoothed_count` holds through a moment's hiding, and never hides a crowd."""

import numpy as np
import pytest

from tests.support.walking import Scene

GRID = np.array([(x, y) for y in np.arange(-2, 3, 0.5) for x in np.arange(-2.5, 2.6, 0.5)])


def steadied(readings):
    return [reading.smoothed_count for reading in readings]


def test_someone_who_passes_behind_a_post_has_not_left():
    scene = Scene()
    scene.start(zones={"z": {"polygon": scene.drawn((-3, -1), (3, -1), (3, 1), (-3, 1))}})
    readings = scene.watch(lambda time: [(time - 2.5, 0)] * (abs(time - 2.5) > 0.55), 5)
    assert [reading.count for reading in readings].count(0) == 6
    assert steadied(readings) == steadied(r.zones["z"] for r in readings) == [1] * 25


def test_it_does_not_lag_when_someone_walks_into_the_picture_or_out_of_it():
    readings = Scene().start().watch(lambda time: [(1.4 * time - 7, 0)], 10)
    counts = [reading.count for reading in readings]
    assert counts[0] == counts[-1] == 0 < sum(counts)
    assert steadied(readings) == counts


def test_someone_who_vanishes_is_held_for_under_two_seconds():
    readings = Scene().start().watch(lambda time: [(0, 0)] * (time < 2), 5)
    assert steadied(readings)[:17] == [1] * 17
    assert steadied(readings)[19:] == [0] * 6


def test_a_faint_point_that_keeps_still_adds_nobody_but_a_faint_group_does():
    for points, expected in ((1, 0), (8, 8)):
        scene = Scene().start()
        readings = [scene.see(n / 5, 2 * GRID[47 : 47 + points] / 3, 0.4) for n in range(30)]
        assert (readings[-1].count, readings[-1].smoothed_count) == (points, expected)


@pytest.mark.parametrize("score", [0.4, 0.9])
@pytest.mark.parametrize("people", [5, 30, 100])
def test_a_crowd_that_arrives_at_once_shows_within_a_second(people, score):
    scene = Scene().start()
    readings = [scene.see(n / 5, GRID[: people * (n >= 10)], score) for n in range(16)]
    assert readings[-1].count == people
    assert people - 1 <= readings[-1].smoothed_count <= people


@pytest.mark.parametrize("people", [30, 60])
def test_in_a_flickering_crowd_it_stays_near_the_mean_count(people):
    readings = Scene(missed=0.1).start().watch(lambda time: GRID[:people], 10)[20:]
    assert np.mean(steadied(readings)) == pytest.approx(0.9 * people, rel=0.1)
    assert np.std(steadied(readings)) < 0.6 * np.std([reading.count for reading in readings])
