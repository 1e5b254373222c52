"""Asks an ONVIF camera where its streams are."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import requests
import zeep
from onvif.client import UsernameDigestTokenDtDiff
from onvif.transport import AsyncSafeTransport
from zeep.wsdl import Document

from pipeline.capture.errors import LoginRefused, SourceError
from pipeline.capture.http_client import HttpClient, read_body
from pipeline.config.source import Address

DEVICE_PATH = "/onvif/device_service"
BINDINGS = {
    "devicemgmt": "{http://www.onvif.org/ver10/device/wsdl}DeviceBinding",
    "media": "{http://www.onvif.org/ver10/media/wsdl}MediaBinding",
}
SETTINGS = zeep.Settings(strict=False, forbid_entities=True, forbid_external=True)
UNICAST_RTSP = {"Stream": "RTP-Unicast", "Transport": {"Protocol": "RTSP"}}
NOT_ONVIF = "it does not answer as an ONVIF camera; check the port, and that ONVIF is switched on"


@dataclass(frozen=True)
class Profile:
    """One of the streams that a camera offers."""

    token: str
    description: str


def list_streams(location: str) -> list[str]:
    """Returns a line for each stream, with the source that selects it."""
    camera = Address.parse(location, ("onvif",))
    with _media_service(camera) as media:
        return [
            f"{camera.shown}/{quote(p.token, safe='')}: {p.description}" for p in _profiles(media)
        ]


def find_stream(location: str) -> Address:
    """Returns the RTSP address of the profile that the path names, or else of the first."""
    camera = Address.parse(location, ("onvif",))
    wanted = unquote(camera.tail.strip("/"))
    with _media_service(camera) as media:
        token = next((p.token for p in _profiles(media) if wanted in ("", p.token)), None)
        if token is None:
            raise SourceError("the camera has no such stream; `check --probe` lists those it has")
        offered = urlsplit(media.GetStreamUri(StreamSetup=UNICAST_RTSP, ProfileToken=token).Uri)
        if offered.scheme not in ("rtsp", "rtsps"):
            raise SourceError("the camera points to something that is no RTSP address")
        # The reply's own host is never used. It is wrong behind a router, and gets the password.
        name = camera.endpoint[0]
        host = (f"[{name}]" if ":" in name else name) + (f":{offered.port}" if offered.port else "")
        tail = offered.path + (f"?{offered.query}" if offered.query else "")
        return replace(camera, scheme=offered.scheme, host=host, tail="/" + tail.removeprefix("/"))


class _Transport(AsyncSafeTransport):
    """Sends zeep's requests through our client, which follows no redirect and uses no proxy."""

    def __init__(self, client: HttpClient) -> None:
        super().__init__()
        self._client = client

    def post(self, address: str, message: bytes, headers: dict[str, str]) -> requests.Response:
        response = self._client.request("POST", address, message, headers)
        reply = requests.Response()
        reply.status_code, reply._content = response.status, read_body(response)
        if response.status == 401 or (response.status >= 400 and b"NotAuthorized" in reply.content):
            raise LoginRefused
        return reply


@contextmanager
def _media_service(camera: Address) -> Iterator[Any]:
    with closing(HttpClient(replace(camera, scheme="http", tail=""), ())) as client:

        def service(name: str, path: str, login: UsernameDigestTokenDtDiff | None) -> Any:
            soap = zeep.Client(_wsdl(name), login, _Transport(client), settings=SETTINGS)
            return soap.create_service(BINDINGS[name], f"{client.url}/{path.lstrip('/')}")

        try:
            login = None
            if camera.username:
                ahead = _clock_ahead(service("devicemgmt", DEVICE_PATH, None))
                password = camera.password or ""
                login = UsernameDigestTokenDtDiff(camera.username, password, ahead, use_digest=True)
            offers = service("devicemgmt", DEVICE_PATH, login).GetCapabilities(Category="Media")
            yield service("media", urlsplit(offers.Media.XAddr).path, login)
        except (zeep.exceptions.Error, AttributeError, LookupError, TypeError, ValueError):
            # zeep gives None for whatever a reply leaves out.
            raise SourceError(NOT_ONVIF) from None


@cache
def _wsdl(name: str) -> Document:
    path = files("onvif") / "wsdl" / f"{name}.wsdl"
    return Document(str(path), AsyncSafeTransport(), settings=zeep.Settings(strict=False))


def _clock_ahead(device: Any) -> timedelta:
    """A camera refuses a login whose time is a few seconds from its own, which is often wrong."""
    try:
        clock = device.GetSystemDateAndTime().UTCDateTime
    except (LoginRefused, zeep.exceptions.Fault):
        return timedelta()
    if clock is None:
        return timedelta()
    day, time = clock.Date, clock.Time
    theirs = datetime(day.Year, day.Month, day.Day, time.Hour, time.Minute, time.Second, tzinfo=UTC)
    return theirs - datetime.now(UTC)


def _profiles(media: Any) -> Iterator[Profile]:
    for profile in media.GetProfiles():
        if video := profile.VideoEncoderConfiguration:
            size = f"{video.Resolution.Width}x{video.Resolution.Height}"
            yield Profile(profile.token, f"{profile.Name!r}, {size}, {video.Encoding}")
