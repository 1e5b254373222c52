"""Leaving frames undecoded changes no frame's number, time or picture."""

import zlib
from types import SimpleNamespace

import numpy as np
import pytest

from pipeline.capture.decoder import Decoder
from pipeline.capture.disposable import DisposablePackets
from pipeline.capture.feed import Feed
from pipeline.capture.live import LiveReader
from pipeline.capture.opening import demux, open_video
from pipeline.capture.protocol import CaptureConfig
from pipeline.capture.recorded import read_file
from tests.support import scenes

NOISE = np.random.default_rng(0).integers(0, 255, (64, 256, 3), np.uint8)
PICTURES = [NOISE[:, n : n + 64] for n in range(90)]
UNEVEN_MS = np.cumsum(np.random.default_rng(1).choice([9, 33, 40, 41, 170], 90)).tolist()
X264 = {"options": {"x264-params": "b-adapt=0:bframes=3:keyint=40:scenecut=0"}}


def x265(more=""):
    parameters = f"log-level=none:b-adapt=0:bframes=7:keyint=40:scenecut=0:pools=none{more}"
    return {"codec": "libx265", "options": {"preset": "veryfast", "x265-params": parameters}}


CLIPS = {
    "a.mp4": X264,
    "a.ts": X264,
    "uneven.mkv": X264 | {"times": UNEVEN_MS},
    "open.mp4": {"options": {"x264-params": "b-adapt=0:bframes=5:keyint=16:open-gop=1"}},
    "joined.ts": X264,
    "hevc.mp4": x265(),
    "hevc.ts": x265(),
    "layers.ts": x265(":temporal-layers=3"),
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p", "options": {}},
}
NOTHING_TO_SKIP = {
    "b-frames.avi": X264,
    "bare.h264": X264,
    "no-b-frames.mp4": {"options": {"preset": "ultrafast"}},
}


@pytest.fixture(scope="module", params=[*CLIPS, *NOTHING_TO_SKIP])
def clip(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("clips") / request.param
    scenes.encode(path, PICTURES, rate=25, **(CLIPS | NOTHING_TO_SKIP)[path.name])
    if path.name == "joined.ts":
        path.write_bytes(2 * path.read_bytes())
    return path


def read(play, config, monkeypatch, *, may_skip):
    """Returns what was delivered and after which packet, and how many packets were decoded."""
    delivered, decoded, decode = [], [], Decoder.decode

    def write(picture, at):
        checksum = zlib.crc32(np.ascontiguousarray(picture.arrays[0]))
        delivered.append((at.index, at.pts, checksum, decoded[-1]))

    def note(self, packet, read_at):
        decoded.append(packet and packet.pts)
        return decode(self, packet, read_at)

    writer = SimpleNamespace(
        config=config, write=write, heartbeat=lambda: None, has_slot=lambda wait: True
    )
    with monkeypatch.context() as patch:
        patch.setattr(Decoder, "decode", note)
        if not may_skip:
            patch.setattr(DisposablePackets, "is_disposable", lambda *_: False)
        ended = play(writer)
    return delivered, ended, len(decoded)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_file_gives_the_same_frames_from_fewer_packets(clip, threads, monkeypatch):
    for rate in (0.7, 5, 12.5, 24):
        config = CaptureConfig("file", str(clip), rate, threads=threads)
        (ours, ended, few), (plain, plain_ended, every) = (
            read(read_file, config, monkeypatch, may_skip=may) for may in (True, False)
        )
        assert [frame[:3] for frame in ours] == [frame[:3] for frame in plain]
        assert (ended, len(plain) > 2) == (plain_ended, True)
        if rate <= 5:
            assert few == every if clip.name in NOTHING_TO_SKIP else few < 0.85 * every


@pytest.mark.parametrize("drift", [1, 0.5])
def test_a_live_camera_gives_the_same_frames_and_none_later(clip, drift, monkeypatch):
    def play(writer):
        with open_video(writer.config) as stream:
            packets = enumerate(packet for packet in demux(stream) if packet)
            arrivals = ((packet, 1e9 + drift * n / 25) for n, packet in packets)
            LiveReader(writer)._decode(Feed.of(stream), arrivals)

    for rate in (1, 5):
        config = CaptureConfig("file", str(clip), rate)
        (ours, _, few), (plain, _, every) = (
            read(play, config, monkeypatch, may_skip=may) for may in (True, False)
        )
        assert ours == plain
        assert len(plain) >= 2
        if rate == 1:
            assert few == every if clip.name in NOTHING_TO_SKIP else few < 0.9 * every


@pytest.mark.parametrize("rate", [5, None])
def test_damage_does_not_shift_the_time_of_later_frames(tmp_path, monkeypatch, rate):
    path = scenes.encode(tmp_path / "a.ts", PICTURES, rate=25, **X264)
    whole, config = path.read_bytes(), CaptureConfig("file", str(path), rate)
    last = read(read_file, config, monkeypatch, may_skip=True)[0][-1]
    for start in np.random.default_rng(0).integers(len(whole) // 8, len(whole) * 3 // 4, 30):
        path.write_bytes(whole[:start] + bytes(1500) + whole[start + 1500 :])
        _, pts, checksum, _ = read(read_file, config, monkeypatch, may_skip=True)[0][-1]
        assert (pts, checksum) == (pytest.approx(last[1]), last[2])
