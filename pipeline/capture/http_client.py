"""HTTP requests to a camera, and to wherever its replies lead."""

import string
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse
from http.cookiejar import CookieJar
from urllib.parse import quote, urljoin, urlsplit
from urllib.request import Request

from pipeline.capture import tls
from pipeline.capture.errors import NO_STREAM, NOT_VIDEO, LoginRefused, SourceError
from pipeline.capture.http_login import HttpLogin
from pipeline.capture.protocol import OPEN_TIMEOUT_S
from pipeline.config.source import Address

MAX_REDIRECTS = 8
MAX_BODY_MB = 200
CHUNK_BYTES = 65536
REDIRECTS = (301, 302, 303, 307, 308)
HEADERS = {"User-Agent": "crowdwatch", "Accept": "*/*", "Cache-Control": "no-cache"}


class HttpClient:
    """Fetches only http and https addresses, and gives the login only to the camera itself.

    The camera itself is the scheme, host and port that the user wrote. Connections are kept open.
    """

    def __init__(self, camera: Address, trusted: tls.Certificates) -> None:
        self.url = replace(camera, username=None, password=None).url()
        self._camera, self._trusted = camera, trusted
        self._login = HttpLogin(camera.username or "", camera.password or "")
        self._cookies = CookieJar()
        self._connections: dict[str, HTTPConnection] = {}

    def get(self, url: str) -> HTTPResponse:
        """Follows redirects, and sets the reply's `url`. Read it before the next request."""
        for _ in range(MAX_REDIRECTS):
            response = self.request("GET", url)
            if response.status not in REDIRECTS:
                _check_status(response, is_camera=self._is_camera(_address(url)))
                return response
            read_body(response)
            url = join(url, response.headers.get("Location", ""))
        raise SourceError("the camera redirects without end")

    def request(
        self, method: str, url: str, body: bytes | None = None, headers: dict[str, str] = HEADERS
    ) -> HTTPResponse:
        """Logs in if the camera asks for that. It follows no redirect."""
        address = _address(url)
        response = self._send(method, address, body, headers)
        may_log_in = self._camera.username and self._is_camera(address)
        challenges = response.headers.get_all("WWW-Authenticate", [])
        if response.status == 401 and may_log_in and self._login.accept(challenges):
            read_body(response)
            response = self._send(method, address, body, headers)
        response.url = url
        return response

    def close(self) -> None:
        for connection in self._connections.values():
            connection.close()

    def _is_camera(self, address: Address) -> bool:
        return (address.scheme, address.endpoint) == (self._camera.scheme, self._camera.endpoint)

    def _send(
        self, method: str, address: Address, body: bytes | None, headers: dict[str, str]
    ) -> HTTPResponse:
        target = quote("/" + address.tail.removeprefix("/"), safe=string.punctuation)
        request = Request(address.url(), headers=headers | {"Host": address.host})
        self._cookies.add_cookie_header(request)
        fields: dict[str, str | bytes] = dict(request.header_items())
        if self._is_camera(address):
            fields.update(self._login.headers(method, target))
        connection = self._connections.pop(address.shown, None)
        with _as_source_error():
            while True:
                is_reused = connection is not None and connection.sock is not None
                if connection is None or not is_reused:
                    connection = self._connect(address)
                try:
                    connection.request(method, target, body, fields)
                    response = connection.getresponse()
                    break
                except OSError as error:
                    connection.close()
                    # A server may close an idle connection at any time.
                    if not is_reused or isinstance(error, TimeoutError):
                        raise
        self._connections[address.shown] = connection
        self._cookies.extract_cookies(response, request)
        return response

    def _connect(self, address: Address) -> HTTPConnection:
        connection = HTTPConnection(*address.endpoint, timeout=tls.TIMEOUT_S)
        if address.scheme == "https":
            connection.sock = tls.connect(address, self._trusted)
        else:
            connection.connect()
        # A server that makes HLS on demand answers only when it has the first segments.
        connection.sock.settimeout(OPEN_TIMEOUT_S)
        return connection


def _check_status(response: HTTPResponse, *, is_camera: bool) -> None:
    """Another host got no login, so its refusal locks no account and may be retried at once."""
    if is_camera and response.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        raise LoginRefused
    if response.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND):
        raise SourceError(NO_STREAM)
    if response.status >= 300:
        raise SourceError(f"the camera answered with HTTP status {response.status}")


def chunks(response: HTTPResponse) -> Iterator[bytes]:
    """Yields the body as it arrives."""
    with _as_source_error(), response:
        while chunk := response.read1(CHUNK_BYTES):
            yield chunk
        if response.length:
            raise SourceError(NOT_VIDEO)


def read_body(response: HTTPResponse) -> bytes:
    return collect(chunks(response))


def collect(parts: Iterator[bytes]) -> bytes:
    body = bytearray()
    for part in parts:
        body += part
        if len(body) > MAX_BODY_MB * 1e6:
            raise SourceError(f"the camera's reply is past the limit of {MAX_BODY_MB} MB")
    return bytes(body)


def join(base: str, reference: str) -> str:
    with _as_source_error():
        return urljoin(base, reference)


def _address(url: str) -> Address:
    """Leaves out any login that the address holds, since it did not come from the user."""
    try:
        parts = urlsplit(url)
        host = Address.parse(
            f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}", ("http", "https")
        )
    except ValueError:
        raise SourceError("the camera points to something that is no http(s) address") from None
    return replace(host, tail=parts.path + (f"?{parts.query}" if parts.query else ""))


@contextmanager
def _as_source_error() -> Iterator[None]:
    """The text of these errors can quote an address, with any token in it."""
    try:
        yield
    except (HTTPException, ValueError):
        raise SourceError(NOT_VIDEO) from None
