"""What the dashboard and alert clips ask of a camera's worker, through `WorkerPool.ask`.

Each function returns None if the worker has nothing to show for that camera.
"""

import time
from typing import Literal, NamedTuple

import numpy as np
import shapely
from pydantic.dataclasses import dataclass

from pipeline.analysis.result import FrameResult
from pipeline.config.camera import Camera
from pipeline.messages.base import Message, Number
from pipeline.runtime.worker import Worker
from pipeline.video.drawing import draw_heat, draw_points, draw_shapes, label_corner
from pipeline.video.held_frame import HeldFrame
from pipeline.video.snapshot import Snapshot, to_jpeg

Style = Literal["points", "heat", "plain"]
PICTURE_GRACE_S = 3
"""A picture is current for this much longer than its count, since it takes longer to be shown."""
Point = tuple[Number, Number]


@dataclass(frozen=True, kw_only=True)
class FloorPlan(Message):
    """A camera's floor in metres. A person is an x, a y and the density round them."""

    camera_at: Point
    marks: list[Point]
    zones: dict[str, list[list[Point]]]
    people: list[tuple[float, float, float]]


@dataclass(frozen=True)
class Label:
    """The name of a line, or of a zone with its count, and its place in fractions of a picture."""

    text: str
    at: Point


class Preview(NamedTuple):
    """A camera's newest picture, and for how much longer it counts as current."""

    frame: int
    current_s: float
    still_points: int
    """How many points have not moved for hours, and are not ignored."""
    labels: list[Label]
    jpeg: bytes | None


def picture(
    worker: Worker,
    name: str,
    style: Style,
    longest_px: int,
    has_frame: int | None = None,
    *,
    draws_labels: bool = True,
) -> Preview | None:
    """The JPEG is left out if the newest frame is `has_frame`.

    The dashboard writes the labels itself, so that they can be read at any size.
    """
    if not (newest := _newest(worker, name)):
        return None
    result, camera = newest.result, newest.camera
    # A recording waits for the model, so its newest picture is never behind its count.
    age_s = time.monotonic() - result.read_at if camera.source.live else 0
    current_s = result.valid_s + PICTURE_GRACE_S - age_s
    pipeline = worker.pipelines.get(name)
    still = sum(not each.is_ignored for each in pipeline.fixtures.offered()) if pipeline else 0
    if result.index == has_frame:
        return Preview(result.index, current_s, still, [], None)
    shown, result = newest.picture(longest_px)
    if style != "plain":
        if result.reading and style == "heat" and result.local_density is not None:
            draw_heat(shown, result.heads.points, result.local_density)
        elif result.reading:
            draw_points(shown, result.heads.points, is_bold=True)
        draw_shapes(shown, result, camera, has_labels=draws_labels)
    return Preview(result.index, current_s, still, _labels(result, camera), to_jpeg(shown))


def snapshots(worker: Worker, name: str, after: float, until: float) -> list[Snapshot]:
    kept = worker.video.live_view.snapshots(name) if worker.video.live_view else []
    return [snapshot for snapshot in kept if after < snapshot.result.pts <= until]


def plan(worker: Worker, name: str) -> FloorPlan | None:
    camera = worker.pipelines.get(name)
    if not camera or not (layout := camera.analyzer.layout) or not layout.ground:
        return None
    people, result, marks = (
        np.zeros((0, 3)),
        camera.result,
        camera.camera.ground,
    )
    if result and result.floor is not None and result.local_density is not None:
        people = np.column_stack([result.floor, result.local_density])
    origin = layout.ground.origin
    return FloorPlan(
        camera_at=(layout.ground.pose.above + origin).tolist(),
        marks=marks.metres if marks else [],
        zones={
            zone: [
                (shapely.get_coordinates(ring) + origin).tolist()
                for ring in shapely.get_rings(shapely.get_parts(region.shape))
            ]
            for zone, region in layout.regions.items()
        },
        people=people[np.isfinite(people).all(1)].round(2).tolist(),
    )


def _labels(result: FrameResult, camera: Camera) -> list[Label]:
    readings = result.reading.zones if result.reading else {}
    zones = [
        Label(
            f"{name}: {readings[name].count}" if name in readings else name,
            label_corner(np.array(zone.polygon)).tolist(),
        )
        for name, zone in camera.zones.items()
    ]
    return zones + [Label(name, line.points[0]) for name, line in camera.lines.items()]


def _newest(worker: Worker, name: str) -> HeldFrame | None:
    return worker.video.live_view.newest.get(name) if worker.video.live_view else None
