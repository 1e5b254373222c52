"""The route that the dashboard follows: the whole site's present state, in one reply."""

import time

from fastapi import APIRouter
from pydantic.dataclasses import dataclass

from pipeline.config.local_time import local_text
from pipeline.messages.base import Message
from pipeline.messages.group import GroupMessage
from pipeline.web import cameras, groups
from pipeline.web.alert_summary import AlertSummary, summarise
from pipeline.web.context import Running
from pipeline.web.groups import LineToday

router = APIRouter(prefix="/api", tags=["site"])


@dataclass(frozen=True, kw_only=True)
class Overview(Message):
    """The cameras, groups, lines, open alerts and faults. `now` is in the site's time zone."""

    now: str
    has_password: bool
    cameras: list[cameras.CameraSummary]
    groups: list[GroupMessage]
    lines: list[LineToday]
    alerts: list[AlertSummary]
    faults: list[str]


@router.get("/site")
async def overview(coordinator: Running) -> Overview:
    """It is read from memory alone, so neither a slow disk nor a slow report can hold it up."""
    site = coordinator.site
    return Overview(
        now=local_text(time.time(), site.timezone),
        has_password=bool(site.web and site.web.password),
        cameras=await cameras.cameras(coordinator),
        groups=await groups.groups(coordinator),
        lines=await groups.lines(coordinator),
        alerts=summarise(coordinator, coordinator.outputs.alert_log.open_stories.values()),
        faults=coordinator.faults,
    )


@router.get("/faults")
async def faults(coordinator: Running) -> list[str]:
    """What is wrong with Redis, the disk, notifications or a cluster's machines."""
    return coordinator.faults
