"""A file with no timestamps never gets a guessed frame rate."""

import pytest

from pipeline.capture.file_timing import NO_FRAME_RATE
from pipeline.capture.protocol import SourceEnded
from tests.support.capturing import read_all, shaded_clip

HEVC = {"codec": "libx265", "format": "hevc"}
STATED = {
    "a.264": {"format": "h264", "options": {"qp": "5"}},
    "a.265": HEVC | {"options": {"x265-params": "log-level=none:qp=5"}},
}
UNSTATED = {
    "a.265": HEVC | {"options": {"x265-params": "log-level=none:qp=5:vui-timing-info=0"}},
    "a.264": {"format": "h264", "rate": 1000},
    "a.mjpeg": {"codec": "mjpeg", "pix_fmt": "yuvj420p", "options": {"qmax": "2"}},
}


def at_rate(rate):
    return [(n, round(n / rate, 4), n) for n in range(8)]


@pytest.mark.parametrize("name", STATED)
def test_the_rate_in_the_stream_is_used_unless_another_is_given(tmp_path, name):
    path = shaded_clip(tmp_path / name, range(8), 12, **STATED[name])
    assert read_all(path) == (at_rate(12), [], SourceEnded())
    assert read_all(path, recorded_fps=0.5).frames == at_rate(0.5)


@pytest.mark.parametrize("name", UNSTATED)
def test_without_one_the_rate_has_to_be_given(tmp_path, name):
    path = shaded_clip(tmp_path / name, range(8), **UNSTATED[name])
    assert read_all(path) == ([], [], SourceEnded(NO_FRAME_RATE, failed=True))
    assert read_all(path, 4, recorded_fps=8) == (at_rate(8)[::2], [], SourceEnded())


def test_a_file_with_timestamps_keeps_them_whatever_its_suffix(tmp_path):
    path = shaded_clip(tmp_path / "a.264", range(8), format="mpeg")
    assert read_all(path, recorded_fps=25).frames == at_rate(10)
