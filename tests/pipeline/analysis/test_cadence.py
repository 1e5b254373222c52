"""Cameras with pauses between their pictures."""

import pytest

from pipeline.alerts.manager import AlertManager
from pipeline.analysis.groups import GroupTotal
from pipeline.config.group import Group
from pipeline.simulation.trial import Trial, exact_heads
from tests.support import dots

RULE = {"above": 30, "for": 6, "clear_for": 6}


def bursts(every_s, pictures, until_s):
    return [start + n / 5 for start in range(0, until_s, every_s) for n in range(pictures)]


def see(trial, time, people):
    heads = dots.crowd(people, 0.7 * time)
    return trial.see(time, dots.picture(heads), exact_heads(heads))


def story(events):
    return [(event.event, event.pts) for event in events]


@pytest.mark.parametrize(
    ("every_s", "pictures", "raised_at", "cleared_at"),
    [(3, 1, 6, 27), (5, 1, 10, 30), (4, 2, 8, 28), (5, 3, 10, 30)],
)
def test_the_pauses_of_a_slow_camera_count_toward_raising_and_clearing(
    every_s, pictures, raised_at, cleared_at
):
    trial = Trial(alerts=[RULE])
    for time in bursts(every_s, pictures, 40):
        see(trial, time, 50 if time < 20 else 5)
    assert story(trial.events) == [("raised", raised_at), ("cleared", cleared_at)]


def test_a_camera_that_drops_out_after_each_picture_raises_its_alert_and_does_not_clear_it():
    trial = Trial(alerts=[{"above": 30}])
    for time in bursts(10, 1, 200):
        see(trial, time, 50 if time < 100 else 5)
        trial.analyzer.lose_sight()
    assert story(trial.events) == [("raised", 40)]


def test_a_stall_is_not_a_pause():
    trial = Trial(alerts=[RULE])
    results = [see(trial, time, 50) for time in (0, 0.2, 60)]
    assert [result.valid_s for result in results] == [2, 2, 2]
    assert trial.events == []


def test_a_group_stays_whole_through_the_pauses_of_a_camera_that_sends_in_bursts():
    trial, events, totals = Trial(), [], []
    group = GroupTotal("hall", Group(zones=["trial"], alerts=[RULE]), AlertManager(events.append))
    for time in bursts(5, 3, 30):
        result = see(trial, time, 50)
        group.add(time, "trial", result.reading, result.valid_s)
        totals += group.advance(time, at="")
    assert {total.count for total in totals if total.pts >= 5} == {50}
    assert story(events) == [("raised", 11.4)]
