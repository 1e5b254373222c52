"""Routes that show cameras: numbers, pictures, the floor and history."""

import io
import time
from dataclasses import replace
from functools import partial
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic.dataclasses import dataclass

from pipeline.messages.alert import AlertEvent
from pipeline.messages.base import JsonObject, Measurement, Message
from pipeline.messages.count import CountMessage
from pipeline.messages.status import StatusMessage
from pipeline.reports.csv import write_csv
from pipeline.reports.history import SeriesHistory, gather
from pipeline.runtime import previews
from pipeline.runtime.camera_state import CameraState
from pipeline.runtime.coordinator import Coordinator
from pipeline.storage.history import Series
from pipeline.web.alerts import Acknowledgement
from pipeline.web.context import CALL_TIMEOUT_S, OneCamera, Running
from pipeline.web.replies import returns

router = APIRouter(prefix="/api", tags=["cameras"])
Minutes = Annotated[int, Query(ge=1, le=366 * 24 * 60)]


@dataclass(frozen=True, kw_only=True)
class CameraSummary(StatusMessage):
    """A camera's status with its newest count. `count` and `latest` are null when none stands."""

    caption: str | None
    calibrated: bool
    zones: list[str]
    count: int | None
    latest: CountMessage | None


@dataclass(frozen=True, kw_only=True)
class Threshold(JsonObject):
    """The level of one alert rule."""

    metric: str
    level: float


@dataclass(frozen=True, kw_only=True)
class AlertPeriod(AlertEvent):
    """An alert's first event, and the Unix times between which it was open in the history."""

    start: float
    end: float


@dataclass(frozen=True, kw_only=True)
class HistoryReply(Message):
    """Each row is a Unix time, the mean and the highest count, the density and the peak density."""

    step_s: int
    rows: list[tuple[int, Measurement, int | None, Measurement, Measurement]]
    thresholds: list[Threshold]
    alerts: list[AlertPeriod]


@router.get("/cameras")
async def cameras(coordinator: Running) -> list[CameraSummary]:
    """Each camera's status, with its newest count message as `latest`."""
    return [_summary(camera) for camera in coordinator.cameras.values()]


@router.get("/cameras/{name}/plan")
def plan(coordinator: Running, camera: OneCamera) -> previews.FloorPlan:
    """The camera's zones and people, as seen from above."""
    if not (floor := coordinator.pool.ask(camera.name, previews.plan)):
        raise HTTPException(404, "the camera has no ground section, or no picture yet")
    return floor if camera.count else replace(floor, people=[])


@router.post("/cameras/{name}/accept-view")
def accept_view(
    coordinator: Running, camera: OneCamera, body: Acknowledgement | None = None
) -> list[AlertEvent]:
    """Takes what the camera now shows as its proper view, and returns the acknowledged alerts."""
    call = partial(coordinator.accept_view, camera.name, body.note if body else "")
    if not (events := coordinator.calls.submit(call).result(CALL_TIMEOUT_S)):
        raise HTTPException(409, "no alert about this camera's view is open")
    return events


@router.get("/cameras/{name}/history")
def history(
    coordinator: Running, camera: OneCamera, zone: str = "", minutes: Minutes = 60
) -> HistoryReply:
    """The last `minutes` of a camera or one of its zones. A row of nulls is a gap."""
    found = _history(coordinator, camera, zone, minutes)
    return HistoryReply(
        step_s=found.step_s,
        rows=list(found.rows),
        thresholds=[Threshold(metric=rule.metric, level=rule.level) for rule in found.rules],
        alerts=[AlertPeriod(**vars(a.event), start=a.start, end=a.end) for a in found.alerts],
    )


@router.get("/cameras/{name}/history.csv", response_class=Response, responses=returns("text/csv"))
def history_csv(
    coordinator: Running, camera: OneCamera, zone: str = "", minutes: Minutes = 60
) -> Response:
    """The same rows, as `crowdwatch report` writes them."""
    text = io.StringIO()
    write_csv([_history(coordinator, camera, zone, minutes)], text)
    download = {"Content-Disposition": 'attachment; filename="history.csv"'}
    return Response(text.getvalue().encode("utf-8-sig"), headers=download, media_type="text/csv")


def _history(
    coordinator: Coordinator, camera: CameraState, zone: str, minutes: int
) -> SeriesHistory:
    # The last seconds are not written yet, and would look like a gap.
    end = int(time.time()) - 2
    return gather(coordinator.site, Series(camera.name, zone), end - 60 * minutes, end)


def _summary(camera: CameraState) -> CameraSummary:
    status = camera.status
    latest = camera.count if status.state in ("online", "degraded") else None
    return CameraSummary(
        **vars(status),
        caption=camera.camera.caption,
        calibrated=camera.camera.ground is not None,
        zones=list(camera.camera.zones),
        count=latest.count if latest else None,
        latest=latest,
    )
