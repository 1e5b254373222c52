"""Camera faults, applied to a real clip."""

import cv2
import numpy as np
import pytest

from pipeline.simulation.crowd import Stream
from pipeline.simulation.trial import Trial, exact_heads
from tests.support import scenes, shared

NOISE = np.random.default_rng(0).normal(0, 3, (7, 576, 768, 3)).astype(np.float32)


def noisy(picture, n):
    return (picture + NOISE[n % 7]).clip(0, 255).astype(np.uint8)


def with_clock(picture, n):
    return cv2.putText(
        picture, f"12:00:{n:02}", (10, 30), cv2.FONT_HERSHEY_SIMPLEX, 1, (255,) * 3, 2
    )


def shifted(picture, matrix):
    return cv2.warpAffine(picture, np.float32(matrix), (768, 576), borderMode=cv2.BORDER_REFLECT)


def mostly_covered(picture, n):
    picture = picture.copy()
    picture[:, :620] = (90, 80, 70)
    return noisy(picture, n)


FAULTS = {
    "black": ("dark", lambda picture, n: np.zeros_like(picture)),
    "lights out": ("dark", lambda picture, n: with_clock(noisy(picture * 0.04, n), n)),
    "a bag": ("covered", lambda picture, n: with_clock(noisy(np.full_like(picture, 110), n), n)),
    "paint": ("covered", lambda picture, n: noisy(cv2.blur(picture, (121, 121)), n)),
    "a hand": ("covered", mostly_covered),
    "knocked": ("moved", lambda picture, n: shifted(picture, [[1, 0, 60], [0, 1, 20]])),
    "turned": (
        "moved",
        lambda picture, n: shifted(picture, cv2.getRotationMatrix2D((384, 288), 15, 1)),
    ),
    "swung round": ("moved", lambda picture, n: np.ascontiguousarray(picture[:, ::-1])),
}
HARMLESS = {
    "dimmer": lambda picture, n: noisy(picture * 0.35, n),
    "infrared": lambda picture, n: np.dstack([cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)] * 3),
    "wind": lambda picture, n: shifted(picture, [[1, 0, 2 * np.sin(n)], [0, 1, 2 * np.cos(n)]]),
}


@pytest.fixture(scope="module")
def campus():
    return [picture for _, picture in scenes.decode(shared("video/campus.mp4"))[:200:2]]


def play(counter, pictures, **settings):
    trial = Trial(**settings)
    return trial, [
        trial.see(n / 5, picture, counter(picture)) for n, picture in enumerate(pictures)
    ]


def story(trial):
    return [(event.event, event.fault or event.metric) for event in trial.events]


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_applies_at_once_is_reported_and_clears(campus, counter, name):
    fault, spoil = FAULTS[name]
    trial, results = play(
        counter, [spoil(p, n) if 20 <= n < 35 else p for n, p in enumerate(campus[:50])]
    )
    assert story(trial) == [("raised", fault), ("cleared", fault)]
    assert trial.events[0].pts == pytest.approx(6, abs=0.3)
    assert all((result.reading is None) == (fault != "moved") for result in results[20:35])
    assert not any(result.trusted for result in results[20:35])
    assert all(result.reading for result in results[:20] + results[35:])


@pytest.mark.parametrize("name", HARMLESS)
def test_weather_and_lighting_are_no_fault(campus, counter, name):
    _, results = play(
        counter, campus[:20] + [HARMLESS[name](p, n) for n, p in enumerate(campus[20:35])]
    )
    assert [result.fault for result in results] == [None] * 35


def test_a_freeze_is_recognised_after_it_is_encoded_again(campus, counter, tmp_path):
    pictures = campus[:20] + [campus[20]] * 45
    options = {"g": "10", "crf": "26", "preset": "veryfast"}
    clip = scenes.encode(tmp_path / "a.mp4", pictures, options=options, rate=5)
    trial, results = play(
        counter, [picture for _, picture in scenes.decode(clip)], source=str(clip)
    )
    assert story(trial) == [("raised", "frozen")]
    assert trial.events[0].pts < 4 + 10
    assert results[-1].reading is None


def test_a_motionless_crowd_is_frozen_only_without_sensor_noise(campus):
    heads = exact_heads(np.arange(20).reshape(10, 2) * 20)
    for spoil, fault in ((noisy, None), (lambda picture, n: picture, "frozen")):
        trial = Trial()
        assert [trial.see(n / 5, spoil(campus[0], n), heads) for n in range(40)][-1].fault == fault


def test_a_moved_camera_clears_nothing_until_its_view_is_accepted(campus):
    trial = Trial(alerts=[{"above": 1, "for": 0, "clear_for": 1}])
    heads, nobody = exact_heads(np.array([[9, 9], [20, 9]])), exact_heads(np.zeros((0, 2)))
    knocked = FAULTS["knocked"][1]
    for n in range(60):
        trial.see(
            n / 5, campus[n] if n < 20 else knocked(campus[n], n), heads if n < 20 else nobody
        )
    assert story(trial) == [("raised", "count"), ("raised", "moved")]
    trial.alert_manager.acknowledge(trial.events[1].id, "")
    for n in range(60, 90):
        trial.see(n / 5, knocked(campus[n], n), nobody)
    assert story(trial)[2:] == [
        ("acknowledged", "moved"),
        ("cleared", "moved"),
        ("cleared", "count"),
    ]


def test_a_still_empty_hall_and_a_crowd_that_fills_the_view_are_no_fault(counter):
    painter, crowd = scenes.painter(), Stream((-12, 1), (12, 22), 4, seed=1)
    hall = [painter.background] * 50
    trial, results = play(
        counter, hall + [painter.paint(crowd.at(n / 5)) for n in range(20)] + hall
    )
    assert [result.fault for result in results] == [None] * 120
    assert results[60].reading.count > 200
    assert results[-1].reading.count == 0
    assert not trial.events
