"""Cameras with few pictures, few key frames or none at all."""

import av
import numpy as np
import pytest

from pipeline.capture.live_decoder import LiveDecoder
from pipeline.capture.probe import probe
from pipeline.config.camera import Camera
from tests.support import dots, scenes, wait_until
from tests.support.cameras import MjpegCamera

QUICK = {"crf": "18", "preset": "ultrafast"}


def pictures(number):
    return [dots.picture(dots.crowd(50, n / 10)) for n in range(number)]


def test_a_picture_every_five_seconds_is_no_outage(
    rtsp_server, publish, http_server, watch, tmp_path
):
    server = rtsp_server()
    options = QUICK | {"g": "1", "x264-params": "repeat-headers=1"}
    clip = scenes.encode(
        tmp_path / "a.mp4", pictures(8), options=options, times=range(0, 40000, 5000)
    )
    publish(clip, server.url("gate"))
    wait_until(lambda: "is publishing" in server.log.read_text())
    mjpeg = http_server(type("Slow", (MjpegCamera,), {"interval_s": 5}))
    watchers = {50: watch(server.url("gate")), 5: watch(f"http://127.0.0.1:{mjpeg.server_port}")}
    for count, watcher in watchers.items():
        watcher.until(lambda watcher=watcher: len(watcher.frames) >= 3)
        assert (watcher.outages, watcher.counts) == ([], {count})


def test_the_probe_waits_for_a_key_frame_that_is_twelve_seconds_away(
    rtsp_server, publish, tmp_path
):
    server = rtsp_server()
    options = QUICK | {"g": "120", "x264-params": "repeat-headers=1"}
    publish(scenes.encode(tmp_path / "a.mp4", pictures(120), options=options), server.url("gate"))
    wait_until(lambda: "is publishing" in server.log.read_text())
    assert probe("gate", Camera.model_validate({"source": server.url("gate")})) == (640, 360)


def without_recovery_messages(source, path):
    """Copies a clip without its SEI messages, so that only its first frame is a key frame."""
    with av.open(str(source)) as clip, av.open(str(path), "w") as output:
        video = clip.streams.video[0]
        stream = output.add_stream_from_template(video)
        remover = av.BitStreamFilterContext("filter_units=remove_types=6", video, stream)
        for packet in (kept for each in clip.demux(video) for kept in remover.filter(each)):
            packet.stream, packet.is_keyframe = stream, packet.pts == 0
            output.mux(packet)
    return path


def test_intra_refresh_with_no_recovery_message_starts_with_a_whole_picture(
    rtsp_server, publish, watch, tmp_path
):
    options = QUICK | {"x264-params": "intra-refresh=1:keyint=20"}
    clip = scenes.encode(tmp_path / "a.mp4", pictures(20) * 35, options=options)
    server = rtsp_server()
    publish(without_recovery_messages(clip, tmp_path / "b.mp4"), server.url("gate"))
    wait_until(lambda: "is publishing" in server.log.read_text())
    watcher = watch(server.url("gate"), fps="all")
    assert watcher.until(lambda: len(watcher.frames) >= 25).counts == {50}


@pytest.mark.parametrize("noise", [0, 4])
def test_a_stream_that_is_never_refreshed_is_never_taken_for_whole(tmp_path, noise):
    grain = np.random.default_rng(0).normal(0, noise, (3, 360, 640, 1))
    noisy = [(p + grain[n % 3]).clip(0, 255).astype(np.uint8) for n, p in enumerate(pictures(20))]
    clip = scenes.encode(tmp_path / "a.mp4", noisy * 4, options=QUICK | {"g": "1000"})
    with av.open(str(clip)) as source:
        stream = source.streams.video[0]
        packets = [packet for packet in source.demux(stream) if packet.size][1:]
        decoder = LiveDecoder(stream)
        assert [decoder.decode(p, n / 10) for n, p in enumerate(packets)] == [None] * 79
