"""Recordings in history and alerts, by when they were recorded."""

import csv
import io
import shutil
import time

import pytest
import yaml

import pipeline
from pipeline.config.loading import load_site
from pipeline.reports.csv import write_csv
from pipeline.reports.history import site_history
from pipeline.reports.summary import Summary
from pipeline.storage.history_format import Series
from tests.support.doors import DOOR, unix, walkers
from tests.support.dot_counter import find_dots

RULE = {"above": 30, "for": 1}
EVE = unix("2026-12-31T22:40:00+01:00")


class Groups(pipeline.Sink):
    def __init__(self):
        self.messages = []

    def on_group(self, message):
        self.messages.append(message)


@pytest.fixture
def play(tmp_path, redis):
    """Runs some cameras, and returns their counts, alerts and groups' messages."""

    def run(groups=None, **cameras):
        site = {
            "timezone": "Europe/Berlin",
            "redis": redis.url,
            "cameras": cameras,
            "groups": groups,
        }
        (tmp_path / "cameras.yaml").write_text(yaml.safe_dump(site))
        counts, alerts, sink = [], [], Groups()
        options = {"on_count": counts.append, "on_alert": alerts.append, "sinks": [sink]}
        pipeline.run(tmp_path / "cameras.yaml", counter=find_dots, **options)
        return counts, alerts, sink.messages

    return run


def gathered(folder, series=Series("gate"), step_s=1):  # noqa: B008
    with site_history(load_site(folder / "cameras.yaml")) as history:
        period = history.period(None, None, None)
        return history.gather(series, *period, step_s), history.reader(series).heat("gate", *period)


def test_each_recording_has_its_own_time_and_running_one_again_doubles_nothing(
    play, tmp_path, dot_clips
):
    for people, name in ((50, "224000"), (5, "224010"), (50, "224000")):
        clip = shutil.copy(dot_clips[people], tmp_path / f"ch01_20261231_{name}.mp4")
        counts, alerts, _ = play(gate={"source": str(clip), "alerts": [RULE]})
    assert counts[1].recorded_at == "2026-12-31T22:40:00.200+01:00"
    assert [(event.event, event.recorded_at) for event in alerts] == [
        ("raised", "2026-12-31T22:40:01.000+01:00"),
        ("ended", "2026-12-31T22:40:01.800+01:00"),
    ]
    found, heat = gathered(tmp_path)
    assert (found.rows[0].second, heat.cells.sum()) == (EVE, 2 * 50 + 2 * 5)
    assert [row.count_mean for row in found.rows] == [50] * 2 + [None] * 8 + [5] * 2
    assert [(a.event.id, a.start, a.end) for a in found.alerts] == [
        (alerts[0].id, EVE + 1, EVE + 1.8)
    ]


def test_recordings_with_no_date_say_so_and_are_kept_apart_in_the_past(
    play, tmp_path, dot_clips, caplog
):
    for people in (50, 5, 50):
        counts, alerts, _ = play(gate={"source": str(dot_clips[people]), "alerts": [RULE]})
    assert caplog.text.count("gate: it is not known when it was recorded") == 3
    assert (counts[0].recorded_at, alerts[0].recorded_at) == (None, None)
    found, _ = gathered(tmp_path)
    # The second goes before the first, unless enough time has passed for it to fit after it.
    means = [row.count_mean for row in found.rows if row.seconds]
    assert means in ([5, 5, 50, 50], [50, 50, 5, 5])
    assert (len(found.alerts), found.end <= time.time()) == (1, True)


def test_a_file_with_no_date_that_plays_in_real_time_replaces_its_last_play(
    play, tmp_path, dot_clips
):
    for _ in range(2):
        began = time.time()
        play(gate={"source": str(dot_clips[50]), "alerts": [RULE], "realtime": True})
    found, _ = gathered(tmp_path)
    assert (found.rows[0].second >= int(began), len(found.alerts)) == (True, 1)


def test_hours_are_judged_by_when_it_was_recorded(play, dot_clips):
    rule = {"above": 0, "for": 0, "during": ["Thu 22:40-23:00"]}
    camera = {"source": str(dot_clips[5]), "alerts": [rule]}
    with pytest.raises(pipeline.InputError, match=r"gate\.source: it is not known .* starts_at"):
        play(gate=camera)
    groups = {"all": {"zones": ["gate"], "alerts": [rule]}}
    _, alerts, _ = play(groups, gate=camera | {"starts_at": "2026-12-31 22:39:59"})
    raised = {(e.camera or e.group, e.recorded_at) for e in alerts if e.event == "raised"}
    assert raised == {(name, "2026-12-31T22:40:00.000+01:00") for name in ("gate", "all")}


def test_a_group_lines_its_recordings_up_by_their_starts_and_skips_the_time_between(
    play, dot_clips
):
    starts = {"a": "22:40:00", "b": "22:40:01", "c": "23:40:00"}
    cameras = {
        n: {"source": str(dot_clips[5]), "starts_at": f"2026-12-31 {at}"}
        for n, at in starts.items()
    }
    *_, totals = play({"all": {"zones": list(cameras)}}, **cameras)
    seen = {total.pts: total.at_least for total in totals}
    assert [seen[pts] for pts in (0.8, 1.2, 2.4, 3601)] == [5, 10, 5, 5]
    assert len(totals) < 100


def test_a_gap_in_a_folder_is_downtime_and_leaves_the_people_inside_uncertain(play, tmp_path):
    (folder := tmp_path / "night").mkdir()
    for name, people in (("20261231_235950", 3), ("20270101_000100", 2)):
        walkers(folder / f"ch01_{name}.mp4", people)
    camera = {"source": str(folder), "lines": DOOR}
    counts, _, totals = play({"hall": {"doors": ["gate/door"]}}, gate=camera)
    door, last = counts[-1].lines["door"], totals[-1]
    assert (door.in_, door.in_today, last.count, last.in_today) == (5, 2, 5, 5)
    assert last.uncertain_since == "2026-12-31T22:59:52.800Z"
    with site_history(load_site(tmp_path / "cameras.yaml")) as history:
        (gate,) = Summary(history, *history.period(None, None, None), None).cameras
    assert gate.gaps == [(unix("2026-12-31T23:59:53+01:00"), unix("2027-01-01T00:01:00+01:00"))]


def test_doors_of_two_recordings_give_the_people_inside_and_the_report_their_totals(play, tmp_path):
    cameras = {
        name: {"source": str(walkers(tmp_path / f"{name}.mp4", *waves)), "lines": DOOR}
        | {"starts_at": "2026-12-31 22:59:57"}
        for name, waves in {"gate": (0, 4, 3), "back": (-2, 0, -1)}.items()
    }
    for _ in range(2):
        *_, totals = play({"hall": {"doors": ["gate/door", "back/door"]}}, **cameras)
    last = totals[-1]
    assert (last.count, last.in_today, last.out_today, last.uncertain) == (6, 7, 3, False)
    hall, _ = gathered(tmp_path, Series(group="hall"), 3600)
    door, _ = gathered(tmp_path, Series("back", line="door"), 3600)
    write_csv([hall, door], load_site(tmp_path / "cameras.yaml").timezone, text := io.StringIO())
    rows = csv.DictReader(text.getvalue().splitlines())
    assert [(row["time"], row["line"], row["in"], row["out"]) for row in rows] == [
        ("2026-12-31T22:00:00+01:00", "", "0", "2"),
        ("2026-12-31T23:00:00+01:00", "", "7", "1"),
        ("2026-12-31T22:00:00+01:00", "door", "0", "2"),
        ("2026-12-31T23:00:00+01:00", "door", "0", "1"),
    ]
