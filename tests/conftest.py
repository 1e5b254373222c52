import http.server
import json
import shutil
from contextlib import ExitStack
from functools import partial

import pytest
from hypothesis import settings

import ehnet
from pipeline.simulation.rtsp import Publisher, RtspServer, find_mediamtx
from tests.support import certificates, dot_counter, dots, require, scenes
from tests.support.cameras import serve
from tests.support.running import RedisServer, Run

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def counter():
    return ehnet.load(device="cpu")


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """Two seconds each of 5 and of 50 people."""
    folder = tmp_path_factory.mktemp("clips")
    return {
        count: scenes.encode(
            folder / f"{count}.mp4",
            [scenes.picture(count, n / 10) for n in range(20)],
            options={"g": "5", "preset": "ultrafast", "x264-params": "repeat-headers=1"},
        )
        for count in (5, 50)
    }


@pytest.fixture(scope="session")
def dot_clips(tmp_path_factory):
    """Two seconds each of exactly 5 and 50 dots."""
    folder = tmp_path_factory.mktemp("dots")
    return {n: dots.crowd_clip(folder / f"{n}.mp4", lambda _, n=n: n, 2) for n in (5, 50)}


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack.callback


@pytest.fixture
def issue(tmp_path_factory):
    return partial(certificates.issue, tmp_path_factory)


@pytest.fixture
def redis(tmp_path_factory, cleanup):
    require(shutil.which("redis-server"), "redis-server")
    server = RedisServer(tmp_path_factory.mktemp("redis"))
    cleanup(server.stop)
    return server


@pytest.fixture
def rtsp_server(tmp_path, cleanup):
    def start(login=None, **extra):
        require(find_mediamtx(), "mediamtx")
        server = RtspServer(tmp_path, login, **extra)
        cleanup(server.stop)
        return server

    return start


@pytest.fixture
def publish(cleanup):
    def start(clip, url):
        publisher = Publisher(clip, url)
        cleanup(publisher.stop)
        return publisher

    return start


@pytest.fixture
def start_run(tmp_path, cleanup):
    def start(settings, **options):
        run = Run(tmp_path, settings, **options)
        cleanup(run.kill)
        return run

    return start


@pytest.fixture
def start_dot_run(start_run):
    """Starts the command with the counter that finds dots, so that every count is exact."""
    return partial(start_run, command=dot_counter.COMMAND)


@pytest.fixture
def http_server(cleanup):
    def start(handler, port=0):
        server = serve(handler, port)
        cleanup(server.server_close)
        cleanup(server.shutdown)
        return server

    return start


@pytest.fixture
def webhook(http_server):
    """Starts a receiver, and returns the list in which each request's path and message collect."""

    def start(port):
        received = []

        class Receiver(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                received.append((self.path, body["message"]))
                self.send_response(200)
                self.end_headers()

        http_server(Receiver, port)
        return received

    return start
