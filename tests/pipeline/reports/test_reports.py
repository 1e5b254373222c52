import csv
import re
from itertools import pairwise
from urllib.request import urlopen
from zoneinfo import ZoneInfo

import cv2
import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from pipeline.config.loading import load_site
from pipeline.config.local_time import local_text
from pipeline.messages.alert import AlertEvent
from pipeline.messages.base import timestamp
from pipeline.reports.history import highest, site_history
from pipeline.reports.page import render_page
from pipeline.reports.pictures import HEAT_COLOURS, heat_image
from pipeline.reports.steps import USUAL_STEPS_S, step_edges
from pipeline.reports.summary import Summary
from pipeline.storage.alert_log import AlertLog
from pipeline.storage.heat import HeatMap, Places
from pipeline.storage.history import HistoryWriter, Sample
from pipeline.storage.history_format import HEAT_SHAPE, Series
from tests.support import dots
from tests.support.doors import DOOR, record, unix
from tests.support.running import crowdwatch

BERLIN = ZoneInfo("Europe/Berlin")
START = unix("2026-10-25T01:30+02:00")
"""The history lasts for two hours, so it ends in the hour that autumn repeats."""
QUEUE = "=<b>Tür</b>"


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    """10 people, with 44 for a second. Someone enters each minute. Ten minutes are missing."""
    folder = tmp_path_factory.mktemp("site")
    zones = {QUEUE: {"polygon": dots.LEFT, "area_m2": 10}}
    gate = {"source": "rtsp://h/", "zones": zones, "lines": DOOR, "hide": [dots.RIGHT]}
    cameras = {"gate": gate, "dead": {"source": "rtsp://h/2"}}
    site = {"timezone": "Europe/Berlin", "cameras": cameras}
    site["groups"] = {"hall": {"doors": ["gate/door"], "capacity": 100}}
    (folder / "cameras.yaml").write_text(yaml.safe_dump(site))
    items, inside = [], 0
    for second in (*range(600), *range(1200, 7200)):
        at, people, new = START + second, 44 if second == 4000 else 10, int(second % 60 == 0)
        inside += new
        state = {"inside": inside, "uncertain_since": START + 600 if second > 600 else None}
        crowd = (at, people, (people if second < 6000 else 2) / 10)
        items += [
            Sample(Series("gate"), at, people),
            Sample(Series("gate", QUEUE), *crowd, dwell_s=90, wait_s=12 * people),
            Sample(Series("gate", line="door"), at, entered=new, exited=0),
            Sample(Series(group="hall"), at, inside, entered=new, exited=0, **state),
        ]
    items.append(Places(Series("gate"), START, 16 / 9, [[0.25, 0.5]]))
    record(HistoryWriter(folder / "state", 30), items)
    log = AlertLog(folder / "state")
    about = {"id": "1", "camera": "gate", "metric": "count", "threshold": 40, "value": 44}
    for event, second in (("raised", 4000), ("acknowledged", 4075), ("cleared", 4300)):
        note = None if event == "raised" else "<script>stewards</script>"
        at = timestamp(START + second)
        log.record(AlertEvent(event=event, at=at, note=note, severity="critical", **about), [])
    log.add_note("1", "gate shut")
    log.stop(30)
    return folder / "cameras.yaml"


def page_of(config, start=None, end=None, name=None):
    with site_history(load_site(config)) as history:
        return render_page(Summary(history, *history.period(name, start, end), name))


def table(page, name):
    rows = re.search(rf'<table id="{name}">.*?</thead>(.*?)</table>', page, re.S)[1].split("<tr>")
    cells = (re.split("<td[^>]*>", row)[1:] for row in rows[1:])
    return [[" ".join(re.sub("<[^>]*>", " ", cell).split()) for cell in row] for row in cells]


@pytest.mark.parametrize(
    ("start", "step_s", "expected"),
    [
        ("03-29T01:10+01:00", 3600, ["01:00+01:00", "03:00+02:00", "04:00+02:00"]),
        ("10-25T02:10+02:00", 3600, ["02:00+02:00", "02:00+01:00", "03:00+01:00"]),
        ("10-25T01:00+02:00", 21600, ["00:00+02:00", "06:00+01:00", "12:00+01:00"]),
        ("03-29T09:00+02:00", 86400, ["00:00+01:00", "00:00+02:00", "00:00+02:00"]),
    ],
)
def test_steps_keep_to_the_sites_clock_when_it_changes(start, step_s, expected):
    edges = step_edges(unix(f"2026-{start}"), unix(f"2026-{start}") + 3 * step_s, step_s, BERLIN)
    assert [local_text(edge, BERLIN)[11:].replace(":00+", "+") for edge in edges[:3]] == expected


@given(
    st.sampled_from(["Europe/Berlin", "Asia/Kathmandu", "America/Santiago", "America/Havana"]),
    st.sampled_from(["03-08", "03-29", "04-05", "09-06", "10-25", "11-01"]),
    st.integers(-86400, 86400),
    st.sampled_from([*USUAL_STEPS_S, 7, 7000, 7 * 86400]),
    st.floats(0, 1),
)
def test_steps_cover_a_period_and_do_not_move_with_its_start(zone, day, shift_s, step_s, share):
    start, zone = unix(f"2026-{day}T00:00Z") + shift_s, ZoneInfo(zone)
    end = start + 30 * step_s
    edges = step_edges(start, end, step_s, zone)
    assert edges[0] <= start < edges[1]
    assert edges[-2] < end <= edges[-1]
    assert all(0 < b - a <= step_s + 3600 for a, b in pairwise(edges))
    later = step_edges(start + int(share * 29 * step_s), end, step_s, zone)
    assert later == edges[-len(later) :]
    if step_s in (3600, 21600, 86400):
        assert {local_text(edge, zone)[14:19] for edge in edges} == {"00:00"}


