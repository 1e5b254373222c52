"""An ONVIF camera says where its streams are, but cannot send us anywhere else."""

import pytest

from pipeline.capture.errors import LoginRefused, SourceError
from pipeline.capture.onvif import NOT_ONVIF, find_stream, list_streams
from tests.support.cameras import HttpCamera
from tests.support.onvif import onvif_camera

LOGIN = "viewer:s3cret%23@"
STREAM = "rtsp://127.0.0.1:8554/{}?a=1&b=2"


@pytest.fixture
def source(http_server):
    return lambda handler: f"onvif://{LOGIN}127.0.0.1:{http_server(handler).server_port}"


@pytest.fixture
def other_host(http_server):
    """Returns its host and port, and the list of the connections that it gets."""
    connections = []

    class Recorder(HttpCamera):
        def handle(self):
            connections.append(self.client_address)

    return f"127.0.0.1:{http_server(Recorder).server_port}", connections


@pytest.mark.parametrize("schemes", [[], ["SHA-256", "MD5"]], ids=["token", "digest"])
def test_streams_are_listed_and_chosen_although_the_cameras_clock_is_wrong(source, schemes):
    camera = source(onvif_camera(STREAM, schemes=schemes))
    shown = camera.replace(LOGIN, "")
    assert list_streams(camera) == [
        f"{shown}/main: 'Large', 1920x1080, H264",
        f"{shown}/sub%201: 'Small', 640x360, H264",
    ]
    assert find_stream(camera).url() == f"rtsp://{LOGIN}127.0.0.1:8554/main?a=1&b=2"
    assert find_stream(f"{camera}/sub%201").tail == "/sub1?a=1&b=2"
    with pytest.raises(SourceError, match="no such stream"):
        find_stream(f"{camera}/third")
    with pytest.raises(LoginRefused):
        find_stream(camera.replace("s3cret", "wrong"))


def test_the_hosts_in_its_replies_are_never_used(source, other_host):
    host, connections = other_host
    camera = source(onvif_camera("rtsp://a:b@127.0.0.2:8554/live", media_host=host))
    assert find_stream(camera).url() == f"rtsp://{LOGIN}127.0.0.1:8554/live"
    assert connections == []


def test_a_redirect_is_not_followed(source, other_host):
    host, connections = other_host

    class Redirect(onvif_camera(STREAM)):
        def answer(self):
            self.reply(b"", 307, [("Location", f"http://{host}/onvif/device_service")])

    with pytest.raises(SourceError, match=NOT_ONVIF):
        find_stream(source(Redirect))
    assert connections == []


def test_a_reply_cannot_lead_to_a_local_file(source, tmp_path):
    (secret := tmp_path / "secret").write_text("words")
    with pytest.raises(SourceError, match="no RTSP address"):
        find_stream(source(onvif_camera(f"file://{secret}")))
    prolog = f'<!DOCTYPE s [<!ENTITY secret SYSTEM "file://{secret}">]>'
    with pytest.raises(SourceError, match=NOT_ONVIF):
        find_stream(source(onvif_camera("rtsp://127.0.0.1/&secret;", prolog=prolog)))


def test_a_web_page_is_not_an_onvif_camera(source):
    class Page(onvif_camera(STREAM)):
        def answer(self):
            self.reply(b"<html><body>Welcome</body></html>")

    with pytest.raises(SourceError, match=NOT_ONVIF):
        find_stream(source(Page))
