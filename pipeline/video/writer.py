"""Writes H.264, to a file or to an RTSP server."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
from av.container import OutputContainer
from av.video.frame import PictureType

from ehnet.images import Picture

MARK = "written by crowdwatch"
TIME_BASE = Fraction(1, 1000)
VIDEO_ERRORS = (OSError, av.FFmpegError)
CRF = 25
SERVER_TIMEOUT_S = 3
BT601, LIMITED_RANGE = 6, 1


class H264Writer:
    """Encodes RGB pictures into an open container, each at its own time."""

    key_frame_every_s = float("inf")

    def __init__(
        self, container: OutputContainer, size: tuple[int, int], rate: float | None, crf: int = CRF
    ) -> None:
        self._container, self.source_size = container, size
        self.size = (max(2, size[0] // 2 * 2), max(2, size[1] // 2 * 2))
        self._stream = self._container.add_stream(
            "libx264",
            Fraction(rate or 25).limit_denominator(1001),
            {"preset": "ultrafast", "tune": "zerolatency", "crf": str(crf), "g": "50"},
        )
        encoder = self._stream.codec_context
        encoder.width, encoder.height = self.size
        encoder.pix_fmt, encoder.time_base, encoder.thread_count = "yuv420p", TIME_BASE, 1
        # OpenCV converts to BT.601. Without these tags, players would take HD video for BT.709.
        encoder.colorspace, encoder.color_range = BT601, LIMITED_RANGE
        self._first_pts: float | None = None
        self._tick, self._key_frame_pts = -1, -float("inf")

    def write(self, picture: Picture, pts: float) -> None:
        width, height = self.size
        is_near = 0 <= picture.shape[1] - width < 2 and 0 <= picture.shape[0] - height < 2
        sized = picture[:height, :width] if is_near else cv2.resize(picture, self.size)
        frame = av.VideoFrame.from_numpy_buffer(
            cv2.cvtColor(sized, cv2.COLOR_RGB2YUV_I420), "yuv420p"
        )
        step = 0
        if self._first_pts is None:
            self._first_pts = pts
        else:
            step = max(1, round((pts - self._first_pts) / TIME_BASE) - self._tick)
        self._tick = frame.pts = max(0, self._tick) + step
        frame.time_base = TIME_BASE
        if pts - self._key_frame_pts > self.key_frame_every_s:
            frame.pict_type, self._key_frame_pts = PictureType.I, pts
        for packet in self._stream.encode(frame):
            # Only the last frame's duration is used, and it is best guessed from the one before.
            packet.duration = step or round(1 / (self._stream.codec_context.framerate * TIME_BASE))
            self._container.mux(packet)

    def close(self) -> None:
        try:
            self._container.mux(self._stream.encode(None))
        finally:
            self._container.close()


class VideoWriter(H264Writer):
    """Writes an MP4 that plays up to its last half second even if we are killed."""

    def __init__(
        self, path: Path, size: tuple[int, int], rate: float | None, crf: int = CRF
    ) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        options = {
            "movflags": "frag_keyframe+hybrid_fragmented",
            "frag_duration": "500000",
            "flush_packets": "1",
        }
        container = av.open(str(path.absolute()), "w", format="mp4", options=options)
        container.metadata["comment"] = MARK
        super().__init__(container, size, rate, crf)


class StreamWriter(H264Writer):
    """Publishes to an RTSP server. It connects at the first `write`."""

    # A viewer that joins sees nothing until the next key frame.
    key_frame_every_s = 0.9

    def __init__(self, url: str, size: tuple[int, int], rate: float | None) -> None:
        options = {"rtsp_transport": "tcp", "timeout": str(SERVER_TIMEOUT_S * 10**6)}
        super().__init__(av.open(url, "w", format="rtsp", options=options), size, rate)


def is_ours(path: Path) -> bool:
    """Whether we wrote this file. The mark is near the start or, once closed, near the end."""
    with path.open("rb") as file:
        head = file.read(4096)
        file.seek(max(0, path.stat().st_size - 4096))
        return MARK.encode() in head + file.read()
