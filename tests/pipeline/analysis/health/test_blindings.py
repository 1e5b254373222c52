"""A camera that stops seeing raises a fault, and clears no alert."""

import numpy as np
import pytest

from pipeline.simulation.camera import floor_rectangle
from pipeline.simulation.crowd import standing, standing_places
from pipeline.simulation.trial import exact_heads
from tests.support import blindings as happens
from tests.support import scenes
from tests.support.watching import Watch

EMPTY_FLOOR = happens.facing(scenes.painter().background)
BLINDINGS = {
    "lights out": ("dark", happens.lights_out()),
    "cloth": ("moved", happens.cloth()),
    "knocked to an empty floor": ("moved", EMPTY_FLOOR),
    "lost focus": ("blurred", happens.defocus(6)),
    "smoke": ("blurred", happens.smoke(0.12)),
    "banner": ("covered", happens.banner(0.45)),
    "shift": ("moved", happens.knock(200 / 640)),
    "half the resolution": ("blurred", happens.resolution(0.5)),
}
PARTIAL = ("banner", "half the resolution")
CROWDS = ["festival", "packed street", "walking crowd"]


@pytest.mark.parametrize("name", BLINDINGS)
@pytest.mark.parametrize("place", ["festival", "packed street"])
def test_a_fault_applies_at_once_keeps_the_crowd_alert_and_ends_by_itself(
    counter, scene, place, name
):
    fault, blinding = BLINDINGS[name]
    watch = Watch.with_open_alert(counter, scene[place])
    blinded = watch.play(scene[place], 5.4, blinding)
    restored = watch.play(scene[place], 2.4)
    assert watch.story == [("raised", "count"), ("raised", fault), ("cleared", fault)]
    assert not any(result.trusted for result in blinded)
    if name not in PARTIAL:
        assert watch.events[1].pts == pytest.approx(3 + 2)
    if name not in (*PARTIAL, "shift"):
        assert [result.reading for result in blinded] == [None] * len(blinded)
    assert all(result.reading for result in restored)
    assert restored[-1].trusted


@pytest.mark.parametrize("name", ["lights out", "lost focus", "smoke", "banner", "shift"])
@pytest.mark.parametrize("place", ["street", "campus"])
def test_a_fault_is_found_where_there_is_no_crowd(counter, scene, place, name):
    fault, blinding = BLINDINGS[name]
    watch = Watch(counter)
    watch.play(scene[place], 2)
    watch.play(scene[place], 5.4, blinding)
    watch.play(scene[place], 2.4)
    assert watch.story == [("raised", fault), ("cleared", fault)]


def test_a_shift_is_found_from_a_walking_crowd_alone(counter, scene):
    watch = Watch.with_open_alert(counter, scene["walking crowd"])
    watch.play(scene["walking crowd"], 2.4, happens.knock(200 / 640))
    watch.play(scene["walking crowd"], 2.4)
    assert watch.story == [("raised", "count"), ("raised", "moved"), ("cleared", "moved")]


@pytest.mark.parametrize("seed", range(21))
def test_a_random_blinding_clears_nothing_and_is_a_fault_within_10_s(counter, scene, seed):
    name, blinding, over_s = happens.random_blinding(seed)
    place = CROWDS[seed % 2] if "banner" in name or name == "knock" else CROWDS[seed % 3]
    watch = Watch.with_open_alert(counter, scene[place])
    watch.play(scene[place], 10, blinding, over_s)
    assert ("cleared", "count") not in watch.story
    assert watch.analyzer.health.reported


@pytest.mark.parametrize("side", [1, 2])
def test_a_cover_that_slides_across_or_against_a_walking_crowd_clears_nothing(counter, scene, side):
    watch = Watch.with_open_alert(counter, scene["walking crowd"])
    watch.play(scene["walking crowd"], 8, happens.banner(0.7, side), over_s=4)
    assert watch.story == [("raised", "count"), ("raised", "covered")]


def test_a_cover_that_slides_along_with_a_walking_crowd_shows_on_the_known_floor(counter, scene):
    people = counter(scene["walking crowd"](0)).count
    watch = Watch(counter, alerts=[{"above": 0.8 * people, "for": 0.4, "clear_for": 1}])
    watch.play(scene["walking crowd"], 4, EMPTY_FLOOR)
    watch.play(scene["walking crowd"], 2)
    watch.play(scene["walking crowd"], 10, happens.banner(0.7), over_s=5)
    assert watch.story == [("raised", "count"), ("raised", "covered")]


