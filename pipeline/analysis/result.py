"""What flows from stage to stage: a frame in, a result out."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ehnet.counter import Heads


@dataclass(frozen=True, eq=False)
class FrameResult:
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
