"""Video as it really comes gives the pictures, times and counts of a clean copy."""

import http.server
import io
import itertools
import threading
import time
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from pipeline.capture.frame import Frame
from pipeline.capture.process import CaptureProcess
from pipeline.capture.protocol import CaptureConfig, SourceEnded
from tests.support import scenes

PICTURES = [scenes.picture(30, n / 10) for n in range(6)]
FINE = {"crf": "16", "preset": "ultrafast"}
X265 = FINE | {"x265-params": "log-level=none"}
MJPEG = {"qmin": "2", "qmax": "3"}


def capture(location, kind="file", limit=None, rate=None):
    """The frames, and the message that came after them."""
    process, frames = CaptureProcess("a", CaptureConfig(kind, str(location), rate)), []
    try:
        while len(frames) != limit:
            assert process.connection.poll(20)
            for item in process.receive():
                if not isinstance(item, Frame):
                    return frames, item
                frames.append((item.index, item.pts, item.pixels.to_rgb()))
                item.release()
                if len(frames) == limit:
                    break
        return frames, None
    finally:
        process.close()


def assert_like_the_original(frames, counter, originals=PICTURES):
    assert [index for index, _, _ in frames] == list(range(len(originals)))
    for (_, _, picture), original in zip(frames, originals, strict=True):
        assert picture.shape == original.shape
        assert np.abs(picture.astype(int) - original).mean() < 3.5
    clean = np.mean([counter(original).count for original in originals])
    assert np.mean([counter(picture).count for *_, picture in frames]) == pytest.approx(
        clean, abs=2.5
    )


def full_range(output, stream):
    stream.codec_context.color_range = 2


def bt709(output, stream):
    stream.codec_context.colorspace = 1


def with_other_tracks(output, stream):
    audio = output.add_stream("aac", 8000, layout="mono")
    data = output.add_data_stream("bin_data")
    silence = av.AudioFrame.from_ndarray(np.zeros((1, 16000), np.float32), "fltp", "mono")
    silence.sample_rate, silence.pts = 8000, 0
    packet = av.Packet(b"metadata")
    packet.stream, packet.pts, packet.dts, packet.time_base = data, 0, 0, Fraction(1, 10)
    output.mux([*audio.encode(silence), packet])


