"""Where a camera's pictures come from, and how to name that without giving away a secret."""

import ipaddress
import re
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from pipeline.config.video_files import find_videos

SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps", "srt", "onvif")
ENCRYPTED = ("rtsps", "https", "rtmps")
PORTS = {"rtsps": 322, "http": 80, "https": 443, "rtmps": 443, "onvif": 80}
PORTS |= {"mqtt": 1883, "mqtts": 8883}
"""The default ports of the schemes that we connect to ourselves."""
MAX_SRT_LATENCY_MS = 5000
_HOST = r"(\[[0-9a-fA-F:.]+\]|[\w.-]+)(:\d{1,5})?(?=$|[/?])"
_UP_TO_QUERY = rf"(?:\S*?@)??(?P<host>{_HOST})(/[^?@\s]*)?(?=\?[^@\s]*=)"
"""An address without its scheme, as far as a query. Any @ after that belongs to the query."""


@dataclass(frozen=True)
class Source:
    """A camera's file, device or address, ready to be opened."""

    kind: str
    """`file`, `usb`, or one of SCHEMES."""
    shown: str
    """Safe to print. Of an address it keeps only the host, since paths can hold tokens too."""
    location: str = field(repr=False)
    certificates: tuple[bytes, ...] = field(default=(), repr=False)
    """Those to trust, in DER form. They are held here since a cluster's node may lack the file."""
    is_folder: bool = False
    """Whether a `file` is a folder of a recorder's segments, or a pattern that matches some."""
    timezone: tzinfo = field(default=UTC, hash=False)
    """That of the times in a folder's names."""

    def in_timezone(self, timezone: tzinfo) -> "Source":
        return replace(self, timezone=timezone) if self.is_folder else self

    @property
    def live(self) -> bool:
        return self.kind != "file"

    @property
    def is_attached(self) -> bool:
        """Whether it names something on this very machine."""
        host = re.sub(r"^\w+://|:\d+$", "", self.shown).strip("[]").lower()
        return self.kind == "usb" or (self.live and is_loopback(host))


@dataclass(frozen=True)
class Address:
    """A URL in parts, with the login kept apart so that it is never printed."""

    scheme: str
    host: str
    tail: str = field(repr=False)
    username: str | None = field(repr=False)
    password: str | None = field(repr=False)

    @classmethod
    def parse(cls, text: str, schemes: tuple[str, ...]) -> "Address":
        """Unlike `urlsplit`, this takes a password typed with a raw #, /, ? or @."""
        scheme, _, rest = text.strip().partition("://")
        if scheme.lower() not in schemes:
            raise ValueError(f"an address must start with {', '.join(f'{s}://' for s in schemes)}")
        before_query = re.match(_UP_TO_QUERY, rest)
        at = rest.rfind("@", 0, before_query.end() if before_query else None)
        login, place = rest[: max(at, 0)], rest[at + 1 :]
        if login and re.match(rf"(.*@)?{_HOST}[/?]", login):
            raise ValueError(
                "cannot tell the password from the host; write / as %2F in a password, "
                "and @ as %40 in a path"
            )
        host = re.match(_HOST, place)
        if not host or not _can_be_looked_up(host[1]) or int((host[2] or ":0")[1:]) > 65535:
            raise ValueError("the address has no valid host and port")
        username, colon, password = login.partition(":")
        secret = unquote(password) if colon else None
        return cls(scheme.lower(), host[0], place[host.end() :], unquote(username) or None, secret)

    @property
    def shown(self) -> str:
        return f"{self.scheme}://{self.host}"

    @property
    def endpoint(self) -> tuple[str, int]:
        parts = urlsplit(self.shown)
        return parts.hostname or "", parts.port or PORTS[self.scheme]

    def url(self, username: str | None = None, password: str | None = None) -> str:
        parts = (username or self.username or "", password or self.password or "")
        login = ":".join(quote(part, safe="") for part in parts) + "@" if any(parts) else ""
        return f"{self.scheme}://{login}{self.host}{self.tail}"


def _can_be_looked_up(name: str) -> bool:
    """Python's sockets raise UnicodeError, and not OSError, for a name such as `a..b`."""
    try:
        return bool(name.encode("idna"))
    except UnicodeError:
        return False


def parse_source(text: str, folder: Path, username: str | None, password: str | None) -> Source:
    if "://" in text:
        address = Address.parse(text, SCHEMES)
        if password and not (username or address.username):
            raise ValueError("there is a password but no username")
        if address.scheme == "srt":
            if username or address.username:
                raise ValueError("SRT has no login; give a streamid or passphrase in the address")
            srt_options(address)
        return Source(address.scheme, address.shown, address.url(username, password))
    if text.startswith(("/dev/video", "/dev/v4l/")):
        return Source("usb", text, text)
    path = folder / Path(text).expanduser()
    location = str(path.resolve())
    if path.is_file():
        return Source("file", text, location)
    if any(find_videos(location)):
        return Source("file", text, location, is_folder=True)
    if path.is_dir():
        raise ValueError(f"no videos in this folder: {path}")
    if "@" in text or re.match(r"\w+:|\d+(\.\d+){3}", text):
        raise ValueError("no such file, and an address must start with rtsp:// or http://")
    raise ValueError(f"{'no video matches' if '*' in text else 'no such file'}: {path}")


def srt_options(address: Address) -> dict[str, str | int]:
    """Returns the options in an SRT address's query, which no message may quote."""
    if not urlsplit(address.shown).port:
        raise ValueError("an SRT address needs a port")
    pairs = (pair.partition("=") for pair in address.tail.partition("?")[2].split("&") if pair)
    given = {name: unquote(value) for name, _, value in pairs}
    if given.pop("mode", "caller") != "caller":
        raise ValueError("crowdwatch calls the sender, so mode can only be caller")
    if given.keys() - {"streamid", "passphrase", "latency"}:
        raise ValueError("an SRT address takes only streamid, passphrase and latency")
    if "passphrase" in given and not 10 <= len(given["passphrase"].encode()) <= 79:
        raise ValueError("an SRT passphrase has 10 to 79 characters")
    latency = given.get("latency", "120")
    if not latency.isdecimal() or int(latency) > MAX_SRT_LATENCY_MS:
        raise ValueError(f"an SRT latency is in milliseconds, up to {MAX_SRT_LATENCY_MS}")
    return {**given, "latency": int(latency)}


def read_certificates(path: Path) -> tuple[bytes, ...]:
    """Returns each certificate of a PEM or DER file, in DER form."""
    import ssl

    content = path.read_bytes()
    blocks = re.findall(f"{ssl.PEM_HEADER}.*?{ssl.PEM_FOOTER}", content.decode("latin-1"), re.S)
    try:
        certificates = tuple(map(ssl.PEM_cert_to_DER_cert, blocks)) or (content,)
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=b"".join(certificates))
    except (ssl.SSLError, ValueError):
        raise ValueError("this file holds no certificate in PEM or DER form") from None
    return certificates


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def redact(text: str) -> str:
    """`text` with every address cut down to its host, for messages that we did not write."""
    text = re.sub(rf"://{_UP_TO_QUERY}\S*", r"://\g<host>", text)
    return re.sub(r"(\w\w+://?)(.*@)?([^/?\s]*)\S*", r"\1\3", text)
