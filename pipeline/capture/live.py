"""Follows a live camera for ever, reconnecting as needed."""

import queue
import threading
import time
from collections.abc import Generator
from contextlib import closing

import av
from av.video.stream import VideoStream

from pipeline.capture.decoder import Decoder
from pipeline.capture.link import Link
from pipeline.capture.opening import REFUSED_LOGIN, SourceError, demux, explain, open_video
from pipeline.capture.protocol import Down, Position
from pipeline.capture.timeline import Sampler, Timeline
from pipeline.capture.upright import Upright

RETRY_S = 1
# Cameras commonly lock an account after five refusals in half an hour.
LOGIN_RETRIES_S = (60, 600)
NO_PICTURE_S, NO_KEY_FRAME_S = 5, 30
MAX_BACKLOG_S = 0.5
NO_PICTURE = "the camera is connected but sends no picture"
# These carry no times, and FFmpeg makes some up at 25 frames a second.
UNTIMED_FORMATS = ("mpjpeg", "mjpeg", "h264", "hevc", "jpeg_pipe", "image2")

Arrival = tuple[av.Packet, float]


class LiveCamera:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._timeline = Timeline(live=True, after=link.job.after)
        self._sampler = Sampler(link.job.rate)
        self._picture_at = 0.0

    def follow(self) -> None:
        refusals = 0
        while True:
            self._link.beat()
            wait_s = RETRY_S
            try:
                with (
                    open_video(self._link.job) as stream,
                    closing(self._packets(stream)) as packets,
                ):
                    refusals = 0
                    self._decode(stream, packets)
                reason = "the camera stopped sending"
            except (av.FFmpegError, OSError, SourceError) as error:
                reason = explain(error, live=True)
                if isinstance(error, REFUSED_LOGIN):
                    wait_s, refusals = LOGIN_RETRIES_S[min(refusals, 1)], refusals + 1
            self._link.send(Down(reason))
            self._link.sleep(wait_s)

    def _decode(self, stream: VideoStream, packets: Generator[Arrival]) -> None:
        decoder, upright = Decoder(stream), Upright(stream)
        is_timed = stream.container.format.name not in UNTIMED_FORMATS
        self._timeline.reconnect()
        # Frames that lack what they refer to are grey smears, in which nobody would be found.
        needs_key_frame = True
        for packet, arrived_at in packets:
            if time.monotonic() - arrived_at > MAX_BACKLOG_S:
                needs_key_frame = True
                self._link.skipped += 1
            elif packet.is_keyframe:
                if needs_key_frame:
                    decoder.reset()
                needs_key_frame = False
            try:
                frames = None if needs_key_frame else decoder.decode(packet, arrived_at)
            except av.error.InvalidDataError:
                frames, needs_key_frame = None, True
            if frames is None and self._timeline.index >= 0:
                self._timeline.index += 1
            for frame, read_at in frames or []:
                self._timeline.advance(frame.time if is_timed else None, read_at)
                if not frame.is_corrupt:
                    self._offer(frame, read_at, upright)

    def _offer(self, frame: av.VideoFrame, read_at: float, upright: Upright) -> None:
        timeline, self._picture_at = self._timeline, time.monotonic()
        if not self._sampler.is_due(timeline.pts, timeline.interval_s):
            return
        if self._link.has_slot(wait=False):
            self._link.deliver(upright(frame), Position(timeline.index, timeline.pts, read_at))
        else:
            self._link.skipped += 1

    def _packets(self, stream: VideoStream) -> Generator[Arrival]:
        """Read on a thread of their own, so that a backlog shows here and not in the socket."""
        arrivals: queue.SimpleQueue[Arrival | Exception | None] = queue.SimpleQueue()
        stop = threading.Event()
        reader = threading.Thread(target=_read, args=(stream, arrivals, stop), daemon=True)
        reader.start()
        self._picture_at = packet_at = time.monotonic()
        reported_at = 0.0
        try:
            while True:
                self._link.beat()
                now = time.monotonic()
                if now - self._picture_at > NO_PICTURE_S and reported_at < self._picture_at:
                    reported_at = now
                    self._link.send(Down(NO_PICTURE))
                if now - packet_at > NO_PICTURE_S or now - self._picture_at > NO_KEY_FRAME_S:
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
                yield arrival
        finally:
            # Closing the container while it is being read would crash the process.
            stop.set()
            reader.join()


def _read(
    stream: VideoStream,
    arrivals: queue.SimpleQueue[Arrival | Exception | None],
    stop: threading.Event,
) -> None:
    try:
        for packet in demux(stream):
            if stop.is_set():
                break
            if packet is not None:
                arrivals.put((packet, time.monotonic()))
        arrivals.put(None)
    except Exception as error:
        arrivals.put(error)
