"""Routes for alerts: the log, acknowledging, and snapshots and clips."""

import pathlib
from functools import partial
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field
from pydantic.dataclasses import dataclass

from pipeline.messages.alert import MAX_NOTE, AlertEvent
from pipeline.runtime.coordinator import Coordinator
from pipeline.web.context import CALL_TIMEOUT_S, Running
from pipeline.web.replies import returns

router = APIRouter(prefix="/api/alerts", tags=["alerts"])
AlertId = Annotated[str, Path(pattern="^[0-9a-f]{32}$")]


class Acknowledgement(BaseModel):
    """What an operator says about an alert when they acknowledge it."""

    note: str = Field("", max_length=MAX_NOTE)


@dataclass(frozen=True, kw_only=True)
class AlertSummary(AlertEvent):
    """An alert's last event, with the addresses of its snapshot and clip if they exist."""

    raised_at: str
    text: str
    open: bool
    snapshot: str | None
    clip: str | None


@router.get("")
def alerts(
    coordinator: Running,
    only_open: bool = False,
    limit: Annotated[int, Query(ge=1, le=2000)] = 200,
) -> list[AlertSummary]:
    """Each alert's last event, newest alert first. Those that are open are always among them."""
    still_open = coordinator.open_alerts
    logged = [] if only_open else coordinator.outputs.alert_log.newest(limit)
    first: dict[str, AlertEvent] = {}
    last: dict[str, AlertEvent] = {}
    for event in [*logged, *still_open.values()]:
        first.setdefault(event.id, event)
        last[event.id] = event
    summaries = [
        AlertSummary(
            **vars(event),
            raised_at=first[event.id].at,
            text=first[event.id].describe(),
            open=event.id in still_open,
            snapshot=_address(coordinator, event.id, "snapshot", "jpg"),
            clip=_address(coordinator, event.id, "clip", "mp4"),
        )
        for event in last.values()
    ]
    return sorted(summaries, key=lambda alert: alert.raised_at, reverse=True)


@router.post("/{alert_id}/acknowledge")
def acknowledge(
    coordinator: Running, alert_id: str, body: Acknowledgement | None = None
) -> AlertEvent:
    """Returns the `acknowledged` event. Doing it again changes nothing."""
    call = partial(coordinator.alert_manager.acknowledge, alert_id, body.note if body else "")
    if not (event := coordinator.calls.submit(call).result(CALL_TIMEOUT_S)):
        raise HTTPException(404, "no open alert has this id")
    return event


@router.get(
    "/{alert_id}/snapshot.jpg", response_class=FileResponse, responses=returns("image/jpeg")
)
def snapshot(coordinator: Running, alert_id: AlertId) -> FileResponse:
    return _send(_recorded(coordinator, f"{alert_id}.jpg"))


@router.get("/{alert_id}/clip.mp4", response_class=FileResponse, responses=returns("video/mp4"))
def clip(coordinator: Running, alert_id: AlertId) -> FileResponse:
    return _send(_recorded(coordinator, f"{alert_id}.mp4"))


def _recorded(coordinator: Coordinator, name: str) -> pathlib.Path | None:
    clips = coordinator.outputs.clips
    return clips.folder / name if clips and (clips.folder / name).is_file() else None


def _address(coordinator: Coordinator, alert_id: str, route: str, suffix: str) -> str | None:
    exists = _recorded(coordinator, f"{alert_id}.{suffix}")
    return f"{router.prefix}/{alert_id}/{route}.{suffix}" if exists else None


def _send(path: pathlib.Path | None) -> FileResponse:
    if path is None:
        raise HTTPException(404, "this was not recorded, or has expired")
    return FileResponse(path)
