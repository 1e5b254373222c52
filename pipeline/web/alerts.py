"""Routes for alerts: the log, acknowledging, notes, and snapshots and clips."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field, StringConstraints

from pipeline.messages.alert import MAX_NOTE, AlertEvent
from pipeline.runtime.coordinator import Coordinator
from pipeline.storage.alert_log import AlertStory
from pipeline.web.alert_summary import LoggedAlert, summarise, with_recordings
from pipeline.web.context import CALL_TIMEOUT_S, Running
from pipeline.web.replies import returns

router = APIRouter(prefix="/api/alerts", tags=["alerts"])
AlertId = Annotated[str, Path(pattern="^[0-9a-f]{32}$")]


class Acknowledgement(BaseModel):
    """What an operator says about an alert when they acknowledge it."""

    note: str = Field("", max_length=MAX_NOTE)


class NewNote(BaseModel):
    """What an operator adds to an alert's notes."""

    note: Annotated[str, StringConstraints(min_length=1, max_length=MAX_NOTE, pattern=r"\S")]


@router.get("")
def alerts(
    coordinator: Running,
    only_open: bool = False,
    limit: Annotated[int, Query(ge=1, le=2000)] = 200,
) -> list[LoggedAlert]:
    """Each alert's last event, newest alert first. Those that are open are always among them."""
    log = coordinator.outputs.alert_log
    still_open = log.open_stories
    stories = still_open if only_open else log.newest_stories(limit) | still_open
    return [with_recordings(coordinator, each) for each in summarise(coordinator, stories.values())]


@router.post("/{alert_id}/acknowledge")
def acknowledge(
    coordinator: Running, alert_id: str, body: Acknowledgement | None = None
) -> AlertEvent:
    """Returns the `acknowledged` event. Doing it again only adds the note.

    If the alert has closed, a note is still added, and the event that closed it is returned.
    """
    note = body.note if body else ""
    call = partial(coordinator.alert_manager.acknowledge, alert_id, note)
    if event := coordinator.calls.submit(call).result(CALL_TIMEOUT_S):
        return event
    if not note.strip():
        raise HTTPException(404, "no open alert has this id")
    return _add_note(coordinator, alert_id, note).events[-1]


@router.post("/{alert_id}/notes", status_code=204, response_class=Response)
def add_note(coordinator: Running, alert_id: str, body: NewNote) -> None:
    """Adds a note to an alert, open or closed, without acknowledging it."""
    _add_note(coordinator, alert_id, body.note)


@router.get(
    "/{alert_id}/snapshot.jpg", response_class=FileResponse, responses=returns("image/jpeg")
)
def snapshot(coordinator: Running, alert_id: AlertId) -> FileResponse:
    return _send(coordinator, f"{alert_id}.jpg")


@router.get("/{alert_id}/clip.mp4", response_class=FileResponse, responses=returns("video/mp4"))
def clip(coordinator: Running, alert_id: AlertId) -> FileResponse:
    return _send(coordinator, f"{alert_id}.mp4")


def _add_note(coordinator: Coordinator, alert_id: str, note: str) -> AlertStory:
    log = coordinator.outputs.alert_log
    if not (story := log.story(alert_id)):
        raise HTTPException(404, "no alert has this id")
    coordinator.calls.submit(partial(log.add_note, alert_id, note)).result(CALL_TIMEOUT_S).wait(1)
    return story


def _send(coordinator: Coordinator, name: str) -> FileResponse:
    clips = coordinator.outputs.clips
    if not clips or not (clips.folder / name).is_file():
        raise HTTPException(404, "this was not recorded, or has expired")
    return FileResponse(clips.folder / name)
