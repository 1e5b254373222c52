"""Routes that show cameras: their numbers, their floor and their view."""

from dataclasses import replace
from functools import partial

from fastapi import APIRouter, HTTPException, Response
from pydantic import BaseModel
from pydantic.dataclasses import dataclass

from pipeline.messages.alert import AlertEvent
from pipeline.messages.count import CountMessage
from pipeline.messages.status import StatusMessage
from pipeline.runtime import previews
from pipeline.runtime.camera_state import CameraState
from pipeline.runtime.view_details import ViewDetails, ignore_still_point, view_details
from pipeline.web.alerts import Acknowledgement
from pipeline.web.context import CALL_TIMEOUT_S, NO_PICTURE, OneCamera, Running

router = APIRouter(prefix="/api", tags=["cameras"])


@dataclass(frozen=True, kw_only=True)
class CameraSummary(StatusMessage):
    """A camera's status with its newest count. `count` and `latest` are null when none stands."""

    caption: str | None
    calibrated: bool
    zones: list[str]
    count: int | None
    latest: CountMessage | None


class StillPointChoice(BaseModel):
    """Whether a point that has not moved for hours is to be left out of the count."""

    ignored: bool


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


@router.get("/cameras/{name}/view")
def view(coordinator: Running, camera: OneCamera) -> ViewDetails:
    """How the camera's picture is turned and scaled, and its points that have not moved."""
    if not (details := coordinator.pool.ask(camera.name, view_details)):
        raise HTTPException(404, NO_PICTURE)
    return details


@router.put("/cameras/{name}/still-points/{point_id}", status_code=204, response_class=Response)
def choose_still_point(
    coordinator: Running, camera: OneCamera, point_id: str, body: StillPointChoice
) -> None:
    """Ignores one of those points for as long as it looks the same, or counts it again."""
    if not coordinator.pool.ask(camera.name, ignore_still_point, point_id, body.ignored):
        raise HTTPException(404, "the camera has no such point, or it has moved")


@router.post("/cameras/{name}/accept-view")
def accept_view(
    coordinator: Running, camera: OneCamera, body: Acknowledgement | None = None
) -> list[AlertEvent]:
    """Takes what the camera now shows as its proper view, and returns the acknowledged alerts."""
    call = partial(coordinator.accept_view, camera.name, body.note if body else "")
    if not (events := coordinator.calls.submit(call).result(CALL_TIMEOUT_S)):
        raise HTTPException(409, "no alert about this camera's view is open")
    return events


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
