"""Crossings of a line by people who loiter, hide, run, or pass at the edge of the picture."""

import numpy as np
import pytest

from pipeline.analysis.analyzer import CameraAnalyzer
from pipeline.config.orientation import Orientation
from pipeline.simulation.trial import Trial, exact_heads
from tests.support import dots
from tests.support.walking import DOORWAY, HALL, OVERHEAD, Scene

either_way = pytest.mark.parametrize("on_floor", [True, False], ids=["ground", "no ground"])
UPRIGHT, LEVEL = [(0, 1.2), (0, -1.2)], [(-1.5, 0), (1.5, 0)]
"""Over the first, "in" is to the left. Over the second, it is toward the camera."""


def door(scene, ends):
    return scene.start(lines={"door": {"points": scene.drawn(*ends)}})


def totals(readings):
    return readings[-1].lines["door"].in_, readings[-1].lines["door"].out


def path(*stops):
    """One person who walks from each (time, x, y) to the next."""
    times, xs, ys = np.transpose(stops)
    return lambda time: [(np.interp(time, times, xs), np.interp(time, times, ys))]


@either_way
def test_a_line_counts_by_direction_and_only_between_its_ends(on_floor):
    there_and_back = path((0, 2, 0), (4, -2, 0), (8, 2, 0), (12, -2, 0))
    assert totals(door(Scene(on_floor=on_floor), UPRIGHT).watch(there_and_back, 12)) == (2, 1)
    round_the_end = path((0, 2, 0), (2, 2, 2), (6, -2, 2), (8, -2, 0), (12, 2, 0))
    assert totals(door(Scene(on_floor=on_floor), UPRIGHT).watch(round_the_end, 12)) == (0, 1)


@either_way
@pytest.mark.parametrize("camera", [HALL, DOORWAY, OVERHEAD], ids=["hall", "doorway", "overhead"])
@pytest.mark.parametrize("is_level", [True, False])
def test_three_who_loiter_on_a_line_cross_it_once_each(camera, on_floor, is_level):
    def people(time):
        across = np.interp(time, [0, 1, 19, 20], [1, 0, 0, -1])
        places = np.column_stack([across + 0.14 * np.sin(2 * time + np.arange(3)), [-0.7, 0, 0.7]])
        return places[:, ::-1] if is_level else places

    scene = door(Scene(camera, on_floor=on_floor, missed=0.1), LEVEL if is_level else UPRIGHT)
    assert totals(scene.watch(people, 21)) == (3, 0)


@either_way
@pytest.mark.parametrize(("hidden_s", "fps"), [(1, 3), (1, 5), (1, 25), (2.5, 5)])
def test_people_who_pass_behind_a_pillar_on_the_line(on_floor, hidden_s, fps):
    def people(time):
        left = [(5 + 1.8 * n - 1.2 * time, 0.4 * (n % 3)) for n in range(5)]
        right = [(1.2 * time - 6 - 2.5 * n, -0.6) for n in range(2)]
        return [(x, y) for x, y in left + right if abs(x) > 0.6 * hidden_s]

    scene = door(Scene(on_floor=on_floor), UPRIGHT)
    assert totals(scene.watch(people, 13, fps)) == (5, 2)


def test_someone_who_stands_behind_the_pillar_and_goes_back_has_not_crossed():
    walk = path((0, 3, 0), (2.5, 0, 0), (4, 0, 0), (6.5, 3, 0))
    readings = door(Scene(), UPRIGHT).watch(lambda t: [p for p in walk(t) if p[0] > 0.4], 7)
    assert totals(readings) == (0, 0)


@pytest.mark.parametrize("x", [0.005, 0.02, 0.05])
def test_a_line_at_the_edge_of_the_picture_counts_both_ways(x):
    def people(time):
        entering = [(1.4 * time - 7.5 - 1.13 * n, 0.8) for n in range(6)]
        return entering + [(-1 - 1.4 * time + 1.13 * n, -0.5) for n in range(4)]

    scene = Scene(on_floor=False).start(lines={"door": {"points": [[x, 1], [x, 0]]}})
    assert totals(scene.watch(people, 8)) == (6, 4)


def test_doubtful_heads_carry_a_track_but_never_start_one():
    def crossings(score_at):
        scene, walk = door(Scene(), UPRIGHT), path((0, 3, 0), (1.5, 1.5, 1), (3, 1, -1), (6, -3, 0))
        return totals([scene.see(n / 5, walk(n / 5), score_at(n / 5)) for n in range(31)])

    assert crossings(lambda time: 0.2 if 1 < time < 5 else 0.9) == (1, 0)
    assert crossings(lambda time: 0.2) == (0, 0)


def test_false_points_on_both_sides_of_a_line_cross_nothing():
    scene, rng = door(Scene(), UPRIGHT), np.random.default_rng(1)
    posts = np.array([(0.5, 0), (-0.5, 0.1), (0.05, -0.8)])
    readings = [scene.see(n / 5, posts, rng.uniform(0.15, 0.45, 3)) for n in range(300)]
    assert totals(readings) == (0, 0)


@pytest.mark.parametrize("seed", range(8))
def test_random_walkers_are_counted_exactly_under_any_camera_and_rate(seed):
    rng = np.random.default_rng(seed)
    camera, fps = [HALL, DOORWAY, OVERHEAD][seed % 3], rng.choice([5, 8, 15])
    speed = rng.uniform(0.6, 1.8, 12) * rng.choice([-1, 1], 12)
    crosses_at, lane = 6 + 1.5 * np.arange(12), np.resize([-0.7, 0.7, 0], 12)
    scene = door(Scene(camera, on_floor=bool(seed % 2), seed=seed, missed=0.1), UPRIGHT)
    readings = scene.watch(lambda t: np.column_stack([speed * (t - crosses_at), lane]), 25, fps)
    assert totals(readings) == ((speed < 0).sum(), (speed > 0).sum())
    steps = np.diff([totals([reading]) for reading in readings], axis=0)
    assert steps.min() == 0


@pytest.mark.parametrize("orientation", [Orientation(90), Orientation(180), Orientation(0, 2)])
def test_turning_the_view_leaves_a_lines_directions_as_drawn(orientation):
    trial = Trial(lines={"door": {"points": [[0, 0.5], [1, 0.5]]}})
    trial.analyzer.orient(orientation)
    for n in range(15):
        heads = np.array([(100, 110 + 10 * n), (300, 110 + 10 * n), (500, 250 - 10 * n)])
        reading = trial.see(n / 5, dots.picture(heads), exact_heads(heads)).reading
    assert totals([reading]) == (2, 1)


def test_a_reload_keeps_the_totals():
    scene = door(Scene(), UPRIGHT)
    scene.watch(path((0, 2, 0), (3, -2, 0)), 4)
    old = scene.trial.analyzer
    scene.trial.analyzer = CameraAnalyzer("trial", old.camera, scene.trial.alert_manager, old)
    assert totals(scene.watch(path((4, -2, 0), (7, 2, 0)), 4, start=4)) == (1, 1)


def test_a_camera_that_delivers_too_few_frames_says_so_until_it_recovers():
    scene = door(Scene(), UPRIGHT)
    slow = scene.watch(lambda time: [], 12, fps=1)
    assert [reading.lines["door"].uncertain for reading in slow] == [False] * 10 + [True] * 2
    assert "fewer than 3 frames a second" in scene.trial.analyzer.too_slow
    assert not scene.watch(lambda time: [], 6, start=12)[-1].lines["door"].uncertain
    assert scene.trial.analyzer.too_slow is None