FORMATS = {
    "b-frames.mp4": {"options": {"crf": "16"}},
    "a.mov": {"options": FINE},
    "a.mkv": {"options": FINE},
    "a.avi": {"options": FINE},
    "b-frames.avi": {"options": {"crf": "16"}},
    "a.ts": {"options": FINE},
    "bare.h264": {"options": {"crf": "16"}},
    "hevc.mp4": {"codec": "libx265", "options": X265},
    "bare.hevc": {"codec": "libx265", "options": X265},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p", "options": MJPEG},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"crf": "10", "deadline": "realtime"}},
    "av1.mkv": {"codec": "libsvtav1", "options": {"crf": "15", "preset": "11"}},
    "10-bit.mkv": {"pix_fmt": "yuv420p10le", "options": FINE},
    "full-range.webm": {
        "codec": "libvpx-vp9",
        "options": {"crf": "10", "deadline": "realtime"},
        "prepare": full_range,
        "each": lambda frame: frame.reformat(format="yuv420p", dst_color_range=2),
    },
    "bt709.mp4": {
        "options": FINE,
        "prepare": bt709,
        "each": lambda frame: frame.reformat(format="yuv420p", dst_colorspace="itu709"),
    },
    "with sound and data.ts": {"options": FINE, "prepare": with_other_tracks},
    "12:00 日本 #1?%d.mp4": {"options": FINE},
    "wraps.ts": {"options": FINE, "times": [2**33 // 90 - 250 + 100 * n for n in range(6)]},
}


@pytest.mark.parametrize("name", FORMATS)
def test_codecs_and_containers(name, tmp_path, counter, capfd):
    frames, ended = capture(scenes.encode(tmp_path / name, PICTURES, **FORMATS[name]))
    assert "Warning:" not in capfd.readouterr().err
    assert_like_the_original(frames, counter)
    assert [pts for _, pts, _ in frames] == pytest.approx(np.arange(6) / 10, abs=0.002)
    assert (ended.reason, ended.failed) == (None, False)


def test_metadata_that_is_not_utf_8_or_not_a_duration_does_no_harm(tmp_path):
    def tag(output, stream):
        output.metadata["title"] = stream.metadata["title"] = "T?r"

    path = scenes.encode(tmp_path / "a.mkv", PICTURES, options=FINE, prepare=tag)
    content = path.read_bytes()
    assert (content.count(b"T?r"), content.count(b"00:00:00.6")) == (2, 1)
    path.write_bytes(content.replace(b"T?r", b"T\xfcr").replace(b"00:00:00.6", b"unknown:\xfc!"))
    frames, ended = capture(path)
    assert (len(frames), ended) == (6, SourceEnded())


def test_a_codec_that_ffmpeg_lacks_is_named_as_the_cause(tmp_path):
    path = scenes.encode(tmp_path / "a.mkv", PICTURES, options=FINE)
    path.write_bytes(path.read_bytes().replace(b"V_MPEG4/ISO/AVC", b"V_UNKNOWN/CODEC"))
    assert capture(path) == ([], SourceEnded("its video codec is not supported", failed=True))


def test_grey_and_an_odd_size(tmp_path, counter):
    greys = [np.dstack([cv2.cvtColor(p[:359, :639], cv2.COLOR_RGB2GRAY)] * 3) for p in PICTURES]
    frames, _ = capture(scenes.encode(tmp_path / "a.mkv", greys, "ffv1", "gray"))
    assert_like_the_original(frames, counter, greys)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotation_metadata(tmp_path, counter, degrees):
    stored = [np.rot90(picture, -degrees // 90) for picture in PICTURES]
    path = scenes.encode(
        tmp_path / "a.mp4",
        stored,
        options=FINE,
        prepare=lambda _, s: s.set_display_rotation(degrees),
    )
    assert_like_the_original(capture(path)[0], counter)


def test_non_square_pixels(tmp_path, counter):
    def widen(output, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    stored = [cv2.resize(picture, (480, 360), interpolation=cv2.INTER_AREA) for picture in PICTURES]
    path = scenes.encode(tmp_path / "a.mp4", stored, options=FINE, prepare=widen)
    assert_like_the_original(capture(path)[0], counter)


def test_interlaced_walkers_are_not_seen_twice(tmp_path, counter):
    woven = [picture.copy() for picture in PICTURES]
    for picture in woven:
        picture[1::2] = np.roll(picture[1::2], 10, 1)
    options = FINE | {"x264-params": "interlaced=1:tff=1", "flags": "+ildct"}
    frames, _ = capture(scenes.encode(tmp_path / "a.ts", woven, pix_fmt="yuv422p", options=options))
    even, odd = (frames[-1][2][start::2].astype(int) for start in (0, 1))
    assert (
        np.abs(even - odd).mean()
        < 0.6 * np.abs(woven[-1][::2].astype(int) - woven[-1][1::2]).mean()
    )
    assert counter(frames[-1][2]).count == scenes.about(30)


def test_a_variable_frame_rate_keeps_its_times(tmp_path):
    path = scenes.encode(
        tmp_path / "a.mkv", PICTURES, options=FINE, times=[0, 40, 80, 500, 540, 2000]
    )
    frames, _ = capture(path, rate=5)
    assert [(index, round(pts, 3)) for index, pts, _ in frames] == [(0, 0), (3, 0.5), (5, 2)]


def test_joined_recordings_change_size_and_go_back_in_time(tmp_path, counter):
    larger = [cv2.resize(picture, (960, 540)) for picture in PICTURES]
    parts = [
        scenes.encode(tmp_path / "a.ts", p, options=FINE).read_bytes() for p in (PICTURES, larger)
    ]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    frames, _ = capture(tmp_path / "joined.ts")
    assert_like_the_original(frames, counter, PICTURES + larger)
    assert [pts for _, pts, _ in frames] == pytest.approx(np.arange(12) / 10)


@pytest.mark.parametrize("name", ["a.mkv", "a.avi", "a.ts", "a.mp4"])
def test_a_truncated_file_gives_what_it_holds_and_says_so(tmp_path, counter, name):
    def index_first(output, stream):
        output.container_options["movflags"] = "faststart"

    prepare = index_first if name == "a.mp4" else None
    path = scenes.encode(tmp_path / name, PICTURES * 5, options=FINE | {"g": "1"}, prepare=prepare)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * 0.52)])
    frames, ended = capture(path)
    assert 13 <= len(frames) <= 16
    assert counter(frames[-1][2]).count == scenes.about(30)
    assert "ended early" in ended.reason
    assert not ended.failed


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.mp4", b"", "not a video"),
        ("notes.txt", b"some words\n" * 500, "no video"),
        (
            "huge.y4m",
            b"YUV4MPEG2 W8000 H8000 F25:1 C420\nFRAME\n" + bytes(99),
            "limit of 36 megapixels",
        ),
    ],
)
def test_what_is_no_video_is_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    frames, ended = capture(tmp_path / name)
    assert not frames
    assert ended.failed
    assert cause in ended.reason


def test_a_usb_camera_that_is_not_there_is_down():
    assert capture("/dev/video250", "usb")[1].reason == "no such file or directory"


def test_mjpeg_over_http_runs_on_the_real_clock(counter, cleanup):
    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            for picture in itertools.islice(itertools.cycle(PICTURES), 30):
                Image.fromarray(picture).save(jpeg := io.BytesIO(), "JPEG", quality=90)
                head = (
                    f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}\r\n\r\n"
                )
                self.wfile.write(head.encode() + jpeg.getvalue() + b"\r\n")
                time.sleep(0.1)

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Camera)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    cleanup(server.shutdown)
    frames, down = capture(f"http://127.0.0.1:{server.server_port}/video", "http")
    assert counter(frames[-1][2]).count == scenes.about(30)
    assert frames[-1][1] > 2
    assert down.reason
