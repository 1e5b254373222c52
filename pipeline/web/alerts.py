"""Routes for alerts: the log, acknowledging, and evidence."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from pipeline.messages.base import Message, describe_alert
from pipeline.web.context import CALL_TIMEOUT_S, Run

router = APIRouter(prefix="/api/alerts", tags=["alerts"])
AlertId = Annotated[str, Path(pattern="^[0-9a-f]{32}$")]


class Acknowledgement(BaseModel):
    note: str = Field("", max_length=2000)


@router.get("")
def alerts(
    run: Run, only_open: bool = False, limit: Annotated[int, Query(ge=1, le=2000)] = 200
) -> list[Message]:
    """Each alert's last event, newest alert first. Those that are open are always among them."""
    still_open = run.alerts
    logged = [] if only_open else run.outputs.alert_log.newest(limit)
    merged: dict[str, Message] = {}
    for event in [*logged, *still_open.values()]:
        first = merged.get(event["id"], {"raised_at": event["at"], "text": describe_alert(event)})
        merged[event["id"]] = first | event | {"open": event["id"] in still_open}
    for alert_id, alert in merged.items():
        for key, suffix in () if only_open else (("snapshot", "jpg"), ("clip", "mp4")):
            exists = (
                run.outputs.clips and (run.outputs.clips.folder / f"{alert_id}.{suffix}").exists()
            )
            alert[key] = f"/api/alerts/{alert_id}/{key}.{suffix}" if exists else None
    return sorted(merged.values(), key=lambda alert: alert["raised_at"], reverse=True)


@router.post("/{alert_id}/acknowledge")
def acknowledge(run: Run, alert_id: str, body: Acknowledgement | None = None) -> Message:
    """Returns the `acknowledged` event. Doing it again changes nothing."""
    call = partial(run.alert_manager.acknowledge, alert_id, body.note if body else "")
    if not run.calls.call(call).result(CALL_TIMEOUT_S):
        raise HTTPException(404, "no open alert has this id")
    return run.alerts.get(alert_id, {"id": alert_id, "event": "acknowledged"})


@router.get("/{alert_id}/snapshot.jpg", response_class=FileResponse)
def snapshot(run: Run, alert_id: AlertId) -> FileResponse:
    return _evidence(run, f"{alert_id}.jpg")


@router.get("/{alert_id}/clip.mp4", response_class=FileResponse)
def clip(run: Run, alert_id: AlertId) -> FileResponse:
    return _evidence(run, f"{alert_id}.mp4")


def _evidence(run: Run, name: str) -> FileResponse:
    if not run.outputs.clips or not (run.outputs.clips.folder / name).is_file():
        raise HTTPException(404, "this was not recorded, or has expired")
    return FileResponse(run.outputs.clips.folder / name)
