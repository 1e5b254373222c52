"""Reading a live camera."""

import queue
import threading
import time
from collections.abc import Generator
from contextlib import ExitStack, closing

import av

from pipeline.capture.connecting import open_feed
from pipeline.capture.conversion import PictureConverter
from pipeline.capture.errors import REFUSED_LOGIN, SOURCE_ERRORS, SourceError, explain
from pipeline.capture.feed import Feed
from pipeline.capture.frame_writer import FrameWriter
from pipeline.capture.live_decoder import LiveDecoder
from pipeline.capture.protocol import (
    NO_KEY_FRAME_S,
    NO_PICTURE,
    NO_PICTURE_S,
    FramePosition,
    SourceDown,
)
from pipeline.capture.skipping import FrameSkipper
from pipeline.capture.timeline import Sampler, Timeline

RETRY_S = 1
# Cameras commonly lock an account after five refusals in half an hour.
LOGIN_RETRIES_S = (60, 600)
MAX_BACKLOG_S = 0.5

DuePacket = tuple[av.Packet, float]


class LiveReader:
    """Decodes a live camera, skips frames when it falls behind, and reconnects as needed."""

    def __init__(self, writer: FrameWriter) -> None:
        self._writer = writer
        self._timeline = Timeline(live=True, after=writer.config.after)
        self._sampler = Sampler(writer.config.rate)
        self._picture_at = 0.0

    def read_forever(self) -> None:
        refusals = 0
        while True:
            self._writer.heartbeat()
            wait_s = RETRY_S
            try:
                with ExitStack() as stack:
                    with self._writer.waiting():
                        feed = stack.enter_context(open_feed(self._writer.config))
                    refusals = 0
                    self._decode(feed, stack.enter_context(closing(self._packets(feed))))
                reason = "the camera stopped sending"
            except SOURCE_ERRORS as error:
                reason = explain(error, live=True)
                if isinstance(error, REFUSED_LOGIN):
                    wait_s, refusals = LOGIN_RETRIES_S[min(refusals, 1)], refusals + 1
            self._writer.send(SourceDown(reason))
            self._writer.sleep(wait_s)

    def _decode(self, feed: Feed, packets: Generator[DuePacket]) -> None:
        decoder, to_picture = LiveDecoder(feed.stream), PictureConverter(feed.stream)
        skipper = FrameSkipper(feed.stream, self._timeline, self._sampler, is_timed=feed.is_timed)
        self._timeline.reconnect()
        is_sound = False
        for packet, arrived_at in packets:
            frames: list[tuple[av.VideoFrame, float]] | None = None
            if time.monotonic() - arrived_at > MAX_BACKLOG_S:
                decoder.lose_place()
                self._writer.skipped += 1
            elif skipper.skips(packet, arrived_at):
                frames = []
                if is_sound:
                    self._picture_at = time.monotonic()
            else:
                frames = decoder.decode(packet, arrived_at)
            if frames is None:
                skipper.flush()
                self._timeline.index += self._timeline.index >= 0
            for frame, read_at in frames or []:
                if is_sound := skipper.advance(frame, read_at) and decoder.is_sound(frame):
                    self._offer(frame, read_at, to_picture)

    def _offer(self, frame: av.VideoFrame, read_at: float, to_picture: PictureConverter) -> None:
        timeline, self._picture_at = self._timeline, time.monotonic()
        if not self._sampler.is_due(timeline.pts, timeline.interval_s):
            return
        if self._writer.has_slot(wait=False):
            self._writer.write(
                to_picture(frame), FramePosition(timeline.index, timeline.pts, read_at)
            )
        else:
            self._writer.skipped += 1

    def _packets(self, feed: Feed) -> Generator[DuePacket]:
        """Reads packets on another thread, so that their arrival times reveal any backlog."""
        arrivals: queue.SimpleQueue[DuePacket | Exception | None] = queue.SimpleQueue()
        stop = threading.Event()
        reader = threading.Thread(target=_read, args=(feed, arrivals, stop), daemon=True)
        reader.start()
        self._picture_at = packet_at = time.monotonic()
        reported_at = 0.0
        try:
            while True:
                self._writer.heartbeat()
                now = time.monotonic()
                is_silent = now - packet_at > NO_PICTURE_S
                is_blind = is_silent or now - self._picture_at > NO_PICTURE_S
                if is_blind and reported_at < self._picture_at:
                    reported_at = now
                    self._writer.send(SourceDown(NO_PICTURE))
                # At its own timeout FFmpeg would hand over the stale picture that it still holds.
                if is_silent or now - self._picture_at > NO_KEY_FRAME_S:
                    raise SourceError(NO_PICTURE)
                try:
                    arrival = arrivals.get(timeout=0.5)
                except queue.Empty:
                    continue
                if arrival is None or isinstance(arrival, Exception):
                    if self._picture_at == packet_at:
                        raise SourceError(NO_PICTURE)
                    if arrival:
                        raise arrival
                    return
                packet_at = arrival[1]
                self._writer.sleep(packet_at - time.monotonic())
                yield arrival
        finally:
            # Closing the container while it is being read would crash the process.
            stop.set()
            with self._writer.waiting():
                reader.join()


def _read(
    feed: Feed,
    arrivals: queue.SimpleQueue[DuePacket | Exception | None],
    stop: threading.Event,
) -> None:
    try:
        for packet, due_at in feed.arrivals:
            if stop.is_set():
                break
            if packet is not None:
                arrivals.put((packet, due_at))
        arrivals.put(None)
    except Exception as error:
        arrivals.put(error)
