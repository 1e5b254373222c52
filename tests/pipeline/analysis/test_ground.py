"""Density from true head points, under cameras whose place is known."""

import numpy as np
import pytest
import shapely

from pipeline.alerts.evaluator import alert_key_of
from pipeline.analysis.density import LocalDensity, fruin_level
from pipeline.simulation.camera import Camera, floor_rectangle, framing
from pipeline.simulation.crowd import standing, standing_places
from pipeline.simulation.painter import Painter
from pipeline.simulation.trial import Trial, exact_heads

CONTRACT = {
    "image": [[0.197, 0.842], [0.803, 0.842], [0.655, 0.201], [0.345, 0.201]],
    "metres": [[0, 0], [8, 0], [8, 12], [0, 12]],
}
PAVING = Painter(Camera(size=(640, 360)), 0)


def see(trial, camera, floor, time=0, *, hiding=False):
    """With `hiding`, the camera gets only the heads that are not behind other people."""
    PAVING.camera = camera
    heads = (PAVING.visible_heads if hiding else PAVING.heads)(standing(floor))[:, :2]
    # These heads come and go over a picture that never changes, which would be a fault.
    trial.analyzer.health.accept_view()
    return trial.see(time, PAVING.background, exact_heads(heads))


def scene(height_m, tilt_deg, *, told=False, **zone):
    camera, centre = framing(height_m, tilt_deg, (10, 5), (640, 360))
    centre = np.array(centre)
    ground = floor_rectangle(camera, centre, (10, 5))
    zones = {"zone": {"polygon": ground["image"], **zone}}
    stated = {"camera_height_m": height_m} if told else {}
    return camera, centre, Trial(ground=ground | stated, zones=zones, ignore_faults=["frozen"])


@pytest.mark.parametrize("height_m", [4, 6, 10, 15])
@pytest.mark.parametrize("tilt_deg", [20, 35, 60, 90])
def test_zone_density_is_within_5_percent(height_m, tilt_deg):
    camera, centre, trial = scene(height_m, tilt_deg, told=tilt_deg == 90)
    rng, errors = np.random.default_rng(0), []
    for density in (1, 2, 3, 4, 5) * 2:
        floor = rng.uniform(centre - 8, centre + 8, (256 * density, 2))
        reading = see(trial, camera, floor).reading.zones["zone"]
        layout = trial.analyzer.layout
        truth = layout.regions["zone"].holds(floor - layout.ground.origin).sum()
        errors.append(reading.count / truth - 1)
        assert reading.area_m2 + layout.regions["zone"].unseen_m2 == pytest.approx(50, rel=0.01)
    print(f"{height_m} m, {tilt_deg}°: {np.abs(errors).mean():.1%} of {reading.area_m2:.0f} m²")
    assert np.abs(errors).mean() < 0.05
    pose = layout.ground.pose
    assert (pose.height_m, pose.tilt_deg) == pytest.approx((height_m, tilt_deg), rel=0.03)


@pytest.mark.parametrize("knot", [False, True])
@pytest.mark.parametrize(("height_m", "tilt_deg"), [(4, 20), (8, 45), (15, 90)])
def test_a_knot_raises_the_default_alerts_and_the_crowd_round_it_does_not(height_m, tilt_deg, knot):
    camera, centre, trial = scene(height_m, tilt_deg, told=True, safety=True)
    rng, spot = np.random.default_rng(1), np.add(centre, (2, 0))
    for n in range(50):
        floor = standing_places(centre - 8, centre + 8, 2, rng)
        if knot:
            dense = standing_places(spot - 2, spot + 2, 6, rng)
            inside = [np.hypot(*(places - spot).T) < 1.5 for places in (floor, dense)]
            floor = np.concatenate([floor[~inside[0]], dense[inside[1]]])
        reading = see(trial, camera, floor, n / 5, hiding=True).reading.zones["zone"]
    assert sorted(event.severity for event in trial.events) == ["critical", "warning"][: 2 * knot]
    if knot:
        assert reading.density < 3
        assert reading.peak_at.metres == pytest.approx(spot, abs=1.1)


