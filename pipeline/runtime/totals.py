"""The day's door totals and occupancy, as a new run finds them in the history."""

import logging
import time
from dataclasses import replace
from datetime import tzinfo

from pipeline.analysis.doors import Crossings, DayTotals, Occupancy
from pipeline.config.site import Site
from pipeline.messages.count import LineReading
from pipeline.storage.database import STORAGE_ERRORS
from pipeline.storage.history_format import Series
from pipeline.storage.history_reader import HistoryReader, read_history

log = logging.getLogger(__name__)


class LineTotals:
    """Turns the totals that one camera's workers report into crossings and today's totals."""

    def __init__(self, camera: str) -> None:
        self.today: dict[str, DayTotals] = {}
        """By line. It is replaced whole, since other threads read it."""
        self.reported: dict[str, tuple[int, int]] = {}
        """The last `in` and `out` of each line, which the next worker goes on from."""
        self._camera = camera
        self._timezone: tzinfo | None = None

    def configure(self, site: Site, at: float) -> None:
        """A live camera's new lines take today's totals from the history. A recording's are 0."""
        camera = site.cameras[self._camera]
        new = {line: DayTotals(at, site.timezone) for line in camera.lines.keys() - self.today}
        if new and camera.source.live:
            try:
                with read_history(site.state_dir, since=2) as history:
                    for line, totals in new.items():
                        _restore(totals, history, Series(self._camera, line=line))
            except STORAGE_ERRORS as error:
                log.error("%s: today's totals cannot be read: %s", self._camera, error)
        if site.timezone != self._timezone:
            self._timezone = site.timezone
            for totals in self.today.values():
                totals.set_day(at, site.timezone)
        self.today = {line: new.get(line) or self.today[line] for line in camera.lines}

    def move_to(self, at: float) -> None:
        for totals in self.today.values():
            totals.move_to(at)

    def add(self, lines: dict[str, LineReading]) -> tuple[dict[str, LineReading], Crossings]:
        """Returns the readings with today's totals, and the crossings that are new in them."""
        readings, crossings = dict(lines), {}
        for name in lines.keys() & self.today.keys():
            line, totals, before = lines[name], self.today[name], self.reported.get(name, (0, 0))
            # A worker starts again from 0 when the camera gets another source.
            if line.in_ < before[0] or line.out < before[1]:
                before = (0, 0)
            crossings[name] = (line.in_ - before[0], line.out - before[1])
            totals.add(*crossings[name])
            readings[name] = replace(line, in_today=totals.entered, out_today=totals.exited)
        self.reported = {name: (line.in_, line.out) for name, line in lines.items()}
        return readings, crossings


def restore_occupancy(site: Site, group: str) -> Occupancy:
    """Nobody watched the doors since the last run, so what it knew has become uncertain."""
    now = time.time()
    occupancy = Occupancy(DayTotals(now, site.timezone, site.groups[group].reset_at))
    try:
        with read_history(site.state_dir, since=2) as history:
            _restore(occupancy.today, history, Series(group=group))
            last = history.last_occupancy(group, occupancy.today.end)
    except STORAGE_ERRORS as error:
        log.error("group %s: the people inside cannot be read: %s", group, error)
        occupancy.doubt(0)
        return occupancy
    if last is None:
        log.info("group %s starts empty; if people are inside, use `crowdwatch occupancy`", group)
    else:
        occupancy.inside = last.inside if last.second >= occupancy.today.start else 0
        occupancy.doubt(last.uncertain_since or last.second)
    return occupancy


def _restore(totals: DayTotals, history: HistoryReader, series: Series) -> None:
    stored = history.total(series, totals.start, totals.end)
    totals.add(stored.entered or 0, stored.exited or 0)
