"""A decoded frame, as the rest of the pipeline gets it."""

from collections.abc import Callable
from dataclasses import dataclass

from pipeline.capture.pixels import Pixels


@dataclass(frozen=True, eq=False)
class Frame:
    """One picture from a camera, with its place in the stream and the time it was read."""

    camera: str
    index: int
    pts: float
    captured_at: float
    """The wall clock when its packet was read. For showing only, since that clock can jump."""
    read_at: float
    """The same moment on the monotonic clock."""
    pixels: Pixels
    """Shared with the capture process, and valid until `release` is called."""
    release: Callable[[], None] = lambda: None

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.size
