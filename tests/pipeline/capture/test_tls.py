"""A camera gets its password only once its certificate is trusted."""

import base64
import http.server
import io
import ssl
import threading

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.serialization import Encoding
from PIL import Image

from ehnet.errors import InputError
from pipeline.capture.probe import probe
from pipeline.config.camera import Camera
from pipeline.config.loading import load_site
from pipeline.simulation.rtsp import RtspServer, find_mediamtx
from tests.support import require, scenes, wait_until
from tests.support.certificates import LOOPBACK
from tests.support.running import crowdwatch

LOGIN = {"username": "viewer", "password": "s3cret#"}
AUTHORIZATION = "Basic " + base64.b64encode(b"viewer:s3cret#").decode()


class MjpegCamera(http.server.BaseHTTPRequestHandler):
    """Asks for a login and then sends pictures. Its server keeps the headers of each request."""

    def do_GET(self):
        self.server.requests.append(self.headers)
        if "Authorization" not in self.headers:
            self.server.after_request()
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()
            return
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        Image.fromarray(scenes.picture(5)).save(jpeg := io.BytesIO(), "JPEG")
        head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}\r\n\r\n"
        self.wfile.write((head.encode() + jpeg.getvalue() + b"\r\n") * 12)


@pytest.fixture
def https_camera(cleanup):
    def start(identity, then=None):
        """With `then`, that identity takes over after the first request."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(identity.path, identity.key_path)
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), MjpegCamera)
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.requests, then = [], then or identity
        server.after_request = lambda: context.load_cert_chain(then.path, then.key_path)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        cleanup(server.shutdown)
        return server

    return start


def try_camera(server, trusted=None):
    """Returns what the probe says, and the logins that reached the server."""
    source = f"https://127.0.0.1:{server.server_port}/video"
    camera = Camera.model_validate({"source": source, "certificate": trusted} | LOGIN)
    outcome = probe("gate", camera)
    return outcome, {headers["Authorization"] for headers in server.requests} - {None}


@pytest.mark.parametrize(
    "details",
    [
        {"name": "CN=camera", "listed": LOOPBACK},
        {"name": "CN=camera", "listed": x509.DNSName("ipcam.example")},
        {"name": "CN=192.0.2.64"},
        {"name": "O=No name at all", "is_authority": True},
        {"name": "CN=IP Camera", "is_expired": True},
    ],
)
def test_a_cameras_own_certificate_is_trusted_once_named_whatever_it_lists(
    https_camera, issue, details
):
    identity = issue(**details)
    server = https_camera(identity)
    reason, _ = try_camera(server)
    assert server.requests == []
    assert identity.certificate.fingerprint(hashes.SHA256()).hex(":").upper() in reason
    assert f"openssl s_client -connect 127.0.0.1:{server.server_port}" in reason
    assert "`certificate: camera.pem`" in reason

    assert try_camera(server, identity.path) == ((640, 360), {AUTHORIZATION})
    assert {headers["Host"] for headers in server.requests} == {f"127.0.0.1:{server.server_port}"}


def test_a_certificate_may_be_in_der_form(https_camera, issue, tmp_path):
    identity = issue("CN=camera")
    (tmp_path / "camera.cer").write_bytes(identity.certificate.public_bytes(Encoding.DER))
    assert try_camera(https_camera(identity), tmp_path / "camera.cer")[0] == (640, 360)


def test_another_certificate_with_the_same_names_gets_no_request(https_camera, issue):
    server = https_camera(issue("CN=camera", LOOPBACK))
    reason, _ = try_camera(server, issue("CN=camera", LOOPBACK).path)
    assert reason.startswith("its certificate is not trusted")
    assert server.requests == []


def test_every_connection_is_verified_and_not_only_the_first(https_camera, issue):
    identity = issue("CN=camera")
    server = https_camera(identity, then=issue("CN=camera"))
    reason, logins = try_camera(server, identity.path)
    assert (len(server.requests), logins) == (1, set())
    assert isinstance(reason, str)


@pytest.mark.parametrize("is_in_system_store", [False, True])
def test_an_authority_vouches_only_for_valid_certificates_that_list_the_host(
    https_camera, issue, monkeypatch, is_in_system_store
):
    authority = issue("CN=Site authority", is_authority=True)
    trusted = None if is_in_system_store else authority.path
    if is_in_system_store:
        monkeypatch.setenv("SSL_CERT_FILE", str(authority.path))
    good = issue("CN=gate", LOOPBACK, signer=authority)
    assert try_camera(https_camera(good), trusted) == ((640, 360), {AUTHORIZATION})
    for cause, identity in {
        "IP address mismatch": issue("CN=hall", x509.DNSName("hall.example"), signer=authority),
        "has expired": issue("CN=gate", LOOPBACK, signer=authority, is_expired=True),
    }.items():
        server = https_camera(identity)
        assert cause in try_camera(server, trusted)[0]
        assert server.requests == []


def test_an_rtsps_camera_is_refused_and_then_counted_once_its_certificate_is_named(
    issue, tmp_path, cleanup, publish, clips, redis, start_run
):
    require(find_mediamtx(), "mediamtx")
    identity = issue("CN=192.0.2.64")
    server = RtspServer(tmp_path, tuple(LOGIN.values()), (identity.path, identity.key_path))
    cleanup(server.stop)
    publish(clips[5], server.url("gate"))
    camera = {"source": f"rtsps://127.0.0.1:{server.tls_port}/gate"} | LOGIN
    run = start_run({"redis": redis.url, "cameras": {"gate": camera}})
    wait_until(lambda: "`certificate: camera.pem`" in str(redis.key("status:gate").get("reason")))
    assert (
        "`certificate: camera.pem`" in crowdwatch("check", run.config, "--probe", status=1).stderr
    )
    assert "is reading" not in server.log.read_text()
    run.stop()

    camera |= {"certificate": str(identity.path), "transport": "udp"}
    run.write({"redis": redis.url, "cameras": {"gate": camera}})
    run.start()
    redis.wait_for_counts("gate", 10)
    assert redis.state("gate") == "online"
    assert "[RTSPS] [session" in server.log.read_text()
    run.stop()
    assert "s3cret" not in run.log


@pytest.mark.parametrize(
    ("source", "content", "cause"),
    [
        ("rtsp://192.0.2.10/a", b"", "only an rtsps, https or rtmps source has a certificate"),
        ("rtsps://192.0.2.10/a", None, "No such file or directory"),
        ("rtsps://192.0.2.10/a", b"", "this file holds no certificate in PEM or DER form"),
        ("https://192.0.2.10/a", b"\xffwords", "this file holds no certificate in PEM or DER form"),
    ],
)
def test_a_certificate_that_cannot_work_is_a_mistake_in_the_file(tmp_path, source, content, cause):
    if content is not None:
        (tmp_path / "gate.pem").write_bytes(content)
    config = tmp_path / "cameras.yaml"
    config.write_text(f"cameras:\n  gate:\n    source: {source}\n    certificate: gate.pem\n")
    with pytest.raises(InputError) as error:
        load_site(config)
    assert str(error.value) == f"{config}:4: cameras.gate.certificate: {cause}"
