"""Routes that show cameras: numbers, pictures, the floor and history."""

import io
import time
from typing import Annotated, Literal

import numpy as np
import shapely
from fastapi import APIRouter, HTTPException, Query, Response

from pipeline.report import Record, gather, write_csv
from pipeline.running.camera_run import CameraRun
from pipeline.sinks.drawing import draw_heat, draw_points, draw_shapes
from pipeline.sinks.history import Series
from pipeline.sinks.messages import Message, message
from pipeline.sinks.viewer import shrink, to_jpeg
from pipeline.web.context import Newest, OneCamera, Run

router = APIRouter(prefix="/api", tags=["cameras"])
Minutes = Annotated[int, Query(ge=1, le=366 * 24 * 60)]


@router.get("/cameras")
async def cameras(run: Run) -> list[Message]:
    """Each camera's status, with its newest count message as `latest`: null when none stands."""
    return [_summary(camera) for camera in run.cameras.values()]


@router.get("/groups")
async def groups(run: Run) -> list[Message]:
    """Each group's newest message."""
    return [group.latest for group in run.groups.values() if group.latest]


@router.get("/cameras/{name}/picture.jpg", response_class=Response)
def picture(
    newest: Newest,
    view: Literal["points", "heat", "plain"] = "points",
    size: Annotated[int, Query(ge=64, le=3840)] = 1280,
) -> Response:
    """The newest picture, with at most `size` pixels on its longer side."""
    shown, result = shrink(newest[0], newest[1], size)
    if view != "plain":
        if result.whole and view == "heat" and result.local_density is not None:
            draw_heat(shown, result.heads.points, result.local_density)
        elif result.whole:
            draw_points(shown, result.heads.points)
        draw_shapes(shown, result, newest[2])
    return Response(to_jpeg(shown), media_type="image/jpeg")


@router.get("/cameras/{name}/plan")
def plan(camera: OneCamera) -> Message:
    """Zones and people on the floor, in metres. A person is x, y and the density round them."""
    layout, result = camera.monitor.layout, camera.result
    if not layout or not layout.ground:
        raise HTTPException(404, "the camera has no ground section")
    people = np.zeros((0, 3))
    if camera.count and result and result.floor is not None and result.local_density is not None:
        people = np.column_stack([result.floor, result.local_density])
    origin = layout.ground.origin
    return message(
        camera_at=(layout.ground.pose.above + origin).tolist(),
        marks=[list(mark) for mark in camera.camera.ground.metres] if camera.camera.ground else [],
        zones={
            name: [
                (shapely.get_coordinates(ring) + origin).tolist()
                for ring in shapely.get_rings(shapely.get_parts(region.shape))
            ]
            for name, region in layout.regions.items()
        },
        people=people[np.isfinite(people).all(1)].round(2).tolist(),
    )


@router.get("/cameras/{name}/history")
def history(run: Run, camera: OneCamera, zone: str = "", minutes: Minutes = 60) -> Message:
    """Rows of time, count, highest count, density and peak density. Nulls are a gap."""
    record = _record(run, camera, zone, minutes)
    return message(
        step_s=record.step_s,
        rows=[list(row) for row in record.rows],
        thresholds=[{"metric": rule.metric, "level": rule.level} for rule in record.rules],
        alerts=[span.event | {"start": span.start, "end": span.end} for span in record.alerts],
    )


@router.get("/cameras/{name}/history.csv", response_class=Response)
def history_csv(run: Run, camera: OneCamera, zone: str = "", minutes: Minutes = 60) -> Response:
    """The same rows, as `crowdwatch report` writes them."""
    text = io.StringIO()
    write_csv([_record(run, camera, zone, minutes)], text)
    download = {"Content-Disposition": 'attachment; filename="history.csv"'}
    return Response(text.getvalue().encode("utf-8-sig"), headers=download, media_type="text/csv")


def _record(run: Run, camera: CameraRun, zone: str, minutes: int) -> Record:
    # The last seconds are not written yet, and would look like a gap.
    end = int(time.time()) - 2
    return gather(run.site, Series(camera.name, zone), end - 60 * minutes, end)


def _summary(camera: CameraRun) -> Message:
    latest = camera.count if camera.status["state"] in ("online", "degraded") else None
    return camera.status | {
        "caption": camera.camera.caption,
        "calibrated": camera.camera.ground is not None,
        "zones": list(camera.camera.zones),
        "count": latest["count"] if latest else None,
        "latest": latest,
    }
