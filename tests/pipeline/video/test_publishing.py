"""The overlay reaches a video wall through an RTSP server."""

import signal

import av
import numpy as np

from pipeline.video.drawing import CRITICAL, POINT
from pipeline.video.privacy import HIDDEN_GREY
from tests.support import dots, wait_until

HIDDEN = [[0.8, 0.7], [1, 0.7], [1, 1], [0.8, 1]]


def wall_picture(url):
    """Plays the stream as a newly started viewer would. Returns None while there is none."""
    try:
        with av.open(url, options={"rtsp_transport": "tcp", "probesize": "32"}, timeout=10) as wall:
            return next(wall.decode(video=0)).to_ndarray(format="rgb24").astype(int)
    except (av.FFmpegError, StopIteration):
        return None


def is_near(pixels, colour):
    return np.abs(pixels - colour).max(axis=-1) < 60


def wait_for_wall(url, *, has_picture):
    def matching():
        picture = wall_picture(url)
        return picture is not None and (np.median(picture) > 20) == has_picture and [picture]

    return wait_until(matching, 60)[0]


def test_the_wall_shows_the_marks_then_that_the_camera_is_down_and_never_slows_counting(
    redis, rtsp_server, publish, start_dot_run, dot_clips
):
    cameras, wall = rtsp_server(), rtsp_server()
    url = wall.url("gate")
    overlay = f"{url}?token=s3cret"
    camera = {"source": cameras.url("gate"), "overlay": overlay, "hide": [HIDDEN]}
    run = start_dot_run({"redis": redis.url, "cameras": {"gate": camera}})
    assert is_near(wait_for_wall(url, has_picture=False)[185, 3], CRITICAL)

    gate = publish(dot_clips[5], cameras.url("gate"))
    picture = wait_for_wall(url, has_picture=True)
    assert picture.shape == (360, 640, 3)
    for x, y in np.rint(dots.crowd(5)).astype(int):
        assert is_near(picture[y - 8 : y + 8, x - 8 : x + 8], POINT).any()
    assert is_near(picture[270:, 530:], HIDDEN_GREY).all()

    gate.stop()
    assert is_near(wait_for_wall(url, has_picture=False)[185, 3], CRITICAL)
    gate.start()
    wait_for_wall(url, has_picture=True)

    wall.stop()
    fault = f"the overlay at rtsp://127.0.0.1:{wall.port}: connection refused"
    wait_until(lambda: fault in redis.key("status:gate")["faults"])
    wall.start()
    wall.process.send_signal(signal.SIGSTOP)
    assert redis.wait_for_counts("gate", 20)["count"] == 5
    wall.process.send_signal(signal.SIGCONT)
    wait_for_wall(url, has_picture=True)
    wait_until(lambda: redis.key("status:gate")["faults"] == [])
    run.stop()
    assert "s3cret" not in f"{run.log}{redis.messages}"
