"""Density from true head points, under cameras whose place is known."""

import numpy as np
import pytest
import shapely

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


def see(trial, camera, floor, time=0):
    PAVING.camera = camera
    return trial.see(time, PAVING.background, exact_heads(PAVING.heads(standing(floor))))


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
        reading = see(trial, camera, floor, n / 5).reading.zones["zone"]
    assert sorted(event.severity for event in trial.events) == ["critical", "warning"][: 2 * knot]
    if knot:
        assert reading.density < 3
        assert reading.peak_at.metres == pytest.approx(spot, abs=1.1)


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
