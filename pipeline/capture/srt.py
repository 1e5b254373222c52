"""Receives SRT through the system's libsrt, since the FFmpeg in PyAV's wheels is built without."""

import ctypes
import ctypes.util
import socket
import struct
from collections.abc import Generator
from functools import cache

from pipeline.capture.errors import NO_ANSWER, SourceError
from pipeline.capture.protocol import TIMEOUT_S
from pipeline.config.source import Address, srt_options

LIBRARIES = ("srt", "srt-gnutls")
REFUSED = "the sender refused the connection; check the streamid and passphrase"
MESSAGE_BYTES = 1500
# These numbers are from srt.h.
OPTIONS = {"timeout": 14, "latency": 23, "passphrase": 26, "streamid": 46}
TIMED_OUT = 16
FATAL_ONLY = 2


def receive(address: Address) -> Generator[bytes]:
    """Calls the sender, and yields its transport stream until the connection ends."""
    srt = _library()
    connection = srt.srt_create_socket()
    try:
        for name, value in (srt_options(address) | {"timeout": 1000 * TIMEOUT_S}).items():
            raw = struct.pack("i", value) if isinstance(value, int) else value.encode()
            if srt.srt_setsockflag(connection, OPTIONS[name], raw, len(raw)) < 0:
                raise SourceError(f"its {name} is not valid for SRT")
        peer = _socket_address(address)
        if srt.srt_connect(connection, peer, len(peer)) < 0:
            is_silent = srt.srt_getrejectreason(connection) == TIMED_OUT
            raise SourceError(NO_ANSWER if is_silent else REFUSED)
        message = ctypes.create_string_buffer(MESSAGE_BYTES)
        while (size := srt.srt_recv(connection, message, MESSAGE_BYTES)) > 0:
            yield message.raw[:size]
    finally:
        srt.srt_close(connection)


@cache
def _library() -> ctypes.CDLL:
    path = next(filter(None, map(ctypes.util.find_library, LIBRARIES)), None)
    if path is None:
        raise SourceError("SRT needs libsrt, which on Debian is `apt install libsrt1.5-gnutls`")
    srt = ctypes.CDLL(path)
    srt.srt_setloglevel(FATAL_ONLY)
    srt.srt_startup()
    return srt


def _socket_address(address: Address) -> bytes:
    """Returns a sockaddr_in or a sockaddr_in6, as Linux lays them out."""
    host, port = address.endpoint
    family, *_, place = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
    layout = "!H4s8x" if family == socket.AF_INET else "!H4x16s4x"
    number = socket.inet_pton(family, str(place[0]))
    return struct.pack("H", family) + struct.pack(layout, port, number)
