"""Counts on disk: a row a second for each camera, zone and group. A gap has no rows."""

import logging
import sqlite3
import time
from pathlib import Path
from typing import NamedTuple

from pipeline.concurrency.output_thread import OutputThread
from pipeline.storage.database import STORAGE_ERRORS, open_for_writing, query

log = logging.getLogger(__name__)

FILE = "history.sqlite"
SCHEMA = """
CREATE TABLE series (
    number INTEGER PRIMARY KEY, camera TEXT NOT NULL, zone TEXT NOT NULL, grp TEXT NOT NULL,
    UNIQUE (camera, zone, grp));
CREATE TABLE counts (
    series INTEGER NOT NULL, second INTEGER NOT NULL, frames INTEGER NOT NULL,
    count_sum INTEGER NOT NULL, count_max INTEGER NOT NULL, density_sum REAL, peak_density REAL,
    PRIMARY KEY (series, second)) WITHOUT ROWID;
"""
ADD = """
INSERT INTO {} VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (series, second) DO UPDATE SET
    frames = frames + excluded.frames, count_sum = count_sum + excluded.count_sum,
    count_max = max(count_max, excluded.count_max),
    density_sum = density_sum + excluded.density_sum,
    peak_density = max(peak_density, excluded.peak_density)
"""
PRUNE = """
DELETE FROM counts WHERE series = ?1 AND second <= (
    SELECT second FROM counts WHERE series = ?1 ORDER BY second DESC LIMIT 1 OFFSET ?2)
"""
WRITE_EVERY_S = 1
MAX_WAITING = 200_000
PRUNE_SHARE, PRUNE_FOR_S = 0.02, 0.1


class Series(NamedTuple):
    """A camera's whole picture, one of its zones, or a group. Unused parts are empty."""

    camera: str = ""
    zone: str = ""
    group: str = ""

    @property
    def title(self) -> str:
        return f"group {self.group}" if self.group else "/".join(filter(None, self[:2]))


class Row(NamedTuple):
    """The figures for one step of time. In a gap, all but `second` are None."""

    second: int
    count_mean: float | None = None
    count_max: int | None = None
    density: float | None = None
    peak_density: float | None = None


class Sample(NamedTuple):
    """One frame's reading of a series, at a Unix time."""

    series: Series
    at: float
    people: int
    density: float | None = None
    peak_density: float | None = None
    replay_start: float | None = None
    """For a file, the Unix time at which reading it began."""


class HistoryWriter(OutputThread[Sample]):
    """Adds samples to history.sqlite once a second, and deletes the oldest."""

    survives = STORAGE_ERRORS
    table, schema = "counts", SCHEMA

    def __init__(self, state_dir: Path, days: float) -> None:
        self._path, self.days = state_dir / FILE, days
        super().__init__(f"the history {self._path}", MAX_WAITING)
        self._unwritten: list[Sample] = []
        self._connection: sqlite3.Connection | None = None
        self._numbers: dict[Series, int] = {}
        self._unpruned: list[tuple[int]] = []
        self._written_at = self._pruned_at = -float("inf")
        self.start()

    def put(self, item: Sample) -> None:
        """Does not wake the thread, which writes only once a second."""
        self.queue.append(item)

    def work(self) -> bool:
        if time.monotonic() - self._written_at < WRITE_EVERY_S and not self.is_stopping:
            return False
        self._written_at = time.monotonic()
        items = self._unwritten = (self._unwritten + self.take())[-MAX_WAITING:]
        try:
            if self._connection is None:
                self._connection = open_for_writing(self._path, [self.schema])
                self._connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL")
            with self._connection:
                self._write(self._connection, items)
                self._prune(self._connection)
        except STORAGE_ERRORS:
            self.finish()
            raise
        self._unwritten = []
        return bool(items)

    def stop(self, timeout_s: float | None) -> None:
        super().stop(timeout_s)
        if self._unwritten:
            log.warning("%s: %d readings could not be written", self.name, len(self._unwritten))

    def finish(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection, self._numbers = None, {}

    def _write(self, connection: sqlite3.Connection, items: list[Sample]) -> None:
        rows = [
            (self._number(connection, series), int(at), 1, people, people, density, peak_density)
            for series, at, people, density, peak_density, _ in items
        ]
        connection.executemany(ADD.format(self.table), rows)

    def _number(self, connection: sqlite3.Connection, series: Series) -> int:
        if series not in self._numbers:
            connection.execute("INSERT OR IGNORE INTO series VALUES (NULL, ?, ?, ?)", series)
            find = "SELECT number FROM series WHERE camera = ? AND zone = ? AND grp = ?"
            self._numbers[series] = connection.execute(find, series).fetchone()[0]
        return self._numbers[series]

    def _prune(self, connection: sqlite3.Connection) -> None:
        """Keeps a number of rows for each series, so that a wrong clock cannot wipe the history.

        Finding the oldest row to keep reads the whole series, so this is done seldom, and for only
        a few series at a time.
        """
        kept_s, started = round(self.days * 86400), time.monotonic()
        if not self._unpruned and started - self._pruned_at > PRUNE_SHARE * kept_s:
            self._pruned_at = started
            self._unpruned = connection.execute("SELECT number FROM series").fetchall()
        while self._unpruned and time.monotonic() - started < PRUNE_FOR_S:
            connection.execute(PRUNE, (*self._unpruned.pop(), kept_s))


def list_series(state_dir: Path) -> list[Series]:
    rows = query(
        state_dir / FILE,
        [SCHEMA],
        "SELECT camera, zone, grp FROM series ORDER BY grp, camera, zone",
    )
    return [Series(*row) for row in rows]


def recorded_span(state_dir: Path, series: Series) -> tuple[int, int] | None:
    ends = "(SELECT {}(second) FROM counts WHERE series = number)"
    span = f"SELECT {ends.format('min')}, {ends.format('max')} + 1 FROM series"
    rows = query(
        state_dir / FILE, [SCHEMA], f"{span} WHERE camera = ? AND zone = ? AND grp = ?", series
    )
    return (rows[0][0], rows[0][1]) if rows and rows[0][0] is not None else None


def read_history(state_dir: Path, series: Series, start: int, end: int, step_s: int) -> list[Row]:
    """Returns a row for each step from `start` until before `end`, gaps included."""
    statement = """
        SELECT (second - ?1) / ?3 * ?3 + ?1 AS step, 1.0 * sum(count_sum) / sum(frames),
            max(count_max), sum(density_sum) / sum(frames), max(peak_density)
        FROM counts JOIN series ON series = number
        WHERE camera = ?4 AND zone = ?5 AND grp = ?6 AND second >= ?1 AND second < ?2 GROUP BY step
    """
    found = {
        row[0]: row
        for row in query(state_dir / FILE, [SCHEMA], statement, (start, end, step_s, *series))
    }
    return [Row(*found.get(second, (second,))) for second in range(start, end, step_s)]
