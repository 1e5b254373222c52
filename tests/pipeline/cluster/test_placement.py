import collections

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.cluster.placement import WORTH_A_MOVE, place_cameras, revised_capacity
from pipeline.config.source import parse_source


def share(loads, capacities, before=None, may_take=lambda worker, camera: True):
    return place_cameras(loads, capacities, before or {}, may_take, movable=list(loads))


def tally(placed):
    return dict(collections.Counter(placed.values()))


def test_cameras_go_by_capacity_and_only_as_many_move_as_must():
    loads = dict.fromkeys(map(str, range(40)), 1)
    first = share(loads, {"cpu": 10, "gpu": 30})
    assert tally(first) == {"cpu": 10, "gpu": 30}
    grown = share(loads, {"cpu": 10, "gpu": 30, "new": 40}, first)
    assert 18 <= tally(grown)["new"] <= 20
    assert all(grown[name] in (first[name], "new") for name in loads)


def test_a_camera_that_no_worker_may_take_is_left_out():
    placed = share({"usb": 1, "rtsp": 1}, {"far": 1}, may_take=lambda _, name: name != "usb")
    assert placed == {"rtsp": "far"}


def test_a_worker_is_rated_down_for_overload_but_not_for_one_bad_camera():
    assert revised_capacity(100, [(10, True), (10, True), (10, False)]) == 30
    assert revised_capacity(100, [(10, True), (10, False), (10, False)]) == 100
    assert revised_capacity(100, [(80, False), (80, False)]) == 160
    assert revised_capacity(100, []) == 100


@given(
    st.lists(st.floats(1, 100), min_size=1, max_size=40),
    st.lists(st.floats(1, 1000), min_size=1, max_size=6),
)
def test_any_site_settles_at_once_with_no_worker_much_fuller_than_another(loads, capacities):
    loads, capacities = dict(enumerate(loads)), dict(enumerate(capacities))
    placed = share(loads, capacities, dict.fromkeys(loads, 0))
    assert placed.keys() == loads.keys()
    assert share(loads, capacities, placed) == placed
    used = {w: sum(loads[name] for name in placed if placed[name] == w) for w in capacities}
    fullest = max(used[w] / capacities[w] for w in capacities)
    for worker, capacity in capacities.items():
        assert (used[worker] + max(loads.values())) / capacity >= WORTH_A_MOVE * fullest - 1e-6


@pytest.mark.parametrize(
    ("source", "is_attached"),
    [
        ("/dev/video0", True),
        ("rtsp://u:p@LocalHost:8554/a", True),
        ("http://[::1]/a", True),
        ("http://[::1]:80/a", True),
        ("rtsp://127.0.0.2/a", True),
        ("rtsp://192.0.2.1:554/a", False),
    ],
)
def test_what_belongs_to_one_machine(source, is_attached, tmp_path):
    assert parse_source(source, tmp_path, None, None).is_attached == is_attached
