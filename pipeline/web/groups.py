"""Routes for groups and doors: their totals, and correcting the people inside."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException
from pydantic import BaseModel, Field
from pydantic.dataclasses import dataclass

from pipeline.messages.base import JsonObject
from pipeline.messages.group import MAX_INSIDE, GroupMessage
from pipeline.runtime.group_state import GroupState
from pipeline.web.context import CALL_TIMEOUT_S, Running

router = APIRouter(prefix="/api", tags=["groups"])


async def _group(coordinator: Running, name: str) -> GroupState:
    if name not in coordinator.groups:
        raise HTTPException(404, "no such group")
    return coordinator.groups[name]


OneGroup = Annotated[GroupState, Depends(_group)]


class Correction(BaseModel):
    """The people who are really inside."""

    count: int = Field(ge=0, le=MAX_INSIDE, strict=True)


@dataclass(frozen=True, kw_only=True)
class LineToday(JsonObject):
    """The crossings of one line since the site's midnight."""

    camera: str
    line: str
    in_today: int
    out_today: int


@router.get("/groups")
async def groups(coordinator: Running) -> list[GroupMessage]:
    """Each group's newest message."""
    return [group.latest for group in coordinator.groups.values() if group.latest]


@router.get("/lines")
async def lines(coordinator: Running) -> list[LineToday]:
    """Today's totals of each line, also while its camera is down."""
    return [
        LineToday(camera=name, line=line, in_today=today.entered, out_today=today.exited)
        for name, camera in coordinator.cameras.items()
        for line, today in camera.lines.today.items()
    ]


@router.put("/groups/{name:path}/occupancy")
def correct_occupancy(coordinator: Running, group: OneGroup, body: Correction) -> GroupMessage:
    """Sets the people inside a group of doors. It is certain again, if its doors are watched."""
    call = partial(coordinator.correct_occupancy, group.total.name, body.count)
    if not (total := coordinator.calls.submit(call).result(CALL_TIMEOUT_S)):
        raise HTTPException(409, "only a group of doors that is counting can be corrected")
    return total
