"""The people inside a group of doors, with time passed in."""

import re
from dataclasses import replace
from datetime import time
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ehnet.errors import InputError
from pipeline.alerts.manager import AlertManager
from pipeline.analysis.doors import DayTotals, DoorTotal, Occupancy
from pipeline.analysis.zone_stats import ZoneStats
from pipeline.config.group import Group
from pipeline.config.loading import build_site
from pipeline.messages.count import LineReading, PictureReading
from pipeline.runtime.totals import LineTotals
from tests.support.doors import DOOR, unix

BERLIN = ZoneInfo("Europe/Berlin")
NOBODY = LineReading(in_=0, out=0, in_per_min=None, out_per_min=None)


class Hall:
    """Two doors, whose cameras each give a frame a second from `start` on."""

    def __init__(self, start="2027-01-04T12:00:00+01:00", **settings):
        self.events, self.time = [], -1
        group = Group.model_validate({"doors": ["a/door", "b/door"], **settings})
        occupancy = Occupancy(DayTotals(unix(start), BERLIN, time(4)))
        self.total = DoorTotal("hall", group, AlertManager(self.events.append), occupancy)
        self.total.began_at = unix(start)

    def play(self, seconds=1, degraded="", slow="", **doors):
        """`doors` has each watched door's crossings of each second. Returns the last message."""
        trend = vars(ZoneStats({}).update(0, 0))
        for _ in range(seconds):
            self.time += 1
            for name, crossings in doors.items():
                lines = {"door": replace(NOBODY, uncertain=name == slow)}
                reading = PictureReading(**trend, degraded=name == degraded, zones={}, lines=lines)
                self.total.add(self.time, name, reading, 9, {"door": crossings})
            *_, last = self.total.advance(self.time, "")
        return last


QUIET = {"a": (0, 0), "b": (0, 0)}
CROSSINGS = st.tuples(st.integers(0, 3), st.integers(0, 3))


@given(st.lists(st.tuples(CROSSINGS, CROSSINGS), max_size=30))
def test_it_follows_all_doors_and_never_owes_people(seconds):
    hall, inside, entered = Hall(), 0, 0
    for a, b in seconds:
        inside, entered = max(0, inside + a[0] + b[0] - a[1] - b[1]), entered + a[0] + b[0]
        total = hall.play(a=a, b=b)
        assert (total.count, total.in_today, total.uncertain) == (inside, entered, False)


@pytest.mark.parametrize(
    "trouble", [{}, {"b": (0, 0), "degraded": "b"}, {"b": (0, 0), "slow": "b"}]
)
def test_it_is_uncertain_from_a_doors_last_frame_until_it_is_corrected(trouble):
    hall = Hall()
    assert not hall.play(10, **QUIET).uncertain
    total = hall.play(5, a=(1, 0), **trouble)
    assert (total.count, total.missing) == (5, ["b"])
    total = hall.play(60, **QUIET)
    assert (total.partial, total.uncertain_since) == (False, "2027-01-04T11:00:09.000Z")
    hall.total.correct(hall.time, 40)
    total = hall.play(20, **QUIET)
    assert (total.count, total.in_today, total.uncertain, total.rise_per_min) == (40, 5, False, 0)


def test_a_camera_that_is_too_slow_to_follow_people_does_not_watch_its_door():
    hall = Hall()
    hall.play(**QUIET)
    hall.play(3, a=(0, 0))
    assert hall.play(**QUIET).uncertain_since == "2027-01-04T11:00:00.000Z"


def test_a_correction_while_a_door_is_not_watched_is_uncertain_from_then_on():
    hall = Hall()
    hall.play(**QUIET)
    hall.play(30, a=(0, 0))
    hall.total.correct(hall.time, 7)
    assert hall.play(a=(0, 0)).uncertain_since == "2027-01-04T11:00:30.000Z"


@pytest.mark.parametrize(
    ("seconds", "crossings", "stays"), [(9, 0, False), (9, 1, True), (40, 0, True)]
)
def test_a_door_that_comes_up_late_leaves_doubt_unless_it_was_soon_and_quiet(
    seconds, crossings, stays
):
    hall = Hall()
    assert hall.play(seconds, a=(crossings, 0)).uncertain
    assert hall.play(**QUIET).uncertain == stays


def test_the_daily_reset_empties_it_and_ends_doubt_and_alerts():
    hall = Hall("2026-10-25T03:59:00+01:00", alerts=[{"above": 20}])
    hall.play(**QUIET)
    hall.play(30, a=(1, 0))
    total = hall.play(29, **QUIET)
    assert (total.count, total.uncertain) == (30, True)
    total = hall.play(10, **QUIET)
    assert (total.count, total.in_today, total.uncertain) == (0, 0, False)
    assert [event.event for event in hall.events] == ["raised", "cleared"]


def test_an_alert_does_not_clear_while_a_door_is_not_watched():
    hall = Hall(alerts=[{"above": 5}])
    hall.play(5, a=(1, 0), b=(1, 0))
    hall.play(3, **QUIET)
    assert hall.play(30, a=(0, 1)).count == 0
    assert [event.event for event in hall.events] == ["raised"]
    hall.play(7, **QUIET)
    assert [event.event for event in hall.events] == ["raised", "cleared"]


def test_a_groups_rule_keeps_to_its_hours(tmp_path):
    rule = {"above": 0, "during": "12:01-12:02"}
    site = site_with(tmp_path, {"doors": ["a/door", "b/door"], "alerts": [rule]})
    hall = Hall(alerts=site.groups["hall"].alerts)
    hall.play(150, a=(1, 0), b=(0, 0))
    assert [(event.event, event.pts) for event in hall.events] == [("raised", 62), ("ended", 120)]


def test_todays_totals_start_at_midnight_and_go_on_when_a_worker_starts_from_zero(tmp_path):
    totals, midnight = LineTotals("a"), unix("2027-01-05T00:00+01:00")
    totals.configure(site_with(tmp_path, {"zones": ["a"]}), midnight - 9)
    today = []
    for second, reported in ((-3, 4), (-2, 0), (-1, 1), (0, 3), (-1, 4), (1, 5)):
        totals.move_to(midnight + second)
        line = replace(NOBODY, in_=reported)
        today.append(totals.add({"door": line})[0]["door"].in_today)
    assert today == [4, 4, 5, 2, 3, 4]


def site_with(folder, group):
    cameras = {name: {"source": f"rtsp://{name}/", "lines": DOOR} for name in "ab"}
    settings = {"timezone": "Europe/Berlin", "cameras": cameras, "groups": {"hall": group}}
    return build_site(settings, folder)


@pytest.mark.parametrize(
    ("group", "message"),
    [
        ({}, "give either zones or doors"),
        ({"zones": ["a"], "doors": ["a/door"]}, "give either zones or doors"),
        ({"doors": ["a"]}, "a door is camera/line; there are: door"),
        ({"doors": ["a/dor"]}, "unknown line 'dor'; did you mean 'door'?"),
        ({"doors": ["a/door", "a/door"]}, "counted twice"),
        ({"doors": ["a/door"], "reset_at": "4 am"}, "24-hour clock"),
        ({"zones": ["a"], "reset_at": "04:00"}, "only a group of doors is reset"),
        (
            {"doors": ["a/door"], "alerts": [{"metric": "density", "above": 1}]},
            "doors have no area",
        ),
    ],
)
def test_a_mistake_in_a_group_is_named(tmp_path, group, message):
    with pytest.raises(InputError, match=re.escape(message)):
        site_with(tmp_path, group)
