"""An address that gives one picture at a time is a live camera."""

import av
import pytest

from pipeline.bench.capacity import _record
from pipeline.capture.errors import RECORDING
from pipeline.capture.protocol import NO_PICTURE
from pipeline.config.camera import Camera as Settings
from tests.support.cameras import LOGIN, HttpCamera, StillCamera, still
from tests.support.dot_counter import find_dots


def address(server):
    return f"http://127.0.0.1:{server.server_port}/cgi-bin/snapshot.cgi?channel=1"


@pytest.mark.parametrize(("format", "scheme"), [("JPEG", "MD5"), ("PNG", "Basic")])
def test_it_is_polled_at_its_rate_on_one_connection(http_server, watch, format, scheme):
    clients = []

    class Camera(StillCamera):
        def answer(self):
            clients.append(self.client_address)
            super().answer()

    Camera.format, Camera.schemes = format, [scheme]
    watcher = watch(address(http_server(Camera)), fps=2, **LOGIN)
    assert watcher.until(lambda: len(watcher.events) >= 4).events[:4] == [
        (n / 2, 50) for n in range(4)
    ]
    assert len(set(clients)) == 1


def test_a_connection_that_is_closed_without_warning_is_no_outage(http_server, watch):
    class Camera(StillCamera):
        def answer(self):
            super().answer()
            self.close_connection = True

    watcher = watch(address(http_server(Camera)))
    assert watcher.until(lambda: len(watcher.frames) >= 4).outages == []


def test_a_picture_that_is_cut_short_is_not_counted(http_server, watch):
    class Camera(HttpCamera):
        def answer(self):
            jpeg = still(50)
            self.reply(jpeg[: len(jpeg) // 2])

    watcher = watch(address(http_server(Camera)))
    assert watcher.until(lambda: watcher.events).events == [NO_PICTURE]


def test_a_recording_is_refused(http_server, watch, dot_clips):
    class Server(HttpCamera):
        def answer(self):
            self.reply(dot_clips[5].read_bytes())

    watcher = watch(address(http_server(Server)))
    assert watcher.until(lambda: watcher.events).events == [RECORDING]


def test_the_benchmark_can_take_its_sample(http_server, tmp_path):
    camera = Settings.model_validate({"source": address(http_server(StillCamera)), "fps": 1})
    assert _record(camera, tmp_path / "sample.mkv") == 1
    with av.open(str(tmp_path / "sample.mkv")) as sample:
        assert find_dots(next(sample.decode(video=0)).to_ndarray(format="rgb24")).count == 50
