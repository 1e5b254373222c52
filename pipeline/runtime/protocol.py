"""What a worker is told, and what it reports. All of it can be sent to another machine."""

from dataclasses import dataclass, field

from pipeline.analysis.health.known_view import KnownView
from pipeline.capture.protocol import FramePosition, SourceDown, SourceEnded
from pipeline.config.base import KeyPath
from pipeline.config.camera import Camera
from pipeline.config.services import Recordings
from pipeline.config.site import Site
from pipeline.messages.count import PictureReading


@dataclass(frozen=True)
class CameraAssignment:
    """A camera for a worker to start, and where the previous worker left off with it."""

    camera: Camera
    after: FramePosition | None = None
    line_totals: dict[str, tuple[int, int]] = field(default_factory=dict)
    known_view: KnownView | None = None


@dataclass(frozen=True)
class WorkerSettings:
    """The settings of a site that a worker needs, apart from its cameras and its model."""

    recordings: Recordings
    has_dashboard: bool

    @classmethod
    def of(cls, site: Site) -> "WorkerSettings":
        return cls(site.recordings, site.web is not None)


@dataclass(frozen=True)
class FrameReport:
    """What a worker tells the coordinator about one analysed frame."""

    index: int
    pts: float
    read_at: float
    valid_s: float
    size: tuple[int, int]
    reading: PictureReading | None
    """None when the camera cannot see."""
    trouble: str | None = None
    """What is wrong with the camera, in words for its status."""
    wrong_setting: KeyPath | None = None
    """The key, below the camera's section, that causes the trouble."""
    places: list[list[float]] = field(default_factory=list)
    """Where the counted heads are, as x and y in fractions of the picture."""


@dataclass(frozen=True)
class ProgressReport:
    """The rest of what a worker knows about a camera. It is sent only when it has changed."""

    skipped: int = 0
    """The frames lost to overload since the last such report."""
    duration_s: float | None = None
    overlay_fault: str | None = None


@dataclass(frozen=True)
class ViewReport:
    """A copy of what is known of a live camera's view, for a later run or another worker."""

    known_view: KnownView


Report = FrameReport | ProgressReport | ViewReport | SourceDown | SourceEnded
