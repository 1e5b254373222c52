"""What the dashboard and alert clips ask of a camera's worker. None means it has no such thing."""

from typing import Literal, NamedTuple

import numpy as np
import shapely

from ehnet.images import Picture
from pipeline.analysis.result import FrameResult
from pipeline.config.camera import Camera
from pipeline.messages.base import Message, message
from pipeline.runtime.worker import Worker
from pipeline.video.drawing import draw_heat, draw_points, draw_shapes
from pipeline.video.live_view import Snapshot, shrink, to_jpeg

Style = Literal["points", "heat", "plain"]


class Still(NamedTuple):
    camera: str
    jpeg: bytes
    size: tuple[int, int]
    points: np.ndarray


def picture(worker: Worker, name: str, style: Style, longest_px: int) -> bytes | None:
    if not (newest := _newest(worker, name)):
        return None
    shown, result = shrink(newest[0], newest[1], longest_px)
    if style != "plain":
        if result.whole and style == "heat" and result.local_density is not None:
            draw_heat(shown, result.heads.points, result.local_density)
        elif result.whole:
            draw_points(shown, result.heads.points)
        draw_shapes(shown, result, newest[2])
    return to_jpeg(shown)


def still(worker: Worker, name: str) -> Still | None:
    """The newest picture at full size, with every point that the model found in what it shows."""
    if not (newest := _newest(worker, name)):
        return None
    shown, result, camera = newest
    size, points = (shown.shape[1], shown.shape[0]), result.detected.points
    for polygon in camera.hide:
        points = points[~shapely.intersects_xy(shapely.Polygon(polygon), *(points / size).T)]
    return Still(name, to_jpeg(shown, 97), size, points)


def snapshots(worker: Worker, name: str, after: float, until: float) -> list[Snapshot]:
    kept = worker.pictures.live_view.snapshots(name) if worker.pictures.live_view else []
    return [snapshot for snapshot in kept if after < snapshot.result.pts <= until]


def plan(worker: Worker, name: str) -> Message | None:
    camera_pipeline = worker.pipelines.get(name)
    if not camera_pipeline or not (layout := camera_pipeline.analyzer.layout) or not layout.ground:
        return None
    people, result, marks = (
        np.zeros((0, 3)),
        camera_pipeline.result,
        camera_pipeline.camera.ground,
    )
    if result and result.floor is not None and result.local_density is not None:
        people = np.column_stack([result.floor, result.local_density])
    origin = layout.ground.origin
    return message(
        camera_at=(layout.ground.pose.above + origin).tolist(),
        marks=[list(mark) for mark in marks.metres] if marks else [],
        zones={
            zone: [
                (shapely.get_coordinates(ring) + origin).tolist()
                for ring in shapely.get_rings(shapely.get_parts(region.shape))
            ]
            for zone, region in layout.regions.items()
        },
        people=people[np.isfinite(people).all(1)].round(2).tolist(),
    )


def _newest(worker: Worker, name: str) -> tuple[Picture, FrameResult, Camera] | None:
    return worker.pictures.live_view.newest.get(name) if worker.pictures.live_view else None