@pytest.mark.parametrize("change", [happens.defocus(5), happens.smoke(0.05)])
def test_a_loss_of_sight_that_takes_a_minute_clears_nothing(counter, scene, change):
    watch = Watch.with_open_alert(counter, scene["packed street"], rate=1)
    watch.play(scene["packed street"], 66, change, over_s=60)
    assert watch.story == [("raised", "count"), ("raised", "blurred")]


def test_a_small_cover_over_a_dense_knot_keeps_its_peak_alert():
    rng, painter = np.random.default_rng(0), scenes.painter()
    around = standing_places(np.array([-6, 3]), np.array([6, 13]), 1, rng)
    knot = standing_places(np.array([-1.1, 5.9]), np.array([1.1, 8.1]), 6, rng)
    people = standing(np.vstack([around[np.abs(around - (0, 7)).max(1) > 1.4], knot]))
    picture, heads = painter.paint(people), painter.heads(people)
    covered = picture.copy()
    covered[70:190, 250:390] = (200, 40, 40)
    is_hidden = (np.abs(heads - (320, 130)) < (70, 60)).all(1)
    assert is_hidden.mean() < 0.25

    ground = floor_rectangle(scenes.CAMERA, (0, 8), (8, 6))
    zones = {"floor": {"polygon": ground["image"], "safety": True}}
    watch = Watch(lambda _: exact_heads(heads), ground=ground, zones=zones)
    watch.play(lambda _: picture, 4)
    watch.find_heads = lambda _: exact_heads(heads[~is_hidden])
    watch.play(lambda _: covered, 12)
    assert watch.story == [("raised", "peak_density")] * 2 + [("raised", "covered")]


@pytest.mark.parametrize("name", ["cloth", "lost focus", "banner", "shift", "half the resolution"])
@pytest.mark.parametrize("is_reported", [True, False])
def test_a_restart_ends_no_fault_and_one_that_began_meanwhile_is_found(
    counter, scene, name, is_reported
):
    fault, blinding = BLINDINGS[name]
    watch = Watch.with_open_alert(counter, scene["festival"])
    watch.play(scene["festival"], 5.4 * is_reported, blinding)
    watch.restart()
    assert not any(result.trusted for result in watch.play(scene["festival"], 5.4, blinding))
    watch.play(scene["festival"], 2.4)
    assert watch.story == [("raised", "count"), ("raised", fault), ("cleared", fault)]


def test_accepting_the_view_ends_the_fault_and_lets_the_alert_clear(counter, scene):
    watch = Watch.with_open_alert(counter, scene["festival"])
    watch.play(scene["campus"], 3)
    watch.analyzer.health.accept_view()
    watch.play(scene["campus"], 4)
    assert watch.story[1:] == [("raised", "moved"), ("cleared", "moved"), ("cleared", "count")]


def test_a_black_picture_cannot_be_accepted(counter, scene):
    watch = Watch.with_open_alert(counter, scene["festival"])
    watch.play(scene["festival"], 3, happens.lights_out(glow=0))
    watch.analyzer.health.accept_view()
    watch.play(scene["festival"], 4, happens.lights_out(glow=0))
    assert watch.story == [("raised", "count"), ("raised", "dark")]


def test_a_moved_camera_whose_view_was_not_stored_waits_for_an_operator(counter, scene):
    watch = Watch.with_open_alert(counter, scene["festival"])
    watch.play(scene["campus"], 3)
    watch.restart(keeps_view=False)
    watch.play(scene["campus"], 4)
    assert watch.story == [("raised", "count"), ("raised", "moved")]


@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        (EMPTY_FLOOR, ("cleared", "count")),
        (happens.lights_out(), ("raised", "dark")),
        (happens.defocus(6), ("raised", "blurred")),
        (happens.smoke(0.12), ("raised", "blurred")),
    ],
)
def test_a_camera_that_may_pan_clears_on_a_sharp_and_well_lit_picture_only(
    counter, scene, change, outcome
):
    watch = Watch.with_open_alert(counter, scene["packed street"], ignore_faults=["moved"])
    watch.play(scene["packed street"], 4, change)
    assert watch.story == [("raised", "count"), outcome]


def test_an_ignored_area_may_show_anything(counter, scene):
    watch = Watch(counter, ignore=[[[0, 0], [0.5, 0], [0.5, 1], [0, 1]]])
    watch.play(scene["campus"], 2)
    assert all(result.trusted for result in watch.play(scene["campus"], 2, happens.banner(0.45)))
