"""An alert as the dashboard tells it: what happened when, and how things stand now."""

import time
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, tzinfo
from typing import Literal

from pydantic.dataclasses import dataclass

from pipeline.config.local_time import local_text
from pipeline.messages.alert import AlertEvent, EventKind
from pipeline.messages.base import JsonObject
from pipeline.runtime.coordinator import Coordinator
from pipeline.storage.alert_log import AlertStory, Note

CLIP_READY_S = 60
"""Even when many alerts rise together, their clips are written within this time."""


@dataclass(frozen=True, kw_only=True)
class AlertStep(JsonObject):
    """An event or a later note, at the site's time."""

    event: EventKind | Literal["note"]
    at: str
    note: str | None = None
    recorded_at: str | None = None


@dataclass(frozen=True, kw_only=True)
class AlertSummary(AlertEvent):
    """An alert's last event, and all its `steps` in order.

    `text` has the value at which it rose. While it is open, `text_now` has the present one.
    """

    raised_at: str
    text: str
    text_now: str | None
    open: bool
    steps: list[AlertStep]


@dataclass(frozen=True, kw_only=True)
class LoggedAlert(AlertSummary):
    """An alert with the addresses of its snapshot and clip, or why it has no clip."""

    snapshot: str | None
    clip: str | None
    why_no_clip: str | None


def summarise(coordinator: Coordinator, stories: Iterable[AlertStory]) -> list[AlertSummary]:
    """Returns the newest first."""
    summaries = [_summary(coordinator, story) for story in stories]
    return sorted(summaries, key=lambda alert: alert.raised_at, reverse=True)


def with_recordings(coordinator: Coordinator, alert: AlertSummary) -> LoggedAlert:
    clips = coordinator.outputs.clips
    assert clips is not None
    age_s = time.time() - _seconds(alert.raised_at)
    snapshot, clip = (
        f"/api/alerts/{alert.id}/{route}.{suffix}"
        if (clips.folder / f"{alert.id}.{suffix}").is_file()
        else None
        for route, suffix in (("snapshot", "jpg"), ("clip", "mp4"))
    )
    limits = coordinator.site.recordings
    if clip:
        why = None
    elif age_s > limits.max_days * 86400:
        why = f"The clip has expired: recordings.max_days is {limits.max_days:g}."
    elif alert.fault == "offline":
        why = "There is no clip, because the camera sent no pictures."
    elif age_s < CLIP_READY_S:
        why = "The clip is being recorded."
    else:
        why = (
            f"There is no clip. It was deleted to keep clips under {limits.max_gb:g} GB, "
            "or no pictures could be recorded at the time."
        )
    return LoggedAlert(**vars(alert), snapshot=snapshot, clip=clip, why_no_clip=why)


def _summary(coordinator: Coordinator, story: AlertStory) -> AlertSummary:
    first, last = story.events[0], story.events[-1]
    later: list[AlertEvent | Note] = [*story.events[1:], *story.notes]
    later.sort(key=lambda each: each.at)
    return AlertSummary(
        **vars(last),
        raised_at=first.at,
        text=first.describe(),
        text_now=_text_now(coordinator, first) if last.is_open else None,
        open=last.is_open,
        steps=[_step(each, coordinator.site.timezone) for each in (first, *later)],
    )


def _step(happening: AlertEvent | Note, timezone: tzinfo) -> AlertStep:
    at = local_text(_seconds(happening.at), timezone)
    if isinstance(happening, Note):
        return AlertStep(event="note", at=at, note=happening.text)
    if happening.event == "acknowledged":
        return AlertStep(event=happening.event, at=at, note=happening.note or None)
    return AlertStep(event=happening.event, at=at, recorded_at=happening.recorded_at)


def _text_now(coordinator: Coordinator, event: AlertEvent) -> str:
    reading: object = None
    if group := coordinator.groups.get(event.group or ""):
        reading = group.latest
    elif (camera := coordinator.cameras.get(event.camera or "")) and (count := camera.count):
        part = event.zone or event.line
        reading = (count.zones if event.zone else count.lines).get(part) if part else count
    return replace(event, value=getattr(reading, event.metric, None)).describe(is_present=True)


def _seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()
