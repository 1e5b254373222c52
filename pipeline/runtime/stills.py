"""What the pages for setting up ask of a camera's worker, through `WorkerPool.ask`."""

from typing import NamedTuple

from ehnet.images import Picture
from pipeline.config.camera import Camera
from pipeline.config.orientation import Orientation
from pipeline.runtime.worker import Worker
from pipeline.video.snapshot import to_jpeg

QUALITY = 97


class Still(NamedTuple):
    """A camera's picture at full size, and what is needed to hide more of it later."""

    jpeg: bytes
    size: tuple[int, int]
    camera: Camera
    """The settings by which it has been hidden."""
    offset: tuple[float, float] | None
    orientation: Orientation


def orientation(worker: Worker, name: str) -> Orientation | None:
    """Returns the turn and stretch in use, whether they were set or found."""
    pipeline = worker.pipelines.get(name)
    layout = pipeline.analyzer.layout if pipeline else None
    return layout.orientation if layout else None


def take(worker: Worker, name: str) -> Still | None:
    live_view = worker.video.live_view
    if not (newest := live_view.newest.get(name) if live_view else None):
        return None
    (picture, result), camera = newest.picture(), newest.camera
    size = (picture.shape[1], picture.shape[0])
    turned = orientation(worker, name) or Orientation.given(camera.rotate, camera.aspect, size)
    return Still(to_jpeg(picture, QUALITY), size, camera, result.offset, turned)


def count(worker: Worker, name: str, picture: Picture) -> list[list[float]]:
    """Returns the points that the model in use finds in a picture."""
    points: list[list[float]] = worker.model.find_heads(picture).points.tolist()
    return points
