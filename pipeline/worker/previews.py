"""What the dashboard and alert clips ask of a camera's worker. None means it has no such thing."""

from typing import Literal, NamedTuple

import numpy as np
import shapely

from ehnet.images import Picture
from pipeline.config.camera import Camera
from pipeline.result import Result
from pipeline.sinks.drawing import draw_heat, draw_points, draw_shapes
from pipeline.sinks.messages import Message, message
from pipeline.sinks.viewer import Shot, shrink, to_jpeg
from pipeline.worker.worker import Worker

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


def shots(worker: Worker, name: str, after: float, until: float) -> list[Shot]:
    kept = worker.pictures.viewer.shots(name) if worker.pictures.viewer else []
    return [shot for shot in kept if after < shot.result.pts <= until]


def plan(worker: Worker, name: str) -> Message | None:
    lookout = worker.lookouts.get(name)
    if not lookout or not (layout := lookout.monitor.layout) or not layout.ground:
        return None
    people, result, marks = np.zeros((0, 3)), lookout.result, lookout.camera.ground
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


def _newest(worker: Worker, name: str) -> tuple[Picture, Result, Camera] | None:
    return worker.pictures.viewer.newest.get(name) if worker.pictures.viewer else None
