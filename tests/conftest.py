import shutil
from contextlib import ExitStack

import pytest
from hypothesis import settings

import ehnet
from pipeline.simulation.rtsp import Publisher, RtspServer, find_mediamtx
from tests.support import require, scenes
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


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack.callback


@pytest.fixture
def redis(tmp_path_factory, cleanup):
    require(shutil.which("redis-server"), "redis-server")
    server = RedisServer(tmp_path_factory.mktemp("redis"))
    cleanup(server.stop)
    return server


@pytest.fixture
def rtsp_server(tmp_path, cleanup):
    def start(login=None):
        require(find_mediamtx(), "mediamtx")
        server = RtspServer(tmp_path, login)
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
