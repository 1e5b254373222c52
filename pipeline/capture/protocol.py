"""What a capture process and its supervisor say to each other.

The supervisor sends one `Job`, then the number of each slot it has finished with. Pictures travel
in those slots of shared memory; everything else here goes the other way, over a socket.
"""

import mmap
from dataclasses import dataclass, field

import numpy as np

MAX_MEGAPIXELS = 36
SLOT_BYTES = 3 * MAX_MEGAPIXELS * 1024 * 1024
"""Only the pages that a picture touches take memory."""


@dataclass(frozen=True)
class Position:
    """The last frame that a camera delivered, for a new process to go on from."""

    index: int
    pts: float
    read_at: float


@dataclass(frozen=True)
class Job:
    kind: str
    location: str = field(repr=False)
    rate: float | None = None
    transport: str = "tcp"
    realtime: bool = False
    threads: int = 1
    slots: int = 4
    after: Position | None = None


@dataclass(frozen=True)
class Decoded:
    position: Position
    captured_at: float
    slot: int
    shape: tuple[int, ...]


@dataclass(frozen=True)
class Alive:
    """Sent about once a second."""

    duration_s: float | None = None
    skipped: int = 0
    """Due frames lost to overload since the last message."""


@dataclass(frozen=True)
class Down:
    """A live camera gives no picture. It is being retried."""

    reason: str


@dataclass(frozen=True)
class Ended:
    """A file is over. `reason` is set if it was cut short or damaged."""

    reason: str | None = None
    failed: bool = False


Message = Decoded | Alive | Down | Ended


def slot_array(memory: mmap.mmap, slot: int, shape: tuple[int, ...]) -> np.ndarray:
    return np.ndarray(shape, np.uint8, memory, slot * SLOT_BYTES)
