"""A bug in our own decoding code is reported as one, and not blamed on the camera."""

import os

import pytest

from tests.support import wait_until

REASON = "internal error in crowdwatch, which is no fault of the source: TypeError: cannot take "


@pytest.fixture
def broken_pyav(tmp_path):
    """An environment in which `av.open` refuses its arguments, as after an incompatible release."""
    (tmp_path / "sitecustomize.py").write_text(
        "import av\n"
        "def refuse(location, **_):\n"
        "    raise TypeError(f'cannot take {location}')\n"
        "av.open = refuse\n"
    )
    folders = filter(None, (str(tmp_path), os.environ.get("PYTHONPATH")))
    return os.environ | {"PYTHONPATH": os.pathsep.join(folders)}


def test_a_live_camera_shows_the_error_raises_its_alert_and_logs_one_traceback(
    broken_pyav, redis, start_run
):
    camera = {"source": "rtsp://viewer:s3cret@127.0.0.1:9/token"}
    settings = {"redis": redis.url, "offline_alert_s": 3, "cameras": {"gate": camera}}
    run = start_run(settings, env=broken_pyav)
    wait_until(lambda: redis.alerts() and redis.state("gate") == "error")
    assert redis.key("status:gate")["reason"] == REASON + "rtsp://127.0.0.1:9"
    assert run.log.count("Traceback (most recent call last)") == 1
    assert 'opening.py", line' in run.log
    assert "gate is offline" not in run.log
    assert "s3cret" not in run.log


def test_a_file_fails_with_the_traceback(broken_pyav, redis, start_run, clips):
    cameras = {"gate": {"source": str(clips[5])}}
    run = start_run({"redis": redis.url, "cameras": cameras}, env=broken_pyav)
    assert run.process.wait(60) == 1
    assert redis.heard("status:gate")[-1]["state"] == "error"
    assert REASON + str(clips[5]) in run.log
    assert 'opening.py", line' in run.log
