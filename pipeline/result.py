"""What flows from stage to stage: a frame in, a result out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ehnet.counter import Heads
from ehnet.images import Picture


@dataclass(frozen=True, eq=False)
class Frame:
    camera: str
    index: int
    pts: float
    captured_at: float
    """The wall clock when its packet was read. For showing only, since that clock can jump."""
    read_at: float
    """The same moment on the monotonic clock."""
    picture: Picture
    """Shared with the capture process, and valid until `release` is called."""
    release: Callable[[], None] = lambda: None

    @property
    def size(self) -> tuple[int, int]:
        return self.picture.shape[1], self.picture.shape[0]


@dataclass(frozen=True, eq=False)
class Result:
    camera: str
    index: int
    pts: float
    captured_at: float
    read_at: float
    heads: Heads
    """Those counted."""
    detected: Heads
    """Those in ignored areas too."""
    fault: str | None = None
    whole: dict[str, Any] | None = None
    """The whole picture's readings, or None when the camera cannot see."""
    zones: dict[str, dict[str, Any]] = field(default_factory=dict)
    lines: dict[str, dict[str, Any]] = field(default_factory=dict)
    floor: np.ndarray | None = None
    """Where each counted person stands, in the metres of the floor marks."""
    local_density: np.ndarray | None = None
    """People a square metre round each counted person; 0 outside zones."""
    alerts: list[dict[str, Any]] = field(default_factory=list)
    trusted: bool = False
    """Good enough to clear an alert."""
    valid_s: float = 0
    """How long this stands for the present if no other frame follows."""
