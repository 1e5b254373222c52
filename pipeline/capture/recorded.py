"""Reading a video file."""

import time
from collections.abc import Iterator

import av
from av.video.stream import VideoStream

from pipeline.capture.conversion import PictureConverter
from pipeline.capture.decoder import Decoder
from pipeline.capture.file_timing import bare_frame_rate, declared_duration
from pipeline.capture.frame_writer import FrameWriter
from pipeline.capture.opening import demux, open_video
from pipeline.capture.protocol import CaptureConfig, FramePosition, Planes, SourceDown, SourceEnded
from pipeline.capture.skipping import FrameSkipper
from pipeline.capture.timeline import Sampler, Timeline


def read_file(writer: FrameWriter) -> SourceEnded:
    with open_video(writer.config) as stream:
        writer.duration_s = declared_duration(stream)
        return FileReader(Playback(writer), stream, writer.config).read(0.0)


class Playback:
    """Delivers a recording's frames, from one file or many, as fast as the parent takes them."""

    def __init__(self, writer: FrameWriter, origin: float | None = None) -> None:
        self.writer, self.sampler, self._origin = writer, Sampler(writer.config.rate), origin
        self.timeline = Timeline(live=False, after=writer.config.after)
        self.gap: SourceDown | None = None
        """Goes out before the next frame."""
        self._started_at: float | None = None

    def deliver(self, picture: Planes, read_at: float) -> None:
        writer, timeline = self.writer, self.timeline
        if self.gap:
            writer.send(self.gap)
            self.gap = None
        if writer.config.realtime:
            self._started_at = self._started_at or time.monotonic() - timeline.pts
            writer.sleep(self._started_at + timeline.pts - time.monotonic())
            read_at = time.monotonic()
        writer.has_slot(wait=True)
        writer.write(picture, FramePosition(timeline.index, timeline.pts, read_at, self._origin))


class FileReader:
    """Decodes one file, and delivers every due frame."""

    def __init__(self, playback: Playback, stream: VideoStream, config: CaptureConfig) -> None:
        self._playback, self._stream, self._timeline = playback, stream, playback.timeline
        self._bare_rate = bare_frame_rate(stream, config)
        self._skipper = FrameSkipper(
            stream, playback.timeline, playback.sampler, is_timed=not self._bare_rate
        )
        self._damaged = self._sound = self._packets = 0
        self._ends_broken = False
        self._declared_s: float | None = None

    def read(self, offset_s: float) -> SourceEnded:
        """`offset_s` is the time of the file's first frame."""
        timeline, to_picture = self._timeline, PictureConverter(self._stream)
        rate = self._bare_rate or max(1, float(self._stream.guessed_rate or 0) or 25)
        timeline.begin_file(offset_s, 1 / rate)
        for frame, read_at in self._frames():
            if not self._sound:
                self._declared_s = declared_duration(self._stream, frame.time or 0)
            if not self._skipper.advance(frame, read_at) or frame.is_corrupt:
                self._damaged, self._ends_broken = self._damaged + 1, True
                continue
            self._sound += 1
            if self._playback.sampler.is_due(timeline.pts, timeline.interval_s) and timeline.is_new:
                self._playback.deliver(to_picture(frame), read_at)
        self._skipper.flush()
        return self._outcome(timeline.pts + timeline.interval_s - offset_s)

    def _frames(self) -> Iterator[tuple[av.VideoFrame, float]]:
        decoder = Decoder(self._stream)
        try:
            for packet in demux(self._stream):
                self._playback.writer.heartbeat()
                if packet is None:
                    continue
                self._packets += 1
                self._ends_broken = packet.is_corrupt
                try:
                    if not self._skipper.skips(packet, read_at := time.monotonic()):
                        yield from decoder.decode(packet, read_at)
                except av.FFmpegError:
                    self._damaged, self._ends_broken = self._damaged + 1, True
                    self._skipper.forget(packet)
                    self._timeline.lose_frame(takes_time=bool(self._bare_rate))
        except av.FFmpegError:
            self._ends_broken = True
        try:
            yield from decoder.decode(None, time.monotonic())
        except av.FFmpegError:
            self._ends_broken = True

    def _outcome(self, reached_s: float) -> SourceEnded:
        if not self._sound:
            return SourceEnded("it holds no frame that can be decoded", failed=True)
        declared_s, has_all = self._declared_s, 0 < self._stream.frames <= self._packets
        is_short = declared_s and not has_all and reached_s < declared_s - 0.5
        if is_short or self._ends_broken:
            of = f" of {declared_s:.1f} s" if is_short else ""
            return SourceEnded(f"the file ended early, at {reached_s:.1f} s{of}")
        return SourceEnded(
            f"{self._damaged} damaged frames were left out" if self._damaged else None
        )
