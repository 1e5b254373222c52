import os
import time

import numpy as np

from pipeline.capture.pixels import Pixels
from pipeline.config.services import Recordings
from pipeline.simulation.trial import Trial, exact_heads
from pipeline.video import clips
from pipeline.video.held_frame import HeldFrame
from pipeline.video.retention import new_segment, prune_segments
from pipeline.video.snapshot import Snapshot
from pipeline.video.writer import VideoWriter
from tests.support import scenes, wait_until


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
    result = trial.see(1, picture, exact_heads(np.zeros(0)))
    snapshot = Snapshot.of(HeldFrame(Pixels.of(picture), result, trial.analyzer.camera))

    def find_snapshots(camera, after, until):
        written.setdefault(camera, len(list(tmp_path.glob("clips/*.mp4"))))
        time.sleep(0.02)
        return [snapshot] if after < 1 else []

    sink = clips.ClipRecorder(tmp_path, find_snapshots, Recordings())
    sink.queue.extend([clips.ClipRequest(f"{n:032x}", str(n), 1, asked_at=0) for n in range(6)])
    wait_until(lambda: len(list(tmp_path.glob("clips/*.mp4"))) == 6)
    sink.stop(5)
    assert written["5"] < 4
