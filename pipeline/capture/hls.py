"""Following an HLS playlist (RFC 8216)."""

import time
from collections.abc import Iterator

import m3u8

from pipeline.capture.errors import RECORDING, SourceError
from pipeline.capture.feed import Arrival
from pipeline.capture.http_client import HttpClient, join, read_body
from pipeline.capture.protocol import NO_KEY_FRAME_S, NO_PICTURE, NO_PICTURE_S, TIMEOUT_S

POLL_S = 0.5
CATCH_UP = 0.9


class Playlist:
    """Fetches each segment of a live stream as soon as it is listed.

    Segments that are already listed at the start are left out. A server goes on offering its last
    ones after its camera has died, and they must not be counted as the present.
    """

    def __init__(self, client: HttpClient, url: str, text: bytes) -> None:
        self._client, self._url = client, url
        playlist = _parse(text)
        if playlist.playlists:
            best = max(playlist.playlists, key=lambda variant: variant.stream_info.bandwidth or 0)
            self._url = join(url, best.uri)
            playlist = self._reload()
        if playlist.is_endlist:
            raise SourceError(RECORDING)
        self._take_new(playlist, after=-1)

    def data(self) -> Iterator[bytes]:
        """Yields the stream's bytes, until it ends or changes its format."""
        segments = self._segments()
        first = next(segments, None)
        if first is None:
            return
        # A later segment may take the longest time to appear, and this one must last until then.
        time.sleep(max(0, self.longest_s - (first.duration or 0)))
        if first.init_section:
            yield self._fetch(first.init_section.uri)
        yield self._fetch(first.uri)
        for segment in segments:
            if str(segment.init_section) != str(first.init_section):
                return
            yield self._fetch(segment.uri)

    def _segments(self) -> Iterator[m3u8.Segment]:
        grown_at = time.monotonic()
        while time.monotonic() - grown_at < self.longest_s + TIMEOUT_S:
            time.sleep(POLL_S)
            playlist = self._reload()
            for segment in self._take_new(playlist, self._last):
                yield segment
                grown_at = time.monotonic()
            if playlist.is_endlist:
                return
        raise SourceError(NO_PICTURE)

    def _take_new(self, playlist: m3u8.M3U8, after: int) -> list[m3u8.Segment]:
        # A low-latency playlist ends with a segment that is unfinished, and has no address yet.
        listed = [s for s in playlist.segments if s.uri and s.media_sequence > after]
        if any(s.byterange or (s.key and s.key.method != "NONE") for s in listed):
            raise SourceError("HLS with encrypted segments or byte ranges is not supported")
        self.longest_s: float = min(playlist.target_duration or 1, NO_KEY_FRAME_S)
        self._last: int = listed[-1].media_sequence if listed else after
        return [segment for segment in listed if not segment.gap_tag]

    def _reload(self) -> m3u8.M3U8:
        response = self._client.get(self._url)
        self._url = response.url
        return _parse(read_body(response))

    def _fetch(self, reference: str) -> bytes:
        return read_body(self._client.get(join(self._url, reference)))


class Pacer:
    """Spreads the packets of each segment over the time that their timestamps span."""

    def __init__(self) -> None:
        self._stamp: float | None = None
        self._due = 0.0

    def due(self, stamp: float | None, arrived_at: float, longest_s: float) -> float:
        """Returns when a packet is to be decoded. `longest_s` is the longest that a segment is."""
        step = 0.0
        if stamp is not None:
            # A jump in the timestamps is a cut between two recordings, and takes no time.
            if self._stamp is not None and 0 < stamp - self._stamp < NO_PICTURE_S:
                step = stamp - self._stamp
            self._stamp = stamp
        waiting_s = self._due - arrived_at
        if waiting_s > 3 * longest_s + NO_PICTURE_S:
            raise SourceError("the stream runs faster than the clock, so it is not live")
        # After a slow download, or with a camera whose clock runs fast, the delay would stay.
        is_behind = waiting_s > longest_s + 2 * POLL_S
        self._due = max(arrived_at, self._due + step * (CATCH_UP if is_behind else 1))
        return self._due


def paced(arrivals: Iterator[Arrival], playlist: Playlist) -> Iterator[Arrival]:
    pacer = Pacer()
    for packet, arrived_at in arrivals:
        if packet is not None:
            stamp = None if packet.dts is None else float(packet.dts * packet.time_base)
            yield packet, pacer.due(stamp, arrived_at, playlist.longest_s)


def _parse(text: bytes) -> m3u8.M3U8:
    try:
        return m3u8.loads(text.decode("utf-8-sig", "replace"))
    except (ValueError, LookupError, TypeError):
        raise SourceError("its playlist is damaged") from None
