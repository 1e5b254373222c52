import io
import sqlite3
import time
from contextlib import closing

from pipeline.config.loading import build_site
from pipeline.reports.csv import write_csv
from pipeline.reports.history import gather, recorded_series
from pipeline.storage.history import HistoryWriter, Sample, Series, read_history, recorded_span
from pipeline.storage.replay import ReplayWriter
from tests.support import wait_until

GATE = Series("gate")


def record(folder, seconds, days=1):
    history = HistoryWriter(folder, days)
    history.queue.extend(Sample(GATE, second, count) for second, count in seconds)
    history.stop(5)
    HistoryWriter(folder, days).stop(5)


def test_a_gap_is_empty_and_nobody_is_zero(tmp_path):
    record(tmp_path, [(100.1, 2), (100.7, 5), (101, 0), (104, 7)])
    site = build_site({"state_dir": ".", "cameras": {"gate": {"source": "rtsp://h/"}}}, tmp_path)
    write_csv([gather(site, GATE, 100, 105)], text := io.StringIO())
    assert text.getvalue().splitlines()[1:] == [
        "1970-01-01T00:01:40Z,gate,,,3.5,5,,",
        "1970-01-01T00:01:41Z,gate,,,0.0,0,,",
        "1970-01-01T00:01:42Z,gate,,,,,,",
        "1970-01-01T00:01:43Z,gate,,,,,,",
        "1970-01-01T00:01:44Z,gate,,,7.0,7,,",
    ]


def test_history_keeps_its_amount_and_a_clock_far_ahead_wipes_nothing(tmp_path):
    record(tmp_path, [*((second, 1) for second in range(100)), (4e9, 1)], days=60 / 86400)
    kept = [row.second for row in read_history(tmp_path, GATE, 0, 100, 1) if row.count_mean]
    assert kept == list(range(41, 100))


def test_rows_wait_while_another_program_has_the_file_locked(tmp_path):
    record(tmp_path, [(100, 1)])
    with closing(sqlite3.connect(tmp_path / "history.sqlite")) as other:
        other.execute("BEGIN EXCLUSIVE")
        history = HistoryWriter(tmp_path, 1)
        history.put(Sample(GATE, 101, 2))
        wait_until(lambda: history.fault and not history.queue)
        history.put(Sample(GATE, 102, 3))
    history.stop(30)
    assert [row.count_mean for row in read_history(tmp_path, GATE, 100, 103, 1)] == [1, 2, 3]


def test_a_replay_ends_in_the_past_replaces_the_last_and_leaves_live_rows_alone(tmp_path):
    now, group = int(time.time()), Series(group="all")
    record(tmp_path, [(now + second, 1) for second in range(-3600, 0)])
    for start, people in ((now - 5, 9), (now, 2)):
        replay = ReplayWriter(tmp_path)
        for second in range(3600):
            for series in (GATE, group) if second < 60 else (GATE,):
                replay.put(Sample(series, start + second, people, replay_start=start))
        replay.stop(30)
    first, end = recorded_span(tmp_path / "replay", GATE)
    assert end - first == 3600
    assert now - 1 <= end - 1 <= time.time()
    assert recorded_span(tmp_path / "replay", group) == (first, first + 60)

    (tmp_path / "gate.mp4").touch()
    for source, expected in (("gate.mp4", 2), ("rtsp://127.0.0.1/", 1)):
        site = build_site({"state_dir": ".", "cameras": {"gate": {"source": source}}}, tmp_path)
        assert recorded_series(site) == [GATE]
        rows = gather(site, GATE, now - 4000, now + 4000, 1).rows
        assert [row.count_mean for row in rows if row.count_max] == [expected] * 3600
