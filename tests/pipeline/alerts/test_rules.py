import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.alerts.evaluator import RuleEvaluator, metric_value
from pipeline.alerts.manager import AlertManager
from pipeline.analysis.groups import GroupTotal
from pipeline.analysis.zone_stats import ZoneStats
from pipeline.config.group import Group
from pipeline.config.rules import Rule
from pipeline.messages.count import PictureReading, ZoneReading

HOUR = np.arange(0, 3600, 0.2)


def follow(values, **rule):
    """The events for values 0.2 s apart."""
    events = []
    evaluator = RuleEvaluator(Rule.model_validate(rule), AlertManager(events.append))
    for n, value in enumerate(values):
        evaluator.observe(n / 5, value)
    return [(event.event, round(event.pts, 1)) for event in events]


def wander(level, spread, seed=0):
    """An hour of a count that drifts over tens of seconds and flickers from frame to frame."""
    rng = np.random.default_rng(seed)
    drift = np.interp(HOUR, np.arange(0, 3601, 15), rng.normal(0, spread, 241))
    return level + drift + rng.normal(0, spread, len(HOUR))


def test_raises_after_the_dwell_time_and_clears_after_clear_for():
    assert follow([11] * 20 + [7] * 40, above=10) == [("raised", 2), ("cleared", 9.4)]


def test_the_threshold_itself_and_a_spike_are_not_above():
    assert follow([10] * 50 + [99, 99] + [10] * 50, above=10, **{"for": 0}) == []


def test_time_above_adds_up_unless_the_value_falls_below_the_clear_level():
    assert follow(([11] * 7 + [9] * 20) * 2, above=10) == [("raised", 6.0)]
    assert follow(([11] * 7 + [7] * 20) * 5, above=10) == []


def test_unobserved_time_neither_raises_nor_clears():
    assert follow([11] * 5 + [None] * 100 + [11] * 3, above=10) == []
    assert follow([11] * 15 + ([0] * 20 + [None]) * 9, above=10) == [("raised", 2)]


def test_above_zero_clears_at_zero():
    assert [event for event, _ in follow([1] * 15 + [0] * 40, above=0)] == ["raised", "cleared"]


def test_an_hour_round_the_threshold_is_one_alert_and_an_hour_below_it_none():
    assert [event for event, _ in follow(wander(100, 4), above=100)] == ["raised"]
    assert follow(wander(70, 4), above=100) == []


@given(st.lists(st.tuples(st.none() | st.integers(0, 20), st.integers(1, 40)), max_size=20))
def test_events_alternate_and_an_alert_never_clears_early(runs):
    events = follow([value for value, length in runs for _ in range(length)], above=10)
    assert [event for event, _ in events] == (["raised", "cleared"] * 20)[: len(events)]
    for (_, before), (event, at) in itertools.pairwise(events):
        assert at - before >= (5 if event == "cleared" else 2) - 0.01


def warnings(counts):
    stats = ZoneStats({"count": 200})
    rule = {"metric": "time_to_limit", "below": 60}
    readings, parsed = [stats.update(n / 5, round(c)) for n, c in enumerate(counts)], Rule(**rule)
    return follow([metric_value(parsed, reading) for reading in readings], **rule)


@pytest.mark.parametrize("per_minute", [10, 30, 120])
def test_a_steady_build_up_is_announced_30_s_ahead(per_minute):
    reached_s = 60 + 60 * 150 / per_minute
    counts = wander(50, 2) + (HOUR - 60).clip(0) * per_minute / 60
    events = warnings(counts[reached_s + 20 > HOUR])
    print(f"{per_minute} a minute: {reached_s - events[-1][1]:.0f} s ahead")
    assert events[-1][0] == "raised"
    assert 30 <= reached_s - events[-1][1] <= 120


def test_an_hour_of_steady_crowd_gives_no_warning():
    assert warnings(wander(130, 4)) == []


def test_the_rise_and_the_smoothed_count():
    stats = ZoneStats({"count": 1000})
    readings = [stats.update(n / 5, 100 + n // 5 + 8 * (n % 5 == 2)) for n in range(200)]
    assert readings[0].rise_per_min is readings[0].time_to_limit is None
    assert readings[-1].rise_per_min == pytest.approx(60, abs=2)
    assert readings[-1].time_to_limit == pytest.approx(860, abs=30)
    assert np.abs(np.diff([reading.smoothed_count for reading in readings])).max() < 1


def test_a_group_with_a_camera_down_is_partial_and_can_raise_but_not_clear():
    events = []
    group = Group.model_validate({"zones": ["a", "b"], "alerts": [{"above": 50, "clear_for": 1}]})
    total = GroupTotal("both", group, AlertManager(events.append))

    def feed(start, end, **counts):
        for time in np.arange(start, end, 0.2):
            for camera, count in counts.items():
                trend = vars(ZoneStats({}).update(time, count))
                reading = PictureReading(**trend, degraded=False, zones={}, lines={})
                total.add(time, camera, reading, valid_s=2)
            readings = list(total.advance(time, at=""))
        return readings[-1]

    assert feed(0, 5, a=10, b=20).count == 30
    partial = feed(5, 15, a=60)
    assert (partial.count, partial.at_least, partial.missing) == (None, 60, ["b"])
    feed(15, 30, a=0)
    assert [event.event for event in events] == ["raised"]
    assert math.isclose(feed(30, 35, a=0, b=5).count, 5)
    assert [event.event for event in events] == ["raised", "cleared"]


def test_a_groups_density_alert_rises_on_those_who_are_seen_while_a_camera_is_down():
    events, alerts = [], [{"metric": "density", "above": 4}]
    group = Group.model_validate({"zones": ["a/z", "b/z"], "alerts": alerts})
    total = GroupTotal("both", group, AlertManager(events.append))
    for time in np.arange(0, 5, 0.2):
        trend = vars(ZoneStats({}).update(time, 40))
        no_peak = {"level": None, "peak_density": None, "peak_at": None}
        zone = ZoneReading(**trend, **no_peak, density=4.5, area_m2=10, hidden=5)
        total.add(
            time, "a", PictureReading(**trend, degraded=False, zones={"z": zone}, lines={}), 2
        )
        *_, message = total.advance(time, at="")
    assert (message.density, message.missing) == (None, ["b"])
    assert [(event.event, event.value) for event in events] == [("raised", 4.5)]
