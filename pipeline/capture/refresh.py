"""Starting a stream that has no key frames."""

from typing import cast

import av
import numpy as np
from av.codec.context import Flags2
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from pipeline.capture.decoder import Decoder

HEAD_START_S = 1
BLOCK_PX = 16
SAME_LEVELS = 2
MISSING_GREY = 128


class RefreshWatch:
    """Finds the moment at which a decoder that began without a key frame has the whole picture.

    With intra refresh, a camera renews a strip of each picture in turn, and may never say when a
    round is complete. So a second decoder starts a little later. Their pictures differ at first,
    and agree once nothing in them depends on where each began.
    """

    def __init__(self, stream: VideoStream, decoder: Decoder) -> None:
        self._first = decoder
        self._second = cast(
            VideoCodecContext, av.CodecContext.create(stream.codec_context.name, "r")
        )
        self._second.extradata, self._second.thread_count = stream.codec_context.extradata, 1
        for context in (stream.codec_context, self._second):
            context.flags2 |= Flags2.show_all
        decoder.reset()
        self._started_at: float | None = None
        self._have_differed = False

    def is_whole(self, packet: av.Packet, read_at: float) -> bool:
        """Decodes the next packet. Once this is true, the first decoder's frames can be counted."""
        if self._started_at is None:
            self._started_at = read_at
        try:
            frames = {frame.pts: frame for frame, _ in self._first.decode(packet, read_at)}
            later = (
                self._second.decode(packet) if read_at - self._started_at >= HEAD_START_S else []
            )
        except av.error.InvalidDataError:
            return False
        return any(self._agree(frames[frame.pts], frame) for frame in later if frame.pts in frames)

    def _agree(self, first: av.VideoFrame, second: av.VideoFrame) -> bool:
        ours, theirs = (f.to_ndarray(format="gray").astype(np.int16) for f in (first, second))
        if _distance(ours, theirs).max(initial=0) > SAME_LEVELS:
            self._have_differed = True
            return False
        # Both show a part that was never sent as the same flat grey, which is no agreement.
        is_missing = _distance(ours, MISSING_GREY) <= 2 * SAME_LEVELS
        return self._have_differed and is_missing.mean() < 0.5


def _distance(picture: np.ndarray, other: np.ndarray | int) -> np.ndarray:
    """Returns the mean difference in each block."""
    rows, columns = (side // BLOCK_PX for side in picture.shape)
    difference = np.abs(picture - other)[: rows * BLOCK_PX, : columns * BLOCK_PX]
    return difference.reshape(rows, BLOCK_PX, columns, BLOCK_PX).mean(axis=(1, 3))
