"""A folder of a recorder's segments is read as one recording."""

import time
from zoneinfo import ZoneInfo

import av
import pytest

import pipeline
from pipeline.capture import process as process_module
from pipeline.capture.protocol import CaptureConfig, FramePosition, SourceEnded
from pipeline.capture.recording_start import recording_start
from pipeline.capture.segments import Folder
from pipeline.config.loading import build_site
from tests.support import dots, wait_until
from tests.support.capturing import read_all, shaded_clip
from tests.support.dot_counter import find_dots

B_FRAMES = {"qp": "5", "x264-params": "b-adapt=0"}


def record(folder, *names):
    """Each lasts a second, and has ten shades of its own."""
    for number, name in enumerate(names):
        shaded_clip(folder / name, range(10 * number, 10 * number + 10))


def order(location, **settings):
    folder = Folder(CaptureConfig("file", str(location), is_folder=True, **settings))
    return [(offset_s, folder.name(path)) for offset_s, path in folder.segments()]


@pytest.fixture
def night(tmp_path):
    """Two segments that overlap by a second, a gap, a damaged segment and a last one."""
    shaded_clip(tmp_path / "2026-12-31/23/59.58.mp4", range(20), options=B_FRAMES)
    shaded_clip(tmp_path / "2026-12-31/23/59.59.mp4", range(10, 30), options=B_FRAMES)
    shaded_clip(tmp_path / "2027-01-01/00/01.08.mp4", range(30, 40), options=B_FRAMES)
    (tmp_path / "2027-01-01/00/00.30.mp4").write_bytes(b"\0\0\0\x18ftypisom" + bytes(99))
    (tmp_path / "2027-01-01/00/00.30.idx").write_text("not a video")
    return tmp_path


NIGHT = [(n, round(n / 10 + 67 * (n >= 30), 4), n) for n in range(40)]


def test_gaps_stay_overlaps_count_once_and_a_damaged_segment_is_named(night, caplog):
    frames, gaps, ended = read_all(night)
    problem = "2027-01-01/00/00.30.mp4: it is not a video, or is too damaged to read"
    assert frames == NIGHT
    assert gaps == [(30, "there is no video for 67 s before 2027-01-01/00/01.08.mp4")]
    assert (ended, caplog.messages) == (SourceEnded(problem), [f"a: {problem}"])


@pytest.mark.parametrize("last", [0, 14, 18, 24, 28, 34])
def test_it_resumes_after_any_frame_with_the_same_numbers_and_times(night, last):
    frames, gaps, _ = read_all(night, 5, after=FramePosition(last, NIGHT[last][1], 0))
    assert frames == NIGHT[last + 2 :: 2]
    assert len(gaps) == (last < 30)


