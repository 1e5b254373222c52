import pickle
import re
from datetime import datetime, time
from zoneinfo import ZoneInfo

import pytest

from ehnet.errors import InputError
from pipeline.alerts.evaluator import RuleEvaluator
from pipeline.alerts.manager import AlertManager
from pipeline.capture.recording_start import recording_start
from pipeline.config.loading import parse_site
from pipeline.config.local_time import day_around, local_text

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.fixture
def load(tmp_path):
    def parse(camera="", zone="Europe/Berlin", source="rtsp://h/"):
        text = f"timezone: {zone}\ncameras:\n  a:\n    source: {source}\n    {camera}\n"
        return parse_site(text.encode(), tmp_path / "cameras.yaml")

    return parse


def unix(text):
    return datetime.fromisoformat(text).timestamp()


def test_the_zone_is_the_machines_unless_it_is_named(load, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Kolkata")
    assert local_text(0, load(zone="").timezone) == "1970-01-01T05:30:00+05:30"
    assert load(zone="america/new york").timezone == ZoneInfo("America/New_York")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"zone": "Berlin"}, ":1: timezone: unknown time zone; did you mean 'Europe/Berlin'?"),
        ({"zone": "Europe/Berln"}, "did you mean 'Europe/Berlin'?"),
        ({"zone": "GMT+1"}, "give a name such as Europe/Berlin"),
        ({"zone": "../../etc/passwd"}, "unknown time zone"),
        ({"camera": "alerts: [{above: 0, during: [Mon-Fry]}]"}, "during[0]: 'fry' is not a day"),
        ({"camera": "alerts: [{above: 0, during: [22:00-25:00]}]"}, "24-hour clock"),
        ({"camera": "alerts: [{above: 0, during: [10pm-6am]}]"}, "write days, hours or both"),
        ({"camera": "alerts: [{above: 0, during: [08:00-08:00]}]"}, "at the same time"),
    ],
)
def test_mistakes_are_named(load, settings, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(**settings)


@pytest.mark.parametrize(
    ("during", "inside", "outside"),
    [
        # 4 January 2027 is a Monday.
        ("Mon-Fri 23:30-05:00", ["04 23:30", "09 04:59"], ["04 04:00", "05 05:00", "09 23:45"]),
        ("Sat, Sunday", ["09 00:00", "10 23:59"], ["08 23:59", "11 00:00"]),
        ("fri – mon 9:00 – 24:00", ["10 09:00", "04 23:59"], ["05 00:00", "06 12:00"]),
        ("22:00-06:00", ["06 22:00", "06 05:59"], ["06 06:00"]),
        ("00:00-24:00", ["06 00:00", "10 23:59"], []),
    ],
)
def test_hours_are_the_sites_also_on_a_worker_elsewhere(load, during, inside, outside):
    camera = load(f"alerts: [{{above: 0, during: '{during}'}}]").cameras["a"]
    (rule,) = pickle.loads(pickle.dumps(camera)).alerts
    times = [unix(f"2027-01-{each}+01:00") for each in inside + outside]
    assert [rule.applies_at(at) for at in times] == [True] * len(inside) + [False] * len(outside)


def test_a_change_of_zone_changes_only_the_cameras_that_have_hours(load):
    for rule, is_same in (("{above: 0}", True), ("{above: 0, during: Sun}", False)):
        first, second = (load(f"alerts: [{rule}]", zone).cameras for zone in ("UTC", "Asia/Tokyo"))
        assert (first == second) == is_same


def test_an_alert_rises_only_within_its_hours_and_ends_with_them(load):
    (rule,) = load("alerts: [{above: 0, during: [23:30-23:31]}]").cameras["a"].alerts
    events, start = [], unix("2027-07-01T23:29:00+02:00")
    evaluator = RuleEvaluator(rule, AlertManager(events.append))
    for second in [*range(180), *range(86400, 86400 + 70)]:
        evaluator.observe(second, 3, at=start + second)
    assert [(e.event, e.pts) for e in events] == [("raised", 62), ("ended", 120), ("raised", 86462)]


@pytest.mark.parametrize(
    ("at", "begins_at", "start", "hours"),
    [
        ("2026-03-29T12:00+02:00", time(), "2026-03-29T00:00+01:00", 23),
        ("2026-10-25T03:59+01:00", time(4), "2026-10-24T04:00+02:00", 25),
        ("2026-03-29T03:30+02:00", time(2, 30), "2026-03-29T03:30+02:00", 23),
        ("2026-10-25T02:15+01:00", time(2, 30), "2026-10-25T02:30+02:00", 25),
    ],
)
def test_a_day_begins_once_also_when_the_clocks_change(at, begins_at, start, hours):
    assert day_around(unix(at), BERLIN, begins_at) == (unix(start), unix(start) + 3600 * hours)


@pytest.mark.parametrize(
    ("starts_at", "expected"),
    [
        ("", "2026-12-31T22:40:00-05:00"),
        ("2026-07-01 08:00", "2026-07-01T08:00:00-04:00"),
        ("2026-07-01T08:00+02:00", "2026-07-01T08:00:00+02:00"),
    ],
)
def test_a_recordings_start_with_no_offset_is_the_sites(load, tmp_path, starts_at, expected):
    (tmp_path / "ch01_20261231_224000.mp4").touch()
    site = load(f"starts_at: {starts_at}", "America/New_York", "ch01_20261231_224000.mp4")
    assert recording_start(site.cameras["a"], site.timezone).isoformat() == expected
