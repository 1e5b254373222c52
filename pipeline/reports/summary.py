"""The figures of a period that the report page shows."""

import statistics
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise

from ehnet.errors import InputError
from pipeline.analysis.density import FRUIN_LIMITS
from pipeline.messages.base import timestamp
from pipeline.reports.history import AlertSpan, SeriesHistory, SiteHistory
from pipeline.reports.steps import DAY_S, HOUR_S
from pipeline.storage.alert_log import Note, notes_between
from pipeline.storage.heat import HeatMap
from pipeline.storage.history_format import Series
from pipeline.storage.history_reader import Row
from pipeline.storage.summaries import joined

CURVE_STEPS = 300
MAX_DAYS = 400
LONGEST_BY_HOUR_S = 2 * DAY_S + HOUR_S


@dataclass(frozen=True)
class Place:
    """The whole period of one camera, zone, line or group."""

    series: Series
    total: Row
    capacity: float | None = None
    scale: str | None = None
    level_seconds: list[int] = field(default_factory=list)
    """For a zone with an area, the time at each of the levels A to F on its `scale`."""


@dataclass(frozen=True)
class Bar:
    """The crossings of one hour or day. They are None if the door was never watched in it."""

    label: str
    entered: int | None
    exited: int | None
    is_partial: bool


@dataclass(frozen=True)
class Footfall:
    """The crossings of a line or a group of doors. A long period has them by day as well."""

    place: Place
    by_hour: list[Bar]
    by_day: list[Bar]
    busiest_hour: Row | None


@dataclass(frozen=True)
class CameraPeriod:
    """How one camera fared."""

    name: str
    gaps: list[tuple[int, int]]
    curve: SeriesHistory
    heat: HeatMap | None

    @property
    def down_s(self) -> int:
        return sum(end - start for start, end in self.gaps)

    @property
    def longest_gaps(self) -> list[tuple[int, int]]:
        return sorted(self.gaps, key=lambda gap: gap[0] - gap[1])[:3]


class Summary:
    """Everything that is known about a period, of the site or of one camera or group."""

    def __init__(self, history: SiteHistory, start: int, end: int, name: str | None) -> None:
        if end - start > MAX_DAYS * DAY_S:
            raise InputError(f"a page covers at most {MAX_DAYS} days; give a start and an end")
        self._history, self.site, self.name = history, history.site, name
        recorded = history.series(name)
        is_live = not all(map(self.site.is_file, self.site.cameras))
        # What has yet to happen is not downtime.
        self.start, self.end = start, min(end, int(time.time())) if is_live else end
        if self.end <= start:
            raise InputError("the period has not begun yet")
        found = (self._place(series) for series in recorded)
        self.places = [place for place in found if place.total.seconds]
        self.footfall = [self._footfall(p) for p in self.places if p.total.entered is not None]
        self.footfall.sort(key=lambda footfall: not footfall.place.series.group)
        self.group_curves = [self._curve(p.series) for p in self.places if p.series.group]
        names = [*self.site.cameras, *(place.series.camera for place in self.places)]
        self.cameras = [self._camera(n) for n in dict.fromkeys(names) if n and name in (None, n)]
        by_owner = history.alerts(start, self.end).items()
        chosen = (spans for owner, spans in by_owner if name in (None, owner.camera, owner.group))
        self.alerts = sorted((s for spans in chosen for s in spans), key=lambda span: span.start)
        self.notes = self._notes()

    def open_s(self, alerts: list[AlertSpan]) -> float:
        """Returns the time within the period in which at least one of these was open."""
        spans = sorted((max(a.start, self.start), min(a.end, self.end)) for a in alerts)
        return sum(max(0, last - first) for first, last in joined(spans, 0))

    @staticmethod
    def usual_response_s(alerts: list[AlertSpan]) -> float | None:
        """Returns the median time that it took to acknowledge those that were acknowledged."""
        waits = [wait for alert in alerts if (wait := alert.acknowledged_after_s) is not None]
        return statistics.median(waits) if waits else None

    def _place(self, series: Series) -> Place:
        reader, camera = self._history.reader(series), self.site.cameras.get(series.camera)
        total = reader.total(series, self.start, self.end)
        zone = camera.zones.get(series.zone) if camera else None
        settings = self.site.groups.get(series.group) or (zone if series.zone else camera)
        capacity = settings.capacity if settings else None
        if not (series.zone and total.density_max):
            return Place(series, total, capacity)
        scale = zone.scale if zone else "walkway"
        above = reader.seconds_above(series, self.start, self.end, FRUIN_LIMITS[scale])
        return Place(series, total, capacity, scale, [a - b for a, b in pairwise([*above, 0])])

    def _footfall(self, place: Place) -> Footfall:
        hours = self._hours(place.series)
        busiest = max(hours.rows, key=lambda row: row.entered or 0)
        group = self.site.groups.get(place.series.group)
        doors = [Series(camera, line=line or "") for camera, line in group.members] if group else []
        watches = [hours, *map(self._hours, doors)]
        if self.end - self.start <= LONGEST_BY_HOUR_S:
            by_hour, by_day = self._bars(watches, "%H:%M|%j%z"), []
        else:
            by_hour = sorted(self._bars(watches, "%H:%M|"), key=lambda bar: bar.label)
            by_day = self._bars(watches, "%d %b|%Y")
        return Footfall(place, by_hour, by_day, busiest if busiest.entered else None)

    def _hours(self, series: Series) -> SeriesHistory:
        return self._history.gather(series, self.start, self.end, HOUR_S)

    def _bars(self, watches: list[SeriesHistory], pattern: str) -> list[Bar]:
        """Adds up the hours that `pattern` formats alike. Its part before the | is their label.

        The first of `watches` has the crossings, and any others are the doors that they came from.
        """
        sums: dict[str, Counter[str]] = {}
        for end, *rows in zip(watches[0].edges[1:], *(each.rows for each in watches), strict=True):
            row = rows[0]
            key = datetime.fromtimestamp(row.second, self.site.timezone).strftime(pattern)
            sums.setdefault(key, Counter()).update(
                entered=row.entered or 0,
                exited=row.exited or 0,
                seen=row.seconds,
                watched=min(each.seconds for each in rows),
                length=end - max(row.second, self.start),
            )
        return [
            Bar(
                key.partition("|")[0],
                each["entered"] if each["seen"] else None,
                each["exited"] if each["seen"] else None,
                each["watched"] < 0.995 * each["length"] - 5,
            )
            for key, each in sums.items()
        ]

    def _curve(self, series: Series) -> SeriesHistory:
        step_s = self._history.step_for(series, self.end - self.start, CURVE_STEPS)
        return self._history.gather(series, self.start, self.end, step_s)

    def _camera(self, name: str) -> CameraPeriod:
        reader, camera = self._history.reader(Series(name)), self.site.cameras.get(name)
        pause_s = 3 / camera.rate if camera and camera.rate else 0
        gaps = reader.gaps(Series(name), self.start, self.end, pause_s)
        heat = reader.heat(name, self.start, self.end)
        return CameraPeriod(name, gaps, self._curve(Series(name)), heat)

    def _notes(self) -> dict[str, list[Note]]:
        """The log knows a recording's alerts by when they were raised, not by when recorded."""
        raised = [alert.event.at for alert in self.alerts] or [timestamp(self.start)]
        return notes_between(self.site.state_dir, min(raised), max(raised))