def test_a_crash_loses_nothing_and_only_the_segment_that_always_crashes_is_given_up(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(process_module, "RESTART_S", 0)
    record(tmp_path, *(f"ch01_20261231_22400{n}.mp4" for n in range(3)))

    def crash(process, frame):
        if frame.index in (2, 11, 12, 13):
            process._process.kill()
            process._process.wait()

    frames, _, ended = read_all(tmp_path, on_frame=crash, slots=1)
    assert frames[:14] == [(n, n / 10, n) for n in range(14)]
    assert [frame[1:] for frame in frames[-10:]] == [(n / 10, n) for n in range(20, 30)]
    assert [frame[0] for frame in frames] == list(range(len(frames)))
    assert ended == SourceEnded("ch01_20261231_224001.mp4: the capture process crashed 3 times")


def test_times_hold_over_a_crash_though_the_recorder_has_deleted_its_oldest_segment(tmp_path):
    names = [f"ch01_20261231_22400{n}.mp4" for n in range(3)]
    record(tmp_path, *names)

    def crash(process, frame):
        if frame.index == 15:
            (tmp_path / names[0]).unlink()
            process._process.kill()

    whole = [(n, n / 10, n) for n in range(30)]
    assert read_all(tmp_path, on_frame=crash, slots=1) == (whole, [], SourceEnded())


def test_a_copy_of_a_segment_is_named_and_not_counted(tmp_path):
    record(tmp_path, "20261231_224000.mp4", "20261231_224001.mp4")
    shaded_clip(tmp_path / "20261231_224000_2.mp4", [49] * 10)
    frames, _, ended = read_all(tmp_path)
    assert frames == [(n, n / 10, n) for n in range(20)]
    assert ended.reason.startswith("20261231_224000_2.mp4: most of it is left out")


def test_a_folder_with_nothing_to_read_fails(tmp_path):
    (tmp_path / "20261231_224000.mp4").write_text("no")
    ended = read_all(tmp_path).ended
    assert ended.failed
    assert ended.reason.startswith("none of its segments can be read; 20261231_224000.mp4: it is")


@pytest.mark.parametrize(("suffix", "reset"), [("mp4", 0), ("mp4", 1), ("ts", 0), ("mkv", 0)])
def test_ffmpegs_numbered_segments_follow_each_other_and_a_lost_one_leaves_a_gap(
    tmp_path, suffix, reset
):
    whole = shaded_clip(tmp_path / "whole.mp4", range(48), 4, options={"qp": "0", "g": "4"})
    (folder := tmp_path / "parts").mkdir()
    options = {"segment_time": "1", "reset_timestamps": str(reset)}
    with (
        av.open(whole) as source,
        av.open(f"{folder}/out%d.{suffix}", "w", "segment", options) as output,
    ):
        stream = output.add_stream_from_template(source.streams.video[0])
        for packet in (packet for packet in source.demux() if packet.size):
            packet.stream = stream
            output.mux(packet)
    (folder / f"out2.{suffix}").unlink()
    frames, _, ended = read_all(folder)
    assert [frame[1:] for frame in frames] == [(n / 4, n) for n in range(48) if n // 4 != 2]
    assert ended.reason == ("out3.mp4: the gap before it is guessed to be 1.0 s" if reset else None)


def test_segments_with_no_time_in_their_names_go_by_their_containers(tmp_path):
    for name, second in (("a.mp4", 30), ("b.mp4", 10)):

        def date(output, stream, second=second):
            output.metadata["creation_time"] = f"2026-12-31T22:40:{second}Z"

        shaded_clip(tmp_path / name, [0], prepare=date)
    assert order(tmp_path) == [(0, "b.mp4"), (20, "a.mp4")]


def test_the_change_to_summer_time_is_no_gap(tmp_path):
    record(tmp_path, "20260329_015959.mp4", "20260329_030000.mp4")
    site = build_site({"timezone": "Europe/Berlin", "cameras": {"a": {"source": "."}}}, tmp_path)
    camera = site.cameras["a"]
    assert camera.source.timezone == ZoneInfo("Europe/Berlin")
    assert [offset_s for offset_s, _ in order(tmp_path, timezone=camera.source.timezone)] == [0, 1]
    assert recording_start(camera, site.timezone).isoformat() == "2026-03-29T01:59:59+01:00"


@pytest.mark.parametrize(
    ("names", "patterns"),
    [
        (["ch01_20261231224000.mp4", "ch02_20261231230000.mp4"], "ch01_* or ch02_*"),
        (
            [f"2026-12-31/22/{n}.mp4" for n in ("gate/40.00", "hall/40.03", "gate/40.10")],
            "*/*/gate/* or */*/hall/*",
        ),
        (["a/20261231224000.mp4", "b/20261231224000.mp4"], "a/* or b/*"),
        (["gate1.mp4", "hall1.mp4", "gate2.mp4"], "gate* or hall*"),
    ],
)
def test_several_cameras_are_refused_with_patterns_that_choose_one(tmp_path, names, patterns):
    record(tmp_path, *names)
    frames, _, ended = read_all(tmp_path)
    assert (frames, ended.failed) == ([], True)
    assert ended.reason.endswith(f"such as {patterns}")
    assert [name for _, name in order(tmp_path / patterns.split()[0])] == [
        name.removeprefix("a/") for name in names[::2]
    ]


def test_one_camera_may_lie_in_folders_of_any_name(tmp_path):
    names = ["thursday [old]/ch01_20261231224000.mp4", "friday/ch01_20270101000000.mp4"]
    record(tmp_path, *names)
    assert order(tmp_path) == [(0, names[0]), (4800, names[1])]


def test_what_mediamtx_records_is_read_whole_and_dated(tmp_path, rtsp_server, publish):
    recording = {"record": True, "recordSegmentDuration": "1s", "recordPartDuration": "100ms"}
    names = f"{tmp_path}/recordings/%path/%Y-%m-%d_%H-%M-%S-%f"
    server = rtsp_server(pathDefaults=recording | {"recordPath": names})
    began, source = time.time(), tmp_path / "recordings"
    publish(dots.crowd_clip(tmp_path / "a.mp4", lambda _: 5, 1), server.url("gate"))
    wait_until(lambda: len(list(source.glob("gate/*"))) > 3)
    server.stop()
    max(source.glob("gate/*")).unlink()
    frames = list(pipeline.count_video(source, "all", counter=find_dots))
    assert len(frames) >= 25
    assert [(frame.frame, frame.count) for frame in frames] == [(n, 5) for n in range(len(frames))]
    assert began < frames[0].at.timestamp() < frames[-1].at.timestamp() < time.time()


def test_a_single_file_resumes_in_the_same_way(tmp_path):
    path = shaded_clip(tmp_path / "a.mp4", range(20), options=B_FRAMES)
    assert read_all(path, 5, after=FramePosition(6, 0.6, 0)).frames == NIGHT[8:20:2]