@pytest.mark.parametrize("density", [1, 4, 6])
@pytest.mark.parametrize(("height_m", "tilt_deg"), [(4, 20), (6, 35), (15, 90)])
def test_density_includes_the_people_whom_the_crowd_hides(height_m, tilt_deg, density):
    camera, centre, trial = scene(height_m, tilt_deg, told=True, safety=True)
    rng = np.random.default_rng(density)
    for n in range(15):
        floor = standing_places(centre - 7, centre + 7, density, rng)
        reading = see(trial, camera, floor, n / 5, hiding=True).reading.zones["zone"]
    assert reading.density == pytest.approx(density, rel=0.15)
    assert reading.density == pytest.approx((reading.count + reading.hidden) / reading.area_m2)
    raised = [event.severity for event in trial.events if event.metric == "peak_density"]
    if density != 4:
        assert sorted(raised) == ["critical", "warning"][: 2 * (density == 6)]


def test_a_lone_person_hides_nobody():
    camera, centre, trial = scene(3, 12, told=True)
    reading = see(trial, camera, centre[None]).reading.zones["zone"]
    assert (reading.count, reading.hidden, reading.obscured_m2) == pytest.approx(
        (1, 0, 0), abs=1e-9
    )


def test_a_view_too_flat_to_tell_says_so_and_clears_nothing_until_it_can():
    camera, centre, _ = scene(2.6, 10)
    ground = floor_rectangle(camera, centre, (10, 5)) | {"camera_height_m": 2.6}
    trial = Trial(
        ground=ground,
        zones={"zone": {"polygon": ground["image"]}},
        alerts=[{"zone": "zone", "metric": "density", "above": 9, "clear_for": 1}],
        ignore_faults=["frozen"],
    )
    trial.alert_manager.raise_(alert_key_of(trial.analyzer.camera.alerts[0], "trial"), 10, 0)
    rng = np.random.default_rng(0)

    def watch(density, start):
        for n in range(start, start + 35):
            floor = standing_places(centre - 7, centre + 7, density, rng)
            see(trial, camera, floor, n / 5, hiding=True)
        return sorted(key.metric for key in trial.alert_manager.open)

    assert watch(6, 0) == ["density", "obscured_m2"]
    assert watch(0.2, 35) == []


def test_a_corridor_narrower_than_the_window_keeps_its_density():
    people = np.stack(np.meshgrid(np.arange(0.2, 10, 0.4), [0.25, 0.75]), -1).reshape(-1, 2)
    assert LocalDensity(shapely.box(0, 0, 10, 1)).around(people).max() == pytest.approx(5, abs=0.5)


@pytest.mark.parametrize(
    "change", [lambda m: m, lambda m: m * (1, -1), lambda m: m + np.array([5e5, 6e6])]
)
def test_the_axes_and_origin_of_the_marks_do_not_matter(change):
    trial = Trial(ground=CONTRACT | {"metres": change(np.array(CONTRACT["metres"])).tolist()})
    see(trial, Camera(), np.zeros((0, 2)))
    assert trial.analyzer.layout.ground.pose.height_m == pytest.approx(8, abs=0.1)


@pytest.mark.parametrize(
    ("ground", "cause"),
    [
        (floor_rectangle(Camera(9, 90), (0, 0), (4, 4)), "add camera_height_m"),
        (CONTRACT | {"camera_height_m": 3}, "contradicts the marks, which give about 8.0 m"),
        (CONTRACT | {"metres": [[0, 0], [8, 0], [14, 12], [6, 12]]}, "no camera sees"),
    ],
)
def test_marks_that_do_not_give_the_pose_stop_the_count(ground, cause):
    trial = Trial(ground=ground)
    assert see(trial, Camera(), np.zeros((0, 2))).reading is None
    assert cause in str(trial.analyzer.problem)


def test_ignored_heads_are_not_counted_and_zones_without_ground_go_by_the_head():
    top, left = [[0, 0], [1, 0], [1, 0.1], [0, 0.1]], [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]
    trial = Trial(ignore=[top], zones={"left": {"polygon": left}})
    result = trial.see(0, PAVING.background, exact_heads(np.array([[9, 9], [9, 99], [600, 99]])))
    assert (result.reading.count, result.reading.zones["left"].count) == (2, 1)
    assert result.reading.zones["left"].density is None


def test_fruin_levels():
    assert [fruin_level(d, "walkway") for d in (0, 0.31, 0.32, 0.7, 1, 2.17, 2.2)] == list(
        "AABCDEF"
    )
    assert [fruin_level(d, "queue") for d in (0.8, 1, 1.4, 3, 5, 5.1)] == list("ABCDEF")
