"""What a worker is told, and what it reports. All of it can cross a network."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ehnet.weights import Weights
from pipeline.capture.protocol import FramePosition, SourceDown, SourceEnded
from pipeline.config.base import KeyPath
from pipeline.config.camera import Camera
from pipeline.config.services import Recordings
from pipeline.messages.base import Message


@dataclass(frozen=True)
class CameraAssignment:
    """A camera to start, and where the worker before left off."""

    camera: Camera
    after: FramePosition | None = None
    line_totals: dict[str, tuple[int, int]] = field(default_factory=dict)


@dataclass(frozen=True)
class Model:
    weights: Weights
    device: str
    cores: int


@dataclass(frozen=True)
class Settings:
    recordings: Recordings
    has_dashboard: bool


class FrameReport(NamedTuple):
    """One analysed frame."""

    index_: int
    pts: float
    read_at: float
    valid_s: float
    size: tuple[int, int]
    readings: Message | None
    """What a count message says of the people, or None when the camera cannot see."""
    trouble: str | None = None
    blamed: KeyPath | None = None
    """The setting, below the camera's section, that causes the trouble."""


class ProgressReport(NamedTuple):
    """Sent when any of it is news."""

    skipped: int
    """Frames lost to overload since the last one."""
    duration_s: float | None
    overlay_fault: str | None


Report = FrameReport | ProgressReport | SourceDown | SourceEnded
