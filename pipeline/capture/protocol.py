"""The messages between a capture process and its parent.

Pictures travel in numbered slots of shared memory, and everything else over a socket. The parent
sends one `CaptureConfig`, and then the number of each slot that it has finished with. The capture
process sends the other messages.
"""

import mmap
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import NamedTuple

import numpy as np

NO_PICTURE = "the camera is connected but sends no picture"
NO_PICTURE_S = 6
"""A camera must send a picture every 5 s, and the network may delay one a little."""
NO_KEY_FRAME_S = 32
"""The same for its key frames, every 30 s."""
TIMEOUT_S = NO_PICTURE_S + 1
"""How long a connection may be silent before it is closed."""
OPEN_TIMEOUT_S = 3 * TIMEOUT_S
"""Opening reads the first picture, and may need the start of the second."""
MAX_MEGAPIXELS = 36
SLOT_BYTES = 2 * MAX_MEGAPIXELS * 1024 * 1024
"""Only the pages that a picture touches take memory."""


class Colours(NamedTuple):
    """How YUV stands for RGB, as FFmpeg's `AVColorSpace` and `AVColorRange`.

    The default is BT.601, with black at 16 and white at 235.
    """

    space: int = 5
    range: int = 1

    @property
    def is_full_range(self) -> bool:
        return self.range == 2


class Planes(NamedTuple):
    """A decoded picture's Y, U and V. The last two have half the width and height, rounded up."""

    arrays: list[np.ndarray]
    colours: Colours


@dataclass(frozen=True)
class FramePosition:
    """A frame's number and times, from which a restarted process can resume."""

    index: int
    pts: float
    read_at: float
    origin: float | None = None
    """For a folder, the Unix time of `pts` 0. Its recorder may since have deleted that segment."""


@dataclass(frozen=True)
class CaptureConfig:
    """What a capture process is to read, and how."""

    kind: str
    location: str = field(repr=False)
    rate: float | None = None
    """Frames to deliver each second, or None for all of them."""
    transport: str = "tcp"
    realtime: bool = False
    certificates: tuple[bytes, ...] = field(default=(), repr=False)
    """The certificates to trust, in DER form, in place of the system's authorities."""
    recorded_fps: float | None = None
    """The frame rate of a file that has no timestamps."""
    is_folder: bool = False
    timezone: tzinfo = UTC
    """That of the times in a folder's names."""
    left_out: tuple[str, ...] = ()
    """The segments of a folder on which earlier processes crashed."""
    threads: int = 1
    slots: int = 4
    after: FramePosition | None = None
    """The last frame that an earlier process delivered."""


@dataclass(frozen=True)
class FrameReady:
    """A picture is ready in a slot of shared memory."""

    position: FramePosition
    captured_at: float
    slot: int
    size: tuple[int, int]
    colours: Colours


@dataclass(frozen=True)
class Heartbeat:
    """Shows, about once a second, that the capture process is still working."""

    duration_s: float | None = None
    skipped: int = 0
    """Due frames lost to overload since the last message."""


@dataclass(frozen=True)
class SourceDown:
    """A live camera gives no picture, and is being retried. Or a folder has a gap here."""

    reason: str
    traceback: str | None = None
    """Set if the cause is a bug in crowdwatch, and not the camera."""


@dataclass(frozen=True)
class SourceEnded:
    """A file is over. `reason` is set if it was cut short or damaged."""

    reason: str | None = None
    failed: bool = False
    traceback: str | None = None
    """Set if the cause is a bug in crowdwatch, and not the file."""


@dataclass(frozen=True)
class SegmentOpened:
    """Names the segment of a folder that is to blame if the process crashes now."""

    name: str


@dataclass(frozen=True)
class SegmentProblem:
    """A segment of a folder could not be read in full, or could not be placed in time."""

    name: str
    reason: str


@dataclass(frozen=True)
class InternalError:
    """Our own code raised an exception in the capture process."""

    traceback: str

    @property
    def reason(self) -> str:
        exception = self.traceback.splitlines()[-1]
        return f"internal error in crowdwatch, which is no fault of the source: {exception}"


CaptureMessage = (
    FrameReady
    | Heartbeat
    | SourceDown
    | SourceEnded
    | InternalError
    | SegmentOpened
    | SegmentProblem
)


def slot_array(memory: mmap.mmap, slot: int, size: tuple[int, int]) -> np.ndarray:
    """Returns the I420 array of a picture of this size, whose sides are padded to be even."""
    width, height = (side + side % 2 for side in size)
    return np.ndarray((height * 3 // 2, width), np.uint8, memory, slot * SLOT_BYTES)


def split_planes(i420: np.ndarray) -> list[np.ndarray]:
    """Returns views of the Y, U and V in an array of shape (3/2 height, width)."""
    height, width = len(i420) * 2 // 3, i420.shape[1]
    return [i420[:height], *i420[height:].reshape(2, height // 2, width // 2)]
