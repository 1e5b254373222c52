"""Reads the history of live cameras, or that of recordings."""

import itertools
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pipeline.messages.alert import AlertEvent
from pipeline.storage.database import reading
from pipeline.storage.heat import HeatMap, read_heat
from pipeline.storage.history_format import (
    DENSITY_MEASURES,
    DENSITY_STEPS,
    FILE,
    FIND_SERIES,
    LIVE_STEPS,
    LONGEST_PAUSE_S,
    MEASURES,
    MINUTE_S,
    QUARTER_S,
    RECORDINGS_FOLDER,
    Peak,
    Series,
    as_format_2,
    from_seconds,
    from_summaries,
)
from pipeline.storage.summaries import joined

_PIECES = """
CREATE TEMP TABLE pieces (
    id INTEGER PRIMARY KEY, step INTEGER, size INTEGER, start INTEGER, end INTEGER)
"""
# CROSS JOIN keeps SQLite to this order of tables, in which it needs to sort none of the seconds.
_ADD_UP = f"""
SELECT step, {{summaries}} FROM (
    SELECT step, {{summaries}} FROM pieces CROSS JOIN summaries
    WHERE size > 1 AND series = ?1 AND span = size AND second >= start AND second < end GROUP BY id
    UNION ALL
    SELECT step, {{seconds}} FROM pieces CROSS JOIN counts AS c
    WHERE size = 1 AND series = ?1 AND second >= start AND second < end GROUP BY id
    UNION ALL
    SELECT step, {{seconds}} FROM pieces CROSS JOIN unsummed AS u CROSS JOIN counts AS c
    WHERE size > 1 AND u.series = ?1 AND u.second > start - {QUARTER_S} AND u.second < end
        AND c.series = ?1 AND c.second >= max(start, u.second)
        AND c.second < min(end, u.second + {QUARTER_S}) GROUP BY id
) GROUP BY step
"""
_STRETCHES = f"""
SELECT second, last FROM stretches WHERE series = ?1 AND second > ?2 - {QUARTER_S} AND second < ?3
UNION ALL
SELECT c.second, c.second FROM unsummed AS u CROSS JOIN counts AS c
WHERE u.series = ?1 AND u.second > ?2 - {QUARTER_S} AND u.second < ?3
    AND c.series = ?1 AND c.second >= u.second AND c.second < u.second + {QUARTER_S}
ORDER BY 1
"""
_ALERTS = """
SELECT second, json FROM alerts WHERE id IN (
    SELECT id FROM alerts WHERE event = 'raised' AND second < ?2 EXCEPT
    SELECT id FROM alerts WHERE event IN ('cleared', 'ended') AND second < ?1) ORDER BY rowid
"""


class Row(NamedTuple):
    """The figures for one step of time. What was not measured, as in a gap, is None."""

    second: int
    count_mean: float | None = None
    count_max: Peak | None = None
    density: float | None = None
    density_max: Peak | None = None
    peak_density: Peak | None = None
    entered: int | None = None
    exited: int | None = None
    dwell_s: float | None = None
    wait_s: float | None = None
    wait_max: Peak | None = None
    uncertain_s: int | None = None
    """For a group of doors, the seconds in which its count was uncertain."""
    seconds: int = 0
    """The seconds that have a reading."""


class LastOccupancy(NamedTuple):
    """The last that was stored of a group of doors."""

    second: int
    inside: int
    uncertain_since: float | None


