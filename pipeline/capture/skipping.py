"""Leaves out the decoding of frames that are not due, and that no other frame needs."""

from bisect import insort
from collections import deque
from copy import copy
from typing import NamedTuple

import av
from av.video.stream import VideoStream

from pipeline.capture.decoder import MAX_REORDERING
from pipeline.capture.disposable import DisposablePackets
from pipeline.capture.timeline import Sampler, Timeline


class _Awaited(NamedTuple):
    """A packet whose frame is not on the timeline yet. These sort in the order of showing."""

    run: int
    """Goes up each time that the timestamps go back."""
    pts: int
    read_at: float
    is_skipped: bool = False


class FrameSkipper:
    """Moves a timeline from frame to frame, including the frames that it had left undecoded.

    Frames are stored in another order than they are shown. To know whether a packet's frame will be
    due, a copy of the timeline is run through the frames that are still in the decoder.
    """

    def __init__(
        self, stream: VideoStream, timeline: Timeline, sampler: Sampler, *, is_timed: bool
    ) -> None:
        self._stream, self._timeline, self._sampler = stream, timeline, sampler
        self._is_timed, self._packets = is_timed, DisposablePackets(stream)
        self._awaited: list[_Awaited] = []
        self._overtaken: deque[int] = deque(maxlen=MAX_REORDERING)
        self._run = 0
        self._shown: _Awaited | None = None
        """The last frame on the timeline. None while the order of frames is in doubt."""

    def skips(self, packet: av.Packet, read_at: float) -> bool:
        """Whether to leave this packet out. Otherwise decode it, and `advance` for each frame."""
        is_disposable = self._packets.is_disposable(packet) and not packet.is_corrupt
        if packet.pts is None:
            self._shown = None
            return False
        self._run += self._goes_back(packet.pts, is_key=packet.is_keyframe)
        new = _Awaited(self._run, packet.pts, read_at)
        if is_disposable and not packet.is_discard and self._can_skip(new):
            new = new._replace(is_skipped=True)
        if new.is_skipped and not self._awaited:
            self._pass(new)
        else:
            insort(self._awaited, new)
        if len(self._awaited) > MAX_REORDERING:
            self._pass(self._awaited.pop(0))
        return new.is_skipped

    def advance(self, frame: av.VideoFrame, read_at: float) -> bool:
        """Moves the timeline to this decoded frame. Returns False if it comes too late for that.

        After damage, a decoder gives some frames out of order. Each would add false time.
        """
        own = next((a for a in self._awaited if a.pts == frame.pts and not a.is_skipped), None)
        if not own and frame.pts in self._overtaken:
            self._timeline.lose_frame(takes_time=False)
            return False
        while own and (earlier := self._awaited.pop(0)) is not own:
            self._pass(earlier)
        # The two fields of an interlaced frame may come as two packets.
        self._shown = None if frame.interlaced_frame else own
        self._timeline.advance(self._stamp(frame.pts), read_at)
        return True

    def forget(self, packet: av.Packet) -> None:
        """Call this for a packet that cannot be decoded, so that the next frame takes its turn."""
        self._awaited = [
            each for each in self._awaited if each.is_skipped or each.pts != packet.pts
        ]

    def flush(self) -> None:
        """Call this when no more frames will come of the packets so far."""
        while self._awaited:
            self._pass(self._awaited.pop(0))
        self._shown = None

    def _goes_back(self, pts: int, *, is_key: bool) -> bool:
        before = [self._shown, *self._awaited] if is_key else [self._shown]
        return any(each and each.run == self._run and each.pts >= pts for each in before)

    def _can_skip(self, new: _Awaited) -> bool:
        if self._sampler.rate is None or self._shown is None or self._shown.run != new.run:
            return False
        earlier = [each for each in self._awaited if each < new]
        # A B-frame is shown before a frame that was stored earlier. AVI has no times to show that.
        if self._stream.codec_context.has_b_frames and (
            earlier == self._awaited or self._stream.container.format.name == "avi"
        ):
            return False
        timeline, sampler = copy(self._timeline), copy(self._sampler)
        for each in (*earlier, new):
            timeline.advance(self._stamp(each.pts), each.read_at)
            is_due = sampler.is_due(timeline.pts, timeline.interval_s)
            # Only further packets bring a frame out of the decoder, and a live one must not wait.
            if is_due and (each is new or timeline.is_live):
                return False
        return True

    def _pass(self, awaited: _Awaited) -> None:
        """A packet that was decoded and gave no frame takes no place on the timeline."""
        if awaited.is_skipped:
            self._timeline.advance(self._stamp(awaited.pts), awaited.read_at)
            self._shown = self._shown and awaited
        else:
            self._overtaken.append(awaited.pts)

    def _stamp(self, pts: int | None) -> float | None:
        base = self._stream.time_base
        if pts is None or base is None or not self._is_timed:
            return None
        return float(pts) * base.numerator / base.denominator
