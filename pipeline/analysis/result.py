"""What the analysis makes of one frame."""

from dataclasses import dataclass, field

import numpy as np

from ehnet.counter import Heads
from pipeline.messages.alert import AlertEvent
from pipeline.messages.count import PictureReading


@dataclass(frozen=True, eq=False)
class FrameResult:
    """One frame's heads, readings and open alerts. The first five fields are its `Frame`'s."""

    camera: str
    index: int
    pts: float
    captured_at: float
    read_at: float
    heads: Heads
    """The heads that are counted."""
    detected: Heads
    """Every head that the model found, including those in ignored areas."""
    fault: str | None = None
    offset: tuple[float, float] | None = (0, 0)
    """How far the view has shifted, as fractions, or None if the camera may look elsewhere."""
    reading: PictureReading | None = None
    """None when the camera cannot see."""
    floor: np.ndarray | None = None
    """Where each counted person stands, in the metres of the floor marks."""
    local_density: np.ndarray | None = None
    """People a square metre round each counted person, or 0 outside the zones."""
    alerts: list[AlertEvent] = field(default_factory=list)
    """The last event of each of the camera's open alerts."""
    valid_s: float = 0
    """How long this result stands if no other frame follows."""
    blur_mask: np.ndarray | None = None
    """For `blur_heads`, a small mask of where people may be. Without it, they may be anywhere."""

    @property
    def trusted(self) -> bool:
        """Whether this frame may clear an alert."""
        return self.reading is not None and not self.reading.degraded
