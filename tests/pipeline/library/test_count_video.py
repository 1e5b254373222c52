import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import psutil
import pytest

import pipeline
from tests.support import dots, scenes
from tests.support.dot_counter import find_dots


def count(path, **options):
    return list(pipeline.count_video(path, counter=find_dots, **options))


@pytest.fixture
def in_berlin(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Europe/Berlin")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(("fps", "every"), [(5, 2), (1, 10), ("all", 1)])
def test_each_due_frame_comes_in_order_with_its_own_points(tmp_path, fps, every):
    def heads(time):
        return dots.crowd(round(10 * time), time)

    frames = count(dots.clip(tmp_path / "a.mp4", heads, 3), fps=fps)
    assert [(f.frame, f.pts, f.count) for f in frames] == [
        (n, n / 10, n) for n in range(0, 30, every)
    ]
    for frame in frames[1:]:
        distances = np.linalg.norm(frame.points[:, None] - heads(frame.pts), axis=2)
        assert distances.min(0).max() < 1.5


def test_a_frame_in_which_nothing_can_be_seen_has_no_count(tmp_path):
    picture = dots.picture(dots.crowd(5))
    frames = count(scenes.encode(tmp_path / "a.mp4", [picture, 0 * picture]), fps="all")
    assert [(f.count, len(f.points), f.fault) for f in frames] == [(5, 5, None), (None, 0, "dark")]


@pytest.mark.parametrize(
    ("name", "start", "second_frame"),
    [
        ("a.mp4", None, "2020-05-06T09:08:10+02:00"),
        ("ch01_20261231_224000.mp4", None, "2026-12-31T22:40:01+01:00"),
        ("2026-12-31 22.40.00.mp4", None, "2026-12-31T22:40:01+01:00"),
        ("gate-20270102T120000Z.mp4", None, "2027-01-02T12:00:01+00:00"),
        ("serial_20269999_999999.mp4", None, "2020-05-06T09:08:10+02:00"),
        ("ch01_20261231_224000.mp4", datetime(2001, 1, 1), "2001-01-01T00:00:01+01:00"),
        ("a.mp4", datetime(2001, 1, 1, tzinfo=UTC), "2001-01-01T00:00:01+00:00"),
        (
            "a.mp4",
            datetime(2026, 3, 29, 1, 59, 59, tzinfo=ZoneInfo("Europe/Berlin")),
            "2026-03-29T03:00:00+02:00",
        ),
    ],
)
def test_frames_are_dated_by_the_caller_the_name_or_the_container(
    tmp_path, in_berlin, name, start, second_frame
):
    def date(output, stream):
        output.metadata["creation_time"] = "2020-05-06T07:08:09Z"

    clip = scenes.encode(tmp_path / name, [dots.picture([])] * 2, rate=1, prepare=date)
    assert count(clip, start=start)[1].at.isoformat() == second_frame


def test_a_recording_with_no_date_says_so(dot_clips, caplog):
    assert [frame.at for frame in count(dot_clips[5])] == [None] * 10
    assert caplog.messages == [f"{dot_clips[5]}: it is not known when it was recorded"]


def test_what_is_not_a_video_file_is_refused(tmp_path, dot_clips):
    (tmp_path / "bad.mp4").write_text("not a video")
    for source, options, message in [
        (tmp_path / "bad.mp4", {}, "bad.mp4: it is not a video"),
        (tmp_path / "gone.mp4", {}, "no such file"),
        ("rtsp://127.0.0.1:1/", {}, "is a live camera"),
        (dot_clips[5], {"fps": 0}, "must be a number above 0"),
    ]:
        with pytest.raises(pipeline.InputError, match=message):
            count(source, **options)


def test_leaving_the_loop_early_ends_the_decoder(dot_clips):
    before = set(psutil.Process().children())
    for _ in pipeline.count_video(dot_clips[5], fps="all", counter=find_dots):
        (decoder,) = set(psutil.Process().children()) - before
        break
    assert not decoder.is_running()
