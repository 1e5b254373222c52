"""Routes for the history of a camera or a group, and for the report page."""

import io
import re
import time
from functools import partial
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse
from pydantic import Field
from pydantic.dataclasses import dataclass

from pipeline.config.local_time import day_around, local_text
from pipeline.messages.alert import AlertEvent
from pipeline.messages.base import JsonObject, Measurement, Message
from pipeline.reports.csv import figures, write_csv
from pipeline.reports.history import SeriesHistory, highest, site_history
from pipeline.reports.page import POLICY, render_page
from pipeline.reports.summary import Summary
from pipeline.runtime.coordinator import Coordinator
from pipeline.runtime.history_feed import HistoryFeed
from pipeline.storage.history_format import Series
from pipeline.web.context import OneCamera, Running
from pipeline.web.groups import OneGroup
from pipeline.web.replies import returns

router = APIRouter(tags=["history"])
Minutes = Annotated[int, Query(ge=1, le=366 * 24 * 60)]
UNWRITTEN_S = 2
"""The last seconds are not on disk yet, and would look like a gap."""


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
class Step(JsonObject):
    """One row of the CSV, and the Unix times between which it lies."""

    start: int
    end: int
    time: str
    count_mean: float | None
    count_max: int | None
    count_max_at: str | None
    density: float | None
    density_max: float | None
    density_max_at: str | None
    peak_density: float | None
    peak_density_at: str | None
    in_: Annotated[int | None, Field(alias="in")]
    out: int | None
    dwell_s: float | None
    wait_s: float | None
    wait_max_s: float | None
    wait_max_at: str | None
    uncertain_s: int | None


@dataclass(frozen=True, kw_only=True)
class PeriodPeak(JsonObject):
    """The highest value of a period, and the site's time at which it was first reached."""

    value: float
    at: str


@dataclass(frozen=True, kw_only=True)
class HistoryReply(Message):
    """Each row is a Unix time, the mean and the highest count, the density and the peak density.

    `steps` has the same times with all of their figures.
    """

    step_s: int
    rows: list[tuple[int, Measurement, int | None, Measurement, Measurement]]
    steps: list[Step]
    peaks: dict[str, PeriodPeak | None]
    thresholds: list[Threshold]
    alerts: list[AlertPeriod]


@router.get("/api/cameras/{name}/history")
def camera_history(
    coordinator: Running, camera: OneCamera, zone: str = "", line: str = "", minutes: Minutes = 60
) -> HistoryReply:
    """The last `minutes` of a camera, or of one of its zones or lines. Nulls are a gap."""
    series = Series(camera.name, zone, line=line)
    return _reply(coordinator, _latest(coordinator, camera.history, series, minutes))


@router.get(
    "/api/cameras/{name}/history.csv", response_class=Response, responses=returns("text/csv")
)
def camera_csv(
    coordinator: Running, camera: OneCamera, zone: str = "", line: str = "", minutes: Minutes = 60
) -> Response:
    """The same rows, as `crowdwatch report` writes them."""
    series = Series(camera.name, zone, line=line)
    return _csv(coordinator, _latest(coordinator, camera.history, series, minutes))


@router.get("/api/groups/{name:path}/history")
def group_history(coordinator: Running, group: OneGroup, minutes: Minutes = 60) -> HistoryReply:
    """The last `minutes` of a group. Nulls are a gap."""
    series = Series(group=group.total.name)
    return _reply(coordinator, _latest(coordinator, group.history, series, minutes))


@router.get(
    "/api/groups/{name:path}/history.csv", response_class=Response, responses=returns("text/csv")
)
def group_csv(coordinator: Running, group: OneGroup, minutes: Minutes = 60) -> Response:
    """The same rows, as `crowdwatch report` writes them."""
    series = Series(group=group.total.name)
    return _csv(coordinator, _latest(coordinator, group.history, series, minutes))


@router.get("/report.html", response_class=HTMLResponse)
def report(
    coordinator: Running,
    start: Annotated[str, Query(alias="from")] = "",
    end: Annotated[str, Query(alias="to")] = "",
    camera: str = "",
    download: bool = False,
) -> Response:
    """The page of `crowdwatch report --html`. By default it covers today, or all recordings."""
    site, name = coordinator.site, camera or None
    if not (start or end or all(map(site.is_file, site.cameras))):
        today = day_around(time.time(), site.timezone)
        start, end = (local_text(at, site.timezone) for at in today)
    with site_history(site) as history:
        summary = Summary(history, *history.period(name, start, end), name)
    headers = {"Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'"}
    if download:
        headers |= _attachment(f"report {camera}", local_text(summary.start, site.timezone), "html")
    return HTMLResponse(render_page(summary), headers=headers)


def _latest(
    coordinator: Coordinator, feed: HistoryFeed, series: Series, minutes: int
) -> SeriesHistory:
    """A recording's period ends where its history does."""
    with site_history(coordinator.site) as history:
        end = int(time.time()) - UNWRITTEN_S
        if feed.start:
            first = int(feed.start.at)
            span = history.reader(series).span(series.owner, first, (feed.reached or first) + 1)
            end = span[1] if span else first
        return history.latest(series, 60 * minutes, end)


def _reply(coordinator: Coordinator, found: SeriesHistory) -> HistoryReply:
    as_time, rows = partial(local_text, timezone=coordinator.site.timezone), found.rows
    steps = [
        Step(start=row.second, end=end, **figures(row, as_time))
        for row, end in zip(rows, found.edges[1:], strict=True)
    ]
    peaks = {
        "count": highest(row.count_max for row in rows),
        "density": highest(row.density_max for row in rows),
        "peak_density": highest(row.peak_density for row in rows),
    }
    return HistoryReply(
        step_s=found.step_s,
        rows=[(s.start, s.count_mean, s.count_max, s.density, s.peak_density) for s in steps],
        steps=steps,
        peaks={
            name: PeriodPeak(value=peak.value, at=as_time(peak.second)) if peak else None
            for name, peak in peaks.items()
        },
        thresholds=[Threshold(metric=rule.metric, level=rule.level) for rule in found.rules],
        alerts=[AlertPeriod(**vars(a.event), start=a.start, end=a.end) for a in found.alerts],
    )


def _csv(coordinator: Coordinator, found: SeriesHistory) -> Response:
    timezone, text = coordinator.site.timezone, io.StringIO()
    write_csv([found], timezone, text)
    headers = _attachment(found.series.title, local_text(found.rows[0].second, timezone), "csv")
    return Response(text.getvalue().encode("utf-8-sig"), headers=headers, media_type="text/csv")


def _attachment(title: str, start: str, suffix: str) -> dict[str, str]:
    """Names a download as in `gate-stairs_2026-12-31_2240.csv`."""
    words = "-".join(re.findall(r"\w+", title))
    name = f"{words}_{start[:10]}_{start[11:13]}{start[14:16]}.{suffix}"
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
