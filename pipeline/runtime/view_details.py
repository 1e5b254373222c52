"""What a worker has learned of a camera's view, for `WorkerPool.ask`."""

from pydantic.dataclasses import dataclass

from pipeline.messages.base import Message, Number
from pipeline.runtime.worker import Worker


@dataclass(frozen=True, kw_only=True)
class StillPoint(Message):
    """A lone point that has been counted for hours without stirring."""

    id: str
    at: tuple[Number, Number]
    """In fractions of the picture."""
    still_s: Number
    ignored: bool


@dataclass(frozen=True, kw_only=True)
class ViewDetails(Message):
    """How a camera's picture is counted, and what in it may be no person."""

    turn: int
    stretch: Number
    description: list[str]
    still_points: list[StillPoint]


def view_details(worker: Worker, name: str) -> ViewDetails | None:
    camera = worker.pipelines.get(name)
    if not camera or not (layout := camera.analyzer.layout):
        return None
    points = [
        StillPoint(id=f.id, at=f.place.tolist(), still_s=round(f.still_s), ignored=f.is_ignored)
        for f in camera.fixtures.offered()
    ]
    turn, stretch = layout.orientation
    description = camera.counter.describe()
    return ViewDetails(turn=turn, stretch=stretch, description=description, still_points=points)


def ignore_still_point(worker: Worker, name: str, point: str, is_ignored: bool) -> bool:
    """Returns whether the camera has such a point."""
    camera = worker.pipelines.get(name)
    return camera is not None and camera.fixtures.set_ignored(point, is_ignored)