class HistoryReader:
    """Answers questions about one history file. Periods run from `start` until before `end`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.execute(_PIECES)
        self._edges: Sequence[int] = ()

    @cached_property
    def series(self) -> set[Series]:
        """Each series that was ever written."""
        found = self._connection.execute("SELECT camera, zone, grp, line FROM series")
        return {Series(*names) for names in found}

    def span(self, series: Series, start: int = 0, end: int = 2**40) -> tuple[int, int] | None:
        """Returns the part of a period from its first reading to its last."""
        one = "(SELECT {}(second) FROM counts WHERE series = ?1 AND second >= ?2 AND second < ?3)"
        both = f"SELECT {one.format('min')}, {one.format('max')}"
        first, last = self._ask(both, series, start, end).fetchone()
        return None if first is None else (first, last + 1)

    def rows(self, series: Series, edges: Sequence[int]) -> list[Row]:
        """Returns a row for the time between each two `edges`, gaps included."""
        found = self._add_up(series, edges, MEASURES)
        return [
            _row(series, start, *found[step]) if step in found else Row(start)
            for step, start in enumerate(edges[:-1])
        ]

    def total(self, series: Series, start: int, end: int) -> Row:
        return self.rows(series, (start, end))[0]

    def seconds_above(
        self, series: Series, start: int, end: int, limits: Sequence[float]
    ) -> list[int]:
        """Returns the seconds with any density, then those above each of Fruin's `limits`."""
        found = self._add_up(series, (start, end), DENSITY_MEASURES).get(0)
        columns = [0, *(1 + DENSITY_STEPS.index(limit) for limit in limits)]
        return [(found and found[column]) or 0 for column in columns]

    def gaps(self, series: Series, start: int, end: int, pause_s: float) -> list[tuple[int, int]]:
        """Returns the times without a reading that are longer than a usual `pause_s`."""
        pause_s = max(pause_s, LONGEST_PAUSE_S)
        stretches = list(joined(self._ask(_STRETCHES, series, start, end), pause_s))
        if not any(first < end and last >= start for first, last in stretches):
            return [(start, end)]
        bounded = [(start, start - 1), *stretches, (end, end)]
        between = ((max(a[1] + 1, start), min(b[0], end)) for a, b in itertools.pairwise(bounded))
        return [(first, after) for first, after in between if after - first >= pause_s]

    def heat(self, camera: str, start: int, end: int) -> HeatMap | None:
        return read_heat(self._connection, self._number(Series(camera)), start, end)

    def last_occupancy(self, group: str, end: int) -> LastOccupancy | None:
        find = """
            SELECT second, inside, uncertain_since FROM counts WHERE series = ? AND second < ?
            ORDER BY second DESC LIMIT 1
        """
        row = self._ask(find, Series(group=group), end).fetchone()
        return LastOccupancy(*row) if row and row[1] is not None else None

    def alert_events(self, start: int, end: int) -> list[tuple[float, AlertEvent]]:
        """Returns the events of the recordings' alerts that were open in a period, with times."""
        found = self._connection.execute(_ALERTS, (start, end))
        return [(at, AlertEvent.from_json(text)) for at, text in found]

    def made_up_starts(self, camera: str) -> dict[str, int]:
        """Returns the start that was made up for each of a camera's files that had none."""
        find = "SELECT file, start FROM undated WHERE camera = ?"
        return dict(self._connection.execute(find, (camera,)))

    def _number(self, series: Series) -> int:
        """A series that was never written gets a number that no row has."""
        found = self._connection.execute(FIND_SERIES, series).fetchone()
        return found[0] if found else -1

    def _ask(self, statement: str, series: Series, *parameters: int) -> sqlite3.Cursor:
        return self._connection.execute(statement, (self._number(series), *parameters))

    def _add_up(
        self, series: Series, edges: Sequence[int], measures: dict[str, str]
    ) -> dict[int, list]:
        if edges != self._edges:
            self._edges = edges
            steps = enumerate(itertools.pairwise(edges))
            pieces = ((n, *piece) for n, step in steps for piece in _pieces(*step))
            with self._connection as connection:
                connection.execute("DELETE FROM pieces")
                connection.executemany("INSERT INTO pieces VALUES (NULL, ?, ?, ?, ?)", pieces)
        statement = _ADD_UP.format(
            summaries=from_summaries(measures), seconds=from_seconds(measures)
        )
        return {step: values for step, *values in self._ask(statement, series)}


@contextmanager
def read_history(
    state_dir: Path, *, recordings: bool = False, since: int = 1
) -> Iterator[HistoryReader]:
    """A history that was never written, or has not reached the format `since`, reads as empty."""
    path = state_dir / RECORDINGS_FOLDER / FILE if recordings else state_dir / FILE
    with reading(path, LIVE_STEPS) as (connection, version):
        connection.execute("PRAGMA temp_store=MEMORY")
        if version >= since:
            if version == 1:
                connection.executescript(as_format_2(is_recordings=recordings))
            yield HistoryReader(connection)
            return
    with closing(sqlite3.connect(":memory:")) as empty:
        empty.executescript("".join(LIVE_STEPS))
        yield HistoryReader(empty)


def _pieces(
    start: int, end: int, sizes: Sequence[int] = (QUARTER_S, MINUTE_S, 1)
) -> Iterator[tuple[int, int, int]]:
    """Divides a time into whole quarters, the whole minutes beside them, and the seconds left."""
    if start >= end:
        return
    size, *finer = sizes
    first, after = -(-start // size) * size, end // size * size
    if first >= after:
        yield from _pieces(start, end, finer)
        return
    yield from _pieces(start, first, finer)
    yield size, first, after
    yield from _pieces(after, end, finer)


def _row(series: Series, second: int, *measures: int) -> Row:
    (seconds, frames, count_sum, count_peak, density_sum, density_frames, density_peak) = measures[
        :7
    ]
    (local_peak, entered, exited, dwell_sum, dwell_seconds) = measures[7:12]
    (wait_sum, wait_seconds, wait_peak, uncertain_s) = measures[12:]
    if series.line:
        return Row(second, entered=entered, exited=exited, seconds=seconds)
    return Row(
        second,
        count_sum / frames,
        Peak.unpack(count_peak),
        density_sum / density_frames if density_frames else None,
        Peak.unpack(density_peak),
        Peak.unpack(local_peak),
        entered,
        exited,
        dwell_sum / dwell_seconds if dwell_seconds else None,
        wait_sum / wait_seconds if wait_seconds else None,
        Peak.unpack(wait_peak),
        None if entered is None else uncertain_s,
        seconds,
    )
