"""Reading a video file."""

import re
import time
from collections.abc import Iterator

import av
from av.video.stream import VideoStream

from pipeline.capture.conversion import PictureConverter
from pipeline.capture.decoder import Decoder
from pipeline.capture.errors import SOURCE_ERRORS, explain
from pipeline.capture.frame_writer import FrameWriter
from pipeline.capture.opening import demux, open_video
from pipeline.capture.protocol import FramePosition, SourceEnded
from pipeline.capture.timeline import Sampler, Timeline


def read_file(writer: FrameWriter) -> SourceEnded:
    try:
        with open_video(writer.config) as stream:
            return FileReader(writer, stream).read()
    except SOURCE_ERRORS as error:
        return SourceEnded(explain(error, live=False), failed=True)


class FileReader:
    """Decodes a file and delivers every due frame, as fast as the parent takes them."""

    def __init__(self, writer: FrameWriter, stream: VideoStream) -> None:
        self._writer, self._stream = writer, stream
        self._timeline = Timeline(live=False)
        if stream.guessed_rate:
            self._timeline.interval_s = min(1, float(1 / stream.guessed_rate))
        self._damaged = self._packets = 0
        self._ends_broken = False
        writer.duration_s = _declared_duration(stream)

    def read(self) -> SourceEnded:
        writer, config, timeline = self._writer, self._writer.config, self._timeline
        sampler, to_picture = Sampler(config.rate), PictureConverter(self._stream)
        started_at = None
        for frame, read_at in self._frames():
            timeline.advance(frame.time, 0)
            if frame.is_corrupt:
                self._damaged, self._ends_broken = self._damaged + 1, True
                continue
            is_due = sampler.is_due(timeline.pts, timeline.interval_s)
            if not is_due or (config.after and timeline.index <= config.after.index):
                continue
            if config.realtime:
                started_at = started_at or time.monotonic() - timeline.pts
                writer.sleep(started_at + timeline.pts - time.monotonic())
                read_at = time.monotonic()
            writer.has_slot(wait=True)
            writer.write(to_picture(frame), FramePosition(timeline.index, timeline.pts, read_at))
        return self._outcome()

    def _frames(self) -> Iterator[tuple[av.VideoFrame, float]]:
        decoder = Decoder(self._stream)
        try:
            for packet in demux(self._stream):
                self._writer.heartbeat()
                if packet is None:
                    continue
                self._packets += 1
                self._ends_broken = packet.is_corrupt
                try:
                    yield from decoder.decode(packet, time.monotonic())
                except av.FFmpegError:
                    self._damaged, self._ends_broken = self._damaged + 1, True
                    self._timeline.index += 1
        except av.FFmpegError:
            self._ends_broken = True
        try:
            yield from decoder.decode(None, time.monotonic())
        except av.FFmpegError:
            self._ends_broken = True

    def _outcome(self) -> SourceEnded:
        timeline, declared_s = self._timeline, self._writer.duration_s
        if timeline.index < self._damaged:
            return SourceEnded("it holds no frame that can be decoded", failed=True)
        reached_s = timeline.pts + timeline.interval_s
        has_all = 0 < self._stream.frames <= self._packets
        is_short = declared_s and not has_all and reached_s < declared_s - 0.5
        if is_short or self._ends_broken:
            of = f" of {declared_s:.1f} s" if is_short else ""
            return SourceEnded(f"the file ended early, at {reached_s:.1f} s{of}")
        return SourceEnded(
            f"{self._damaged} damaged frames were left out" if self._damaged else None
        )


def _declared_duration(stream: VideoStream) -> float | None:
    if stream.container.format.name == "avi" and stream.frames and stream.time_base:
        return float(stream.frames * stream.time_base)
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    # The container's own duration would be the longest track's, so prefer Matroska's tag.
    if clock := re.fullmatch(r"(\d+):(\d+):(\d+(?:\.\d+)?)", stream.metadata.get("DURATION", "")):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3])
    return None
