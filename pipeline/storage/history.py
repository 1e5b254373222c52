"""Writes the history. `history_format` describes the file, and `history_reader` reads it."""

import itertools
import logging
import sqlite3
import time
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.concurrency.output_thread import OutputThread
from pipeline.storage.database import STORAGE_ERRORS, open_for_writing
from pipeline.storage.heat import HeatWriter, Places
from pipeline.storage.history_format import FILE, FIND_SERIES, LIVE_STEPS, QUARTER_S, Series
from pipeline.storage.summaries import SPANS, Summaries

log = logging.getLogger(__name__)

ADD = """
INSERT INTO counts VALUES (?1, ?2, 1, ?3, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
ON CONFLICT (series, second) DO UPDATE SET
    frames = frames + 1, count_sum = count_sum + ?3, count_max = max(count_max, ?3),
    density_sum = density_sum + ?4, peak_density = max(peak_density, ?5),
    entered = coalesce(entered + ?6, entered, ?6), exited = coalesce(exited + ?7, exited, ?7),
    dwell_s = coalesce(?8, dwell_s), wait_s = coalesce(max(wait_s, ?9), wait_s, ?9),
    inside = ?10, uncertain_since = ?11
"""
NEWEST_TO_DROP = "SELECT second FROM counts WHERE series = ? ORDER BY second DESC LIMIT 1 OFFSET ?"
PRUNE = (
    "DELETE FROM counts WHERE series = ?1 AND second <= ?2",
    f"DELETE FROM summaries WHERE series = ?1 AND {SPANS} AND second <= ?2",
    "DELETE FROM stretches WHERE series = ?1 AND second <= ?2",
    f"DELETE FROM unsummed WHERE series = ?1 AND second <= ?2 - {QUARTER_S}",
    "DELETE FROM heat WHERE series = ?1 AND second <= ?2 AND last <= ?2",
)
WRITE_EVERY_S, WRITE_HEAT_EVERY_S = 1, 10
MAX_WAITING = 200_000
PRUNE_SHARE = 0.02
UPKEEP_S, LAST_UPKEEP_S = 0.1, 1


class Sample(NamedTuple):
    """One reading of a series, at a Unix time."""

    series: Series
    at: float
    people: int = 0
    density: float | None = None
    peak_density: float | None = None
    entered: int | None = None
    exited: int | None = None
    """For a line or a group of doors, the crossings since its last sample."""
    dwell_s: float | None = None
    wait_s: float | None = None
    inside: int | None = None
    uncertain_since: float | None = None
    """For a group of doors, what the next run goes on from."""


class HistoryWriter(OutputThread[Any]):
    """Adds each `Sample` and `Places` to history.sqlite, and deletes the oldest."""

    survives = STORAGE_ERRORS
    steps = LIVE_STEPS

    def __init__(self, folder: Path, days: float | None) -> None:
        """With `days` at None, everything is kept."""
        self._path, self.days = folder / FILE, days
        super().__init__(f"the history {self._path}", MAX_WAITING)
        self._unwritten: list[Any] = []
        self._connection: sqlite3.Connection | None = None
        self._numbers: dict[Series, int] = {}
        self._unpruned: list[tuple[int]] = []
        self._written_at = self._pruned_at = self._heat_written_at = -float("inf")
        self._is_hurried = False
        self.start()

    def put(self, item: Any) -> None:
        """Does not wake the thread, which writes only once a second."""
        self.queue.append(item)

    def hurry(self) -> None:
        """Writes what is queued now, because a crash must not lose it."""
        self._is_hurried = True
        self.wake()

    def work(self) -> bool:
        is_due = time.monotonic() - self._written_at >= WRITE_EVERY_S or self.is_stopping
        if not (is_due or self._is_hurried):
            return False
        self._is_hurried = False
        items = self._unwritten = (self._unwritten + self.take())[-MAX_WAITING:]
        try:
            connection = self._connection or self._connect()
            with connection:
                for kind, batch in itertools.groupby(items, type):
                    self._write(connection, kind, list(batch))
            self._unwritten = []
            if is_due:
                self._written_at = time.monotonic()
                with connection:
                    self._keep_up(connection)
        except STORAGE_ERRORS:
            self._written_at = time.monotonic()
            self.finish()
            raise
        return bool(items)

    def stop(self, timeout_s: float | None) -> None:
        super().stop(timeout_s)
        if self._unwritten:
            log.warning("%s: %d readings could not be written", self.name, len(self._unwritten))

    def finish(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection, self._numbers = None, {}

    def _connect(self) -> sqlite3.Connection:
        self._connection = connection = open_for_writing(self._path, self.steps)
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL")
        self._summaries, self._heat = Summaries(connection), HeatWriter(connection)
        return connection

    def _write(self, connection: sqlite3.Connection, kind: type, items: list[Any]) -> None:
        numbers = [self._number(connection, item.series) for item in items]
        if kind is Places:
            for number, item in zip(numbers, items, strict=True):
                self._heat.add(number, item)
            return
        rows = [(n, int(item.at), *item[2:]) for n, item in zip(numbers, items, strict=True)]
        for number, second, *_ in rows:
            self._summaries.reopen(number, second)
        connection.executemany(ADD, rows)

    def _number(self, connection: sqlite3.Connection, series: Series) -> int:
        if series not in self._numbers:
            connection.execute("INSERT OR IGNORE INTO series VALUES (NULL, ?, ?, ?, ?)", series)
            self._numbers[series] = connection.execute(FIND_SERIES, series).fetchone()[0]
        return self._numbers[series]

    def _keep_up(self, connection: sqlite3.Connection) -> None:
        """Does the work that can wait, a little at a time."""
        now = time.monotonic()
        deadline = now + (LAST_UPKEEP_S if self.is_stopping else UPKEEP_S)

        def has_time() -> bool:
            return time.monotonic() < deadline and not self._is_hurried

        if self.is_stopping or now - self._heat_written_at >= WRITE_HEAT_EVERY_S:
            self._heat_written_at = now
            self._heat.write_all()
        if self.days:
            kept_s = round(self.days * 86400)
            if not self._unpruned and now - self._pruned_at > PRUNE_SHARE * kept_s:
                self._pruned_at = now
                self._unpruned = connection.execute("SELECT number FROM series").fetchall()
            while self._unpruned and has_time():
                self._prune(connection, *self._unpruned.pop(), kept_s)
        if self.is_stopping:
            self._summaries.close_all()
        self._summaries.catch_up(has_time)

    def _prune(self, connection: sqlite3.Connection, series: int, kept_s: int) -> None:
        """Keeps a number of rows for each series, so that a wrong clock cannot wipe the history.

        Finding the oldest row to keep reads the whole series, which is why this is done seldom.
        """
        if found := connection.execute(NEWEST_TO_DROP, (series, kept_s)).fetchone():
            self._summaries.reopen(series, found[0])
            for statement in PRUNE:
                connection.execute(statement, (series, found[0]))
