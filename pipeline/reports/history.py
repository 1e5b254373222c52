"""Gathers what is recorded about a period: counts, crossings, alert levels and alerts."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache

from ehnet.errors import InputError
from pipeline.config.local_time import at_site, parse_time
from pipeline.config.rules import Rule
from pipeline.config.site import Site
from pipeline.messages.alert import AlertEvent
from pipeline.messages.base import timestamp
from pipeline.reports.steps import step_edges, usual_step
from pipeline.storage.alert_log import events_between
from pipeline.storage.history_format import Peak, Series
from pipeline.storage.history_reader import HistoryReader, Row, read_history

USUAL_ROWS = 1500


@dataclass(frozen=True)
class AlertSpan:
    """An alert's events, and the Unix times between which it was open."""

    event: AlertEvent
    start: float
    end: float
    """The end of the period, if it was still open then."""
    acknowledged: AlertEvent | None = None
    closed: AlertEvent | None = None

    @property
    def series(self) -> Series:
        event = self.event
        return Series(event.camera or "", event.zone or "", event.group or "", event.line or "")

    @property
    def acknowledged_after_s(self) -> float | None:
        return _unix(self.acknowledged.at) - _unix(self.event.at) if self.acknowledged else None

    def concerns(self, series: Series) -> bool:
        """A camera's fault concerns all of its series, and a line's alert also its picture."""
        if self.event.metric == "health":
            return self.event.camera == series.camera
        return series in (self.series, self.series._replace(line=""))


@dataclass(frozen=True)
class SeriesHistory:
    """A period of one camera, zone, line or group, with its alert rules and its alerts."""

    series: Series
    step_s: int
    rows: list[Row]
    end: int
    """Where the last row ends. Each of the others ends where the next begins."""
    rules: list[Rule]
    alerts: list[AlertSpan]

    @property
    def edges(self) -> list[int]:
        return [*(row.second for row in self.rows), self.end]


class SiteHistory:
    """Reads each series of a site from the history of live cameras or from that of recordings."""

    def __init__(self, site: Site, live: HistoryReader, recordings: HistoryReader) -> None:
        self.site, self._live, self._recordings = site, live, recordings
        self._edges, self.alerts = cache(self._find_edges), cache(self._find_alerts)

    def reader(self, series: Series) -> HistoryReader:
        """A camera or group that has both kinds of history shows the kind that it reads now."""
        owner, site = series.owner, self.site
        if owner.camera in site.cameras or owner.group in site.groups:
            is_recorded = site.is_file(owner.camera, owner.group)
        else:
            is_recorded = owner not in self._live.series
        return self._recordings if is_recorded and owner in self._recordings.series else self._live

    def series(self, name: str | None = None) -> list[Series]:
        """Returns all that have a history, or those of the camera or group with this name."""
        readers = (self._live, self._recordings)
        found = (s for reader in readers for s in reader.series if self.reader(s) is reader)
        chosen = (series for series in found if name in (None, series.camera, series.group))
        return sorted(chosen, key=lambda s: (s.group, s.camera, s.line, s.zone))

    def period(self, name: str | None, start: str | None, end: str | None) -> tuple[int, int]:
        """Takes times as a user typed them. One that is missing is that end of the history."""
        spans = [span for s in self.series(name) if (span := self.reader(s).span(s))]
        is_known = name is None or name in self.site.cameras or name in self.site.groups
        if not (spans or (start and end and is_known)):
            raise InputError(
                f"{self.site.state_dir} holds no history{f' of {name}' if name else ''}"
            )
        first = self._typed(start) if start else min(span[0] for span in spans)
        last = self._typed(end) if end else max(span[1] for span in spans)
        if last <= first:
            raise InputError("the period is empty; check its start and its end")
        return first, last

    def step_for(self, series: Series, length_s: int, rows: int = USUAL_ROWS) -> int:
        """A step shorter than the time between frames would show gaps that are not there."""
        camera = self.site.cameras.get(series.camera)
        least_s = 1.5 / camera.rate if camera and camera.rate and camera.rate < 2 else 1
        return usual_step(max(least_s, length_s / rows))

    def gather(
        self, series: Series, start: int, end: int, step_s: int | None = None
    ) -> SeriesHistory:
        """The first row is dated by its whole step, but holds nothing from before `start`."""
        step_s = step_s or self.step_for(series, end - start)
        first, edges = self._edges(start, end, step_s)
        rows = self.reader(series).rows(series, edges)
        rows[0] = rows[0]._replace(second=first)
        alerts = [
            replace(span, start=max(span.start, start), end=min(span.end, end))
            for span in self.alerts(start, end).get(series.owner, ())
            if span.concerns(series)
        ]
        return SeriesHistory(series, step_s, rows, end, self._rules(series), alerts)

    def latest(self, series: Series, length_s: int, end: int) -> SeriesHistory:
        """Returns at least `length_s` before `end`, from the start of a step."""
        step_s = self.step_for(series, length_s)
        start = step_edges(end - length_s, end - length_s + 1, step_s, self.site.timezone)[0]
        return self.gather(series, start, end, step_s)

    def _find_edges(self, start: int, end: int, step_s: int) -> tuple[int, list[int]]:
        first, *between, _ = step_edges(start, end, step_s, self.site.timezone)
        return first, [start, *between, end]

    def _find_alerts(self, start: int, end: int) -> dict[Series, list[AlertSpan]]:
        """Returns the alerts that were open in a period, by their camera or group."""
        logged = events_between(self.site.state_dir, timestamp(start), timestamp(end))
        sources = {
            self._live: [(_unix(event.at), event) for event in logged if not event.recorded_at],
            self._recordings: self._recordings.alert_events(start, end),
        }
        found: dict[Series, list[AlertSpan]] = {}
        for reader, events in sources.items():
            for span in _spans(events, end):
                if self.reader(span.series) is reader and span.start < end:
                    found.setdefault(span.series.owner, []).append(span)
        return found

    def _rules(self, series: Series) -> list[Rule]:
        if group := self.site.groups.get(series.group):
            return group.alerts
        camera = self.site.cameras.get(series.camera)
        about = (series.zone, series.line)
        rules = camera.rules if camera else []
        return [rule for rule in rules if (rule.zone or "", rule.line or "") == about]

    def _typed(self, text: str) -> int:
        try:
            return int(at_site(parse_time(text), self.site.timezone).timestamp())
        except ValueError as error:
            raise InputError(f"'{text[:100]}' is not a time: it {error}") from None


@contextmanager
def site_history(site: Site) -> Iterator[SiteHistory]:
    with (
        read_history(site.state_dir) as live,
        read_history(site.state_dir, recordings=True) as recordings,
    ):
        yield SiteHistory(site, live, recordings)


def highest(peaks: Iterable[Peak | None]) -> Peak | None:
    """Of equal peaks, it returns the first."""
    return max(filter(None, peaks), key=lambda peak: peak.value, default=None)


def _spans(events: Iterable[tuple[float, AlertEvent]], end: int) -> Iterable[AlertSpan]:
    spans: dict[str, AlertSpan] = {}
    for at, event in events:
        span = spans.setdefault(event.id, AlertSpan(event, at, end))
        if event.event == "acknowledged":
            spans[event.id] = replace(span, acknowledged=event)
        elif not event.is_open:
            spans[event.id] = replace(span, end=at, closed=event)
    return spans.values()


def _unix(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()
