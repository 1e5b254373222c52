"""Gathers what is recorded about a period: counts, alert levels and alerts."""

import math
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ehnet.errors import InputError
from pipeline.config.rules import Rule
from pipeline.config.site import Site
from pipeline.messages.alert import AlertEvent
from pipeline.messages.base import timestamp
from pipeline.storage.alert_log import events_between
from pipeline.storage.history import Row, Series, list_series, read_history
from pipeline.storage.replay import FOLDER as REPLAY_FOLDER

STEPS_S = (1, 2, 5, 10, 30, 60, 300, 600, 1800, 3600, 21600, 86400)
USUAL_ROWS, MAX_ROWS = 1500, 500_000


@dataclass(frozen=True)
class AlertSpan:
    """An alert, from when it was raised until it closed or the period ended."""

    event: AlertEvent
    start: float
    end: float


@dataclass(frozen=True)
class SeriesHistory:
    """A period of one camera, zone or group, with its alert rules and its alerts."""

    series: Series
    step_s: int
    rows: list[Row]
    rules: list[Rule]
    alerts: list[AlertSpan]


def folder_of(site: Site, series: Series) -> Path:
    """A camera or group that now reads a file has its last replay in place of any other history."""
    replays = site.state_dir / REPLAY_FOLDER
    is_replayed = site.is_file(series.camera, series.group) and series in list_series(replays)
    return replays if is_replayed else site.state_dir


def recorded_series(site: Site) -> list[Series]:
    replayed = list_series(site.state_dir / REPLAY_FOLDER)
    files = (series for series in replayed if site.is_file(series.camera, series.group))
    return sorted({*list_series(site.state_dir), *files}, key=lambda series: (series.group, series))


def gather(
    site: Site, series: Series, start: int, end: int, step_s: int | None = None
) -> SeriesHistory:
    camera, group = site.cameras.get(series.camera), site.groups.get(series.group)
    # A step shorter than the time between frames would show gaps that are not there.
    least_s = 1.5 / camera.rate if camera and camera.rate and camera.rate < 2 else 1
    wanted_s = max(least_s, (end - start) / USUAL_ROWS)
    step_s = step_s or next((step for step in STEPS_S if step >= wanted_s), math.ceil(wanted_s))
    if (end - start) / step_s > MAX_ROWS:
        raise InputError(f"that is over {MAX_ROWS:,} rows; give a longer step or a shorter period")
    rules = [r for r in camera.rules if (r.zone or "") == series.zone] if camera else []
    spans: dict[str, AlertSpan] = {}
    for event in events_between(site.state_dir, timestamp(start), timestamp(end)):
        about = Series(event.camera or "", event.zone or "", event.group or "")
        if about == series or (event.metric == "health" and about.camera == series.camera):
            at = datetime.fromisoformat(event.at).timestamp()
            first = spans.setdefault(event.id, AlertSpan(event, max(at, start), end))
            if not event.is_open:
                spans[event.id] = AlertSpan(first.event, first.start, min(at, end))
    rows = read_history(folder_of(site, series), series, start, end, step_s)
    return SeriesHistory(
        series, step_s, rows, group.alerts if group else rules, list(spans.values())
    )
