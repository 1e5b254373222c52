"""Cameras that speak HTTP, a login check for them, and a way to read any camera's frames."""

import base64
import hashlib
import http.server
import io
import itertools
import threading
import time
from urllib.request import parse_http_list, parse_keqv_list

from PIL import Image

from pipeline.capture.frame import Frame
from pipeline.capture.process import CaptureProcess, capture_config
from pipeline.config.camera import Camera
from tests.support import dots
from tests.support.dot_counter import find_dots

LOGIN = {"username": "viewer", "password": "s3cret#"}
HASHES = {"MD5": "md5", "SHA-256": "sha256", "SHA-512-256": "sha512_256"}


class Watcher:
    """Captures a camera, and keeps each frame's time and number of dots, and each outage."""

    def __init__(self, source, **settings):
        camera = Camera.model_validate({"source": source} | settings)
        self.process = CaptureProcess("gate", capture_config(camera))
        self.events = []

    @property
    def frames(self):
        return [event for event in self.events if isinstance(event, tuple)]

    @property
    def counts(self):
        return {count for _, count in self.frames}

    @property
    def outages(self):
        return [event for event in self.events if isinstance(event, str)]

    def until(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, self.events
            if self.process.connection:
                self.process.connection.poll(0.1)
            for event in self.process.receive():
                if isinstance(event, Frame):
                    self.events.append((event.pts, find_dots(event.pixels.to_rgb()).count))
                    event.release()
                else:
                    assert not event.traceback, event.traceback
                    self.events.append(event.reason)
        return self


def challenge(scheme):
    """`scheme` is Basic, or the name of a digest algorithm."""
    if scheme == "Basic":
        return 'Basic realm="camera"'
    return f'Digest realm="camera", nonce="n-{scheme}", qop="auth", algorithm={scheme}'


def is_logged_in(authorization, method, schemes):
    """Checks an Authorization header against LOGIN, by RFC 7617 and RFC 7616."""
    kind, _, rest = (authorization or "").partition(" ")
    user, password = LOGIN.values()
    if kind != "Digest":
        return "Basic" in schemes and base64.b64decode(rest).decode() == f"{user}:{password}"
    fields = parse_keqv_list(parse_http_list(rest))
    scheme = fields.get("algorithm", "MD5")

    def digest(*parts):
        name = HASHES[scheme.removesuffix("-sess")]
        return hashlib.new(name, ":".join(parts).encode()).hexdigest()

    secret, nonce = digest(user, "camera", password), f"n-{scheme}"
    if scheme.endswith("-sess"):
        secret = digest(secret, nonce, fields["cnonce"])
    request = digest(method, fields["uri"])
    expected = digest(secret, nonce, fields["nc"], fields["cnonce"], "auth", request)
    return scheme in schemes and fields["response"] == expected


def still(count, time=0, format="JPEG"):
    Image.fromarray(dots.picture(dots.crowd(count, time))).save(
        file := io.BytesIO(), format, quality=95
    )
    return file.getvalue()


class HttpCamera(http.server.BaseHTTPRequestHandler):
    """Asks for a login by each of its `schemes`, and then lets `answer` reply."""

    schemes = ()

    def do_GET(self):
        if self.schemes and not is_logged_in(
            self.headers["Authorization"], self.command, self.schemes
        ):
            self.reply(b"", 401, [("WWW-Authenticate", challenge(s)) for s in self.schemes])
        else:
            self.answer()

    def reply(self, body, status=200, headers=()):
        self.send_response(status)
        for header in (("Content-Length", len(body)), *headers):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class MjpegCamera(HttpCamera):
    """Streams pictures of five dots, `interval_s` apart."""

    interval_s = 0.1

    def answer(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        for index in itertools.count():
            jpeg = still(5, index / 10)
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
            try:
                self.wfile.write(head.encode() + jpeg + b"\r\n")
            except OSError:
                return
            time.sleep(self.interval_s)


class StillCamera(HttpCamera):
    """Gives one picture of fifty dots for each request, on a connection that it keeps open."""

    protocol_version = "HTTP/1.1"
    is_down = False
    format = "JPEG"

    def answer(self):
        if self.is_down:
            self.reply(b"", 503)
        else:
            kind = ("Content-Type", f"image/{self.format.lower()}")
            self.reply(still(50, time.monotonic(), self.format), headers=[kind])


def serve(handler, port=0):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", port), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server