def test_the_csv_has_the_sites_hours_each_peak_with_its_time_and_doors_and_waits(config, tmp_path):
    options = ("--step", 3600, "--from", "2026-10-25 01:45", "--chart", tmp_path / "chart.svg")
    done = crowdwatch("report", config, *options, "--html", tmp_path / "page.html")
    rows = list(csv.DictReader(done.stdout.splitlines()))
    whole, queue, door, hall = (rows[n : n + 3] for n in range(0, 12, 3))
    assert [(row["time"][11:], row["count_max"], row["count_max_at"][11:]) for row in whole] == [
        ("01:00:00+02:00", "10", "01:50:00+02:00"),
        ("02:00:00+02:00", "44", "02:36:40+02:00"),
        ("02:00:00+01:00", "10", "02:00:00+01:00"),
    ]
    assert [(row["line"], row["in"], row["count_max"]) for row in door] == [
        ("door", str(entered), "") for entered in (10, 60, 30)
    ]
    assert [row["count_max"] for row in hall] == ["20", "80", "110"]
    assert [queue[1][key] for key in ("zone", "dwell_s", "wait_max_s")] == [
        f"'{QUEUE}",
        "90.0",
        "528.0",
    ]
    assert "CEST (+0200), then CET (+0100)" in (tmp_path / "chart.svg").read_text()
    assert "<h1>Crowd report</h1>" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("minutes", [60, 24 * 60, 7 * 24 * 60])
def test_the_dashboards_steps_stay_between_requests_and_have_the_peak_to_the_second(
    config, minutes
):
    with site_history(load_site(config)) as history:
        first, second = (
            history.latest(Series("gate"), 60 * minutes, START + end).rows for end in (7001, 7013)
        )
    assert len(set(first[:-1]) - set(second)) <= 3
    assert set(second) - set(first) == {row for row in second if row.second >= first[-1].second}
    assert highest(row.count_max for row in second) == (44, START + 4000)


def test_the_page_has_each_figure_and_keeps_names_and_notes_as_text(config):
    page, queue, peak = (
        page_of(config),
        "gate / =&lt;b&gt;Tür&lt;/b&gt;",
        "Sun 25 Oct, 02:36:40 CEST",
    )
    assert table(page, "footfall")[1] == ["gate / door", "110", "0", "Sun 25 Oct, 02:00 CEST", "60"]
    assert re.findall("<title>(.*?) in</title>", page)[:3] == [
        "01:00: 20",
        "02:00: 60",
        "02:00: 30",
    ]
    hall, _, zone = table(page, "peaks")
    assert hall[:3] == ["hall uncertain for 1 h 40 min", "55.5", "110 of 100"]
    assert zone == [queue, "10.0", "44", peak, "4.40", peak]
    assert table(page, "levels") == [[queue, "walkway", "20", "0", "0", "90", "0", "&lt;0.1", ""]]
    assert table(page, "waits") == [[queue, "1 min 30 s", "2 min", "8 min 48 s", peak]]
    notes = "“&lt;script&gt;stewards&lt;/script&gt;” “gate shut”"
    what = f"gate: count 44 (limit 40) {notes}"
    assert table(page, "alerts") == [[peak, "critical", what, "5 min", "1 min 15 s"]]
    assert table(page, "downtime") == [
        ["dead", "2 h", "100.0%", "1", "2 h from Sun 25 Oct, 01:30:00 CEST"],
        ["gate", "10 min", "8.4%", "1", "10 min from Sun 25 Oct, 01:40:00 CEST"],
    ]
    assert set(re.findall(r'(?:href|src)="(\w+):|url\(|<script', page)) == {"data"}


def test_a_long_period_has_days_and_an_empty_one_says_so(config):
    week = page_of(config, "2026-10-19", "2026-10-26", "gate")
    assert re.findall("<title>(.*?) in</title>", week) == ["25 Oct: 110", "01:00: 20", "02:00: 90"]
    assert "Nothing was counted in this period" in page_of(config, "2026-01-01", "2026-01-02")


def test_the_heat_map_shows_where_heads_were_but_nothing_of_a_hidden_area(config):
    cells = np.zeros(HEAT_SHAPE)
    cells[18, 16], cells[18, 32] = 1, 100
    address = heat_image(HeatMap(0, 1, 1, cells), load_site(config).cameras["gate"])
    with urlopen(address) as content:
        picture = cv2.imdecode(np.frombuffer(content.read(), np.uint8), cv2.IMREAD_COLOR_RGB)
    assert picture[74, 66].tolist() == pytest.approx(HEAT_COLOURS[-1], abs=20)
    assert np.abs(picture[:, 100:].astype(int) - HEAT_COLOURS[0]).max() < 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--from", "25.10.2026"), "'25.10.2026' is not a time"),
        (("--from", "2026-10-26"), "the period is empty"),
        (("--from", "2000-01-01", "--step", 1), "over 500,000 rows"),
        (("--html", "cameras.yaml"), "must end in .html"),
        (("--camera", "gat"), "holds no history of gat"),
    ],
)
def test_a_wrong_option_is_named_before_anything_is_written(config, options, message):
    done = crowdwatch("report", config, *options, status=2)
    assert (message in done.stderr, done.stdout) == (True, "")
