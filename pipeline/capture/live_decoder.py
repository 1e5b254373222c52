"""Decoding a stream that is joined in the middle, and that may lose packets."""

import av
from av.video.stream import VideoStream

from pipeline.capture.decoder import Decoder
from pipeline.capture.refresh import RefreshWatch

USUAL_KEY_FRAME_S = 2


class LiveDecoder:
    """Gives frames only while it has the pictures that they refer to.

    A frame decoded without those is a grey smear, and would count as empty.
    """

    def __init__(self, stream: VideoStream) -> None:
        self._stream, self._decoder = stream, Decoder(stream)
        self._key_frames = 0
        self.lose_place()

    def lose_place(self) -> None:
        """Call this for a packet that is left out."""
        self._is_lost, self._is_refreshed = True, False
        self._lost_at: float | None = None
        self._refresh: RefreshWatch | None = None

    def decode(self, packet: av.Packet, read_at: float) -> list[tuple[av.VideoFrame, float]] | None:
        """Returns (frame, time of arrival) pairs, or None if the packet is of no use."""
        if packet.is_keyframe:
            if self._is_lost:
                self._decoder.reset()
            self._key_frames += 1
            self._is_lost, self._is_refreshed, self._refresh = False, False, None
        if self._is_lost:
            self._watch_refresh(packet, read_at)
            return None
        try:
            return self._decoder.decode(packet, read_at)
        except av.error.InvalidDataError:
            self.lose_place()
            return None

    def is_sound(self, frame: av.VideoFrame) -> bool:
        # FFmpeg marks every frame as corrupt until it has had a key frame.
        return self._is_refreshed or not frame.is_corrupt

    def _watch_refresh(self, packet: av.Packet, read_at: float) -> None:
        """Watching decodes each packet twice, so a stream that has key frames waits for one."""
        if self._lost_at is None:
            self._lost_at = read_at
        if self._key_frames > 1 or read_at - self._lost_at < USUAL_KEY_FRAME_S:
            return
        self._refresh = self._refresh or RefreshWatch(self._stream, self._decoder)
        if self._refresh.is_whole(packet, read_at):
            self._is_lost, self._is_refreshed, self._refresh = False, True, None
