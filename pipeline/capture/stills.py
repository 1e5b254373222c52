"""Polling an address that gives one picture for each request."""

import time
from collections.abc import Iterator
from fractions import Fraction

import av

from pipeline.capture.feed import Arrival
from pipeline.capture.http_client import HttpClient, read_body

TICKS_PER_S = 1000
MAX_RATE = 25
MAX_INTERVAL_S = 4
"""Even at a low `fps` it is asked this often, so that an outage shows as soon as any camera's."""


def poll(client: HttpClient, rate: float | None) -> Iterator[Arrival]:
    """Yields each picture as a packet, stamped with the time at which it was due."""
    interval_s = min(1 / min(rate or MAX_RATE, MAX_RATE), MAX_INTERVAL_S)
    started_at, turn = time.monotonic(), 0
    while True:
        packet = av.Packet(read_body(client.get(client.url)))
        packet.pts, packet.is_keyframe = round(turn * interval_s * TICKS_PER_S), True
        packet.time_base = Fraction(1, TICKS_PER_S)
        yield packet if packet.size else None, time.monotonic()
        turn = max(turn + 1, int((time.monotonic() - started_at) / interval_s))
        time.sleep(max(0, started_at + turn * interval_s - time.monotonic()))
