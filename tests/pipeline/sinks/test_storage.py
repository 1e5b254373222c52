import io
import os
import sqlite3
import time

import numpy as np
import pytest

from ehnet.errors import InputError
from pipeline.alerts.manager import AlertKey, AlertManager
from pipeline.config.loading import build_site
from pipeline.config.services import Recordings
from pipeline.messages.alert import AlertEvent
from pipeline.reports.csv import write_csv
from pipeline.reports.history import gather
from pipeline.simulation.trial import Trial, exact_heads
from pipeline.sinks.redis import RedisSink
from pipeline.storage import alert_log
from pipeline.storage.alert_log import AlertLog
from pipeline.storage.history import HistoryWriter, Sample, Series, read_history
from pipeline.video import clips
from pipeline.video.privacy import protect
from pipeline.video.retention import new_segment, prune_segments
from pipeline.video.snapshot import Snapshot, to_jpeg
from pipeline.video.writer import VideoWriter
from tests.support import scenes, wait_until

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


def test_a_store_from_a_newer_release_is_refused_untouched(tmp_path):
    sqlite3.connect(tmp_path / "alerts.sqlite").execute("PRAGMA user_version=2").connection.close()
    with pytest.raises(InputError, match="needs a newer crowdwatch"):
        AlertLog(tmp_path)


def test_an_alert_that_was_sent_but_not_noted_as_sent_is_not_sent_again(tmp_path, redis):
    log = AlertLog(tmp_path)
    alert_manager = AlertManager(lambda event: log.record(event, ["redis"]))
    alert_manager.raise_(AlertKey("gate", metric="count", threshold=1), 2, 0)
    log.stop(5)
    sink = RedisSink(redis.url, log, print)
    wait_until(redis.alerts)
    sink.stop(5)

    log = AlertLog(tmp_path)
    assert log.left_open == list(alert_manager.open.values())
    sink = RedisSink(redis.url, log, print)
    sink.stop(5)
    log.stop(5)
    assert redis.events() == ["raised"]
    assert not log.undelivered("redis")


def test_the_log_drops_only_alerts_that_are_old_closed_and_delivered(tmp_path, monkeypatch):
    monkeypatch.setattr(alert_log, "KEPT_EVENTS", 2)
    log = AlertLog(tmp_path)
    story = ["open raised", "owed raised", "owed cleared", "old raised", "old cleared"]
    for name, event in map(str.split, [*story, "new raised", "new cleared"]):
        log.record(
            AlertEvent(id=name, event=event, metric="count", at=""),
            ["redis"] if name == "owed" else [],
        )
    log.stop(5)
    assert [event.id for event in log.newest(9)] == ["open", "owed", "owed", "new", "new"]


def test_only_our_own_old_recordings_are_deleted(tmp_path):
    def segment(name, age_days):
        path = new_segment(tmp_path / name, 0)
        writer = VideoWriter(path, (640, 360), 5)
        writer.write(scenes.picture(5), 0)
        writer.close()
        os.utime(path, (time.time() - 86400 * age_days,) * 2)
        return path

    ours = [segment("gate.mp4", days) for days in (9, 3, 2, 1)]
    others = [
        segment("gate-2.mp4", 9),
        scenes.encode(tmp_path / "gate-20200101T000000Z.mp4", [scenes.picture(5)]),
    ]
    os.utime(others[1], (0, 0))
    prune_segments(tmp_path / "gate.mp4", Recordings())
    assert set(tmp_path.iterdir()) == {*ours[1:], *others}
    prune_segments(tmp_path / "gate.mp4", Recordings(max_gb=2.5 * ours[1].stat().st_size / 1e9))
    assert set(tmp_path.iterdir()) == {*ours[2:], *others}


def test_a_burst_of_alerts_gets_all_its_shots_before_all_its_clips(tmp_path, monkeypatch):
    monkeypatch.setattr(clips, "ENCODING_S", 0.05)
    trial, picture, written = Trial(), scenes.picture(5), {}
    snapshot = Snapshot(
        to_jpeg(picture), trial.see(1, picture, exact_heads(np.zeros(0))), trial.analyzer.camera
    )

    def find_snapshots(camera, after, until):
        written.setdefault(camera, len(list(tmp_path.glob("clips/*.mp4"))))
        time.sleep(0.02)
        return [snapshot] if after < 1 else []

    sink = clips.ClipRecorder(tmp_path, find_snapshots, Recordings())
    sink.queue.extend([clips.ClipRequest(f"{n:032x}", str(n), 1, asked_at=0) for n in range(6)])
    wait_until(lambda: len(list(tmp_path.glob("clips/*.mp4"))) == 6)
    sink.stop(5)
    assert written["5"] < 4


def test_blurring_takes_the_detail_out_of_heads_and_leaves_the_rest():
    picture = np.random.default_rng(0).integers(0, 256, (360, 640, 3), np.uint8)
    shown = picture.copy()
    protect(shown, Trial(blur_heads=True).analyzer.camera, exact_heads(np.array([[100, 100]])))
    assert shown[88:112, 88:112].std() < 15
    assert np.array_equal(shown[200:], picture[200:])
