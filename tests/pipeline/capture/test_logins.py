"""Every kind of login that cameras ask for works, over RTSP and over HTTP."""

import contextlib
import http.client
import socket
import socketserver
import threading

import pytest

from pipeline.capture.probe import probe
from pipeline.config.camera import Camera
from tests.support import wait_until
from tests.support.cameras import LOGIN, MjpegCamera, challenge, is_logged_in

OFFERS = [
    ["MD5"],
    ["SHA-256"],
    ["SHA-512-256-sess"],
    ["SHA-256", "MD5"],
    ["MD5", "SHA-256", "Basic"],
]


def rtsp_login(port, schemes):
    """Returns a handler that asks for a login, and then passes each request on to the port."""

    class Gate(socketserver.StreamRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as to:
                threading.Thread(target=self.pass_back, args=(to,), daemon=True).start()
                while (line := self.rfile.readline()).endswith(b"RTSP/1.0\r\n"):
                    headers = http.client.parse_headers(self.rfile)
                    if is_logged_in(headers["Authorization"], line.split()[0].decode(), schemes):
                        fields = [f"{name}: {value}\r\n" for name, value in headers.items()]
                        to.sendall(line + "".join([*fields, "\r\n"]).encode())
                    else:
                        offers = "".join(f"WWW-Authenticate: {challenge(s)}\r\n" for s in schemes)
                        refusal = f"RTSP/1.0 401 Unauthorized\r\nCSeq: {headers['CSeq']}\r\n"
                        self.wfile.write(f"{refusal}{offers}\r\n".encode())

        def pass_back(self, server):
            with contextlib.suppress(OSError):
                while data := server.recv(65536):
                    self.request.sendall(data)

    return Gate


def try_login(source, **changes):
    return probe("gate", Camera.model_validate({"source": source} | LOGIN | changes))


@pytest.mark.parametrize("schemes", OFFERS, ids="+".join)
def test_digest_over_rtsp(schemes, rtsp_server, publish, dot_clips, http_server):
    server = rtsp_server()
    publish(dot_clips[5], server.url("gate"))
    wait_until(lambda: "is publishing" in server.log.read_text())
    source = f"rtsp://127.0.0.1:{http_server(rtsp_login(server.port, schemes)).server_port}/gate"
    assert try_login(source) == (640, 360)
    assert try_login(source, password="wrong") == "the user name or password was refused"


@pytest.mark.parametrize("schemes", [["Basic"], *OFFERS], ids="+".join)
def test_basic_and_digest_over_http(schemes, http_server):
    server = http_server(type("Guarded", (MjpegCamera,), {"schemes": schemes}))
    source = f"http://127.0.0.1:{server.server_port}/video?channel=1"
    assert try_login(source) == (640, 360)
    assert try_login(source, password="wrong") == "the user name or password was refused"
