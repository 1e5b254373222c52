"""Routes that show cameras: numbers, pictures, the floor and history."""

import io
import time
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response

from pipeline.messages.base import Message, message
from pipeline.reports.history import Record, gather, write_csv
from pipeline.runtime import previews
from pipeline.runtime.camera_state import CameraState
from pipeline.storage.history import Series
from pipeline.web.context import NO_PICTURE, OneCamera, Run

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
    run: Run,
    camera: OneCamera,
    view: previews.Style = "points",
    size: Annotated[int, Query(ge=64, le=3840)] = 1280,
) -> Response:
    """The newest picture, with at most `size` pixels on its longer side."""
    if not (jpeg := run.pool.ask(camera.name, previews.picture, view, size)):
        raise HTTPException(404, NO_PICTURE)
    return Response(jpeg, media_type="image/jpeg")


@router.get("/cameras/{name}/plan")
def plan(run: Run, camera: OneCamera) -> Message:
    """Zones and people on the floor, in metres. A person is x, y and the density round them."""
    if not (floor := run.pool.ask(camera.name, previews.plan)):
        raise HTTPException(404, "the camera has no ground section, or no picture yet")
    return floor if camera.count else floor | {"people": []}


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


def _record(run: Run, camera: CameraState, zone: str, minutes: int) -> Record:
    # The last seconds are not written yet, and would look like a gap.
    end = int(time.time()) - 2
    return gather(run.site, Series(camera.name, zone), end - 60 * minutes, end)


def _summary(camera: CameraState) -> Message:
    latest = camera.count if camera.status["state"] in ("online", "degraded") else None
    return camera.status | {
        "caption": camera.camera.caption,
        "calibrated": camera.camera.ground is not None,
        "zones": list(camera.camera.zones),
        "count": latest["count"] if latest else None,
        "latest": latest,
    }
