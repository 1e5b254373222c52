"""How long people stay in a zone, and the wait in a queue whose true waits are known."""

import numpy as np
import pytest

from ehnet.errors import InputError
from pipeline.analysis.waiting.service import expected_wait_s
from pipeline.simulation.queue import Queue
from pipeline.simulation.trial import Trial
from tests.support import dots
from tests.support.walking import Scene

FPS = 4


def watching(half_width=0.75, *, alerts=(), **flaws):
    scene = Scene(**flaws)
    corners = np.array([(-4, -1), (3.9, -1), (3.9, 1), (-4, 1)]) * (1, half_width)
    zone = {"polygon": scene.drawn(*corners), "dwell": not alerts}
    return scene.start(zones={"q": zone}, alerts=[{"zone": "q", **rule} for rule in alerts])


def queueing(scene, queue, seconds):
    """Returns the zone's readings, and the wait that each person was told beside their true one."""
    zones, joined, left = [], {}, {}
    for time in np.arange(0, seconds, 1 / FPS).tolist():
        people = queue.at(time)
        places = np.add(people.floor, (3.4, 0))
        for person in people.ids[places[:, 0] > -4]:
            joined.setdefault(person, (time, zones[-1].wait_s if zones else None))
        for person in people.ids[places[:, 0] > 3.9]:
            left.setdefault(person, time)
        zones.append(scene.see(time, places).zones["q"])
    waits = [(told, left[n] - at) for n, (at, told) in joined.items() if n in left and at > 20]
    return zones, np.array(waits)


@pytest.mark.parametrize("on_floor", [True, False])
def test_the_wait_in_a_queue_is_within_15_percent(on_floor):
    service_s = np.random.default_rng(0).uniform(3, 5, 50)
    queue = Queue(np.r_[np.zeros(7), 4 * np.arange(1, 44)], service_s, y=0)
    zones, waits = queueing(watching(on_floor=on_floor, missed=0.1), queue, 120)
    error = np.abs(waits[:, 0] - waits[:, 1]).mean() / waits[:, 1].mean()
    print(f"{len(waits)} waits of {waits[:, 1].mean():.0f} s, off by {error:.0%}")
    assert error < 0.15
    assert zones[-1].dwell_s == pytest.approx(waits[:, 1].mean(), rel=0.15)


def test_a_crowd_that_cannot_be_tracked_goes_by_its_count_and_outflow():
    queue = Queue(np.r_[np.zeros(100), np.arange(1, 240) / 4], np.full(339, 0.25), 0, 8, 0.45)
    zones, waits = queueing(watching(2.2, missed=0.35, jitter_m=0.06), queue, 55)
    assert zones[-1].wait_s == pytest.approx(waits[:, 1].mean(), rel=0.25)
    assert zones[-1].dwell_s == pytest.approx(waits[:, 1].mean(), rel=0.25)


def test_an_alert_switches_waits_on_and_rises_when_the_queue_stalls():
    service_s = np.r_[np.full(8, 3), 60, np.full(3, 3)]
    queue = Queue(np.r_[np.zeros(4), 3 * np.arange(1, 9)], service_s, y=0)
    scene = watching(alerts=[{"metric": "wait_s", "above": 45}])
    zones, _ = queueing(scene, queue, 105)
    assert (np.diff([zone.wait_s for zone in zones[35 * FPS : 80 * FPS]]) > 0).all()
    assert [event.event for event in scene.trial.events] == ["raised", "cleared"]
    assert 40 < scene.trial.events[0].pts < 60
    assert (zones[-1].count, zones[-1].wait_s) == (0, 0)


def test_an_empty_zone_has_no_wait_and_no_dwell():
    zone = watching().watch(lambda time: [], 2)[-1].zones["q"]
    assert (zone.wait_s, zone.dwell_s) == (0, None)


def test_a_stay_goes_on_while_the_person_is_hidden_and_over_an_outage():
    def person(time):
        x = np.interp(time, [0, 5, 35, 40], [-5, 0, 0, 5])
        return [] if 10 < time < 20 else [(x, 0)]

    scene = watching()
    scene.watch(person, 25)
    scene.trial.analyzer.lose_sight()
    zone = scene.watch(person, 13, start=28)[-1].zones["q"]
    assert zone.dwell_s == pytest.approx(37.9, abs=0.5)


def test_someone_who_never_leaves_raises_a_dwell_alert():
    scene = watching(alerts=[{"metric": "dwell_s", "above": 10, "for": 0}])
    scene.watch(lambda time: [(0, 0)], 12)
    assert [(event.event, round(event.pts)) for event in scene.trial.events] == [("raised", 11)]


@pytest.mark.parametrize(
    ("gaps", "wait_s"),
    [
        ([5] * 40, 50),
        ([5] * 40 + [10] * 8, 100),
        ([5] * 20 + [200] + [5] * 12, 50),
        (([45] + [5 / 9] * 9) * 6, 50),
        ([5], None),
    ],
    ids=["steady", "slowed", "after a stoppage", "in batches", "too early"],
)
def test_the_pace_follows_a_lasting_change_and_no_other(gaps, wait_s):
    departures = np.cumsum([0, *gaps])
    assert expected_wait_s(10, departures, departures[-1]) == pytest.approx(wait_s)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fps": 1, "lines": {"a": {"points": [[0, 0], [1, 1]]}}}, "at least 3 frames a second"),
        ({"fps": 2.9, "zones": {"a": {"polygon": dots.LEFT, "dwell": True}}}, "raise fps"),
        ({"alerts": [{"metric": "wait_s", "above": 60}]}, "a wait_s alert needs a zone"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Trial(**settings)
