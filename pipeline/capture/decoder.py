"""Packets to frames, each with the time at which its own packet was read."""

import av
from av.video.stream import VideoStream

MAX_REORDERING = 64


class Decoder:
    """Decodes one video stream, and remembers when the packet of each frame arrived."""

    def __init__(self, stream: VideoStream) -> None:
        self._stream = stream
        self._is_avi = stream.container.format.name == "avi"
        self._read_at: dict[int, float] = {}

    def decode(self, packet: av.Packet | None, read_at: float) -> list[tuple[av.VideoFrame, float]]:
        """Returns (frame, time of arrival) pairs. Pass None at the end to flush the decoder."""
        if packet is not None and packet.pts is not None:
            self._read_at[packet.pts] = read_at
            if len(self._read_at) > MAX_REORDERING:
                del self._read_at[next(iter(self._read_at))]
        frames = self._stream.codec_context.decode(packet)
        for frame in frames:
            frame.time_base = self._stream.time_base
            if self._is_avi:
                # AVI holds no presentation times, and FFmpeg's guesses put B-frames out of order.
                frame.pts = frame.dts
        return [
            (f, read_at if f.pts is None else self._read_at.pop(f.pts, read_at)) for f in frames
        ]

    def reset(self) -> None:
        self._stream.codec_context.flush_buffers()
        self._read_at.clear()
