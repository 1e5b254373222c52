"""The file alerts.sqlite: every alert event, and the targets that it has yet to reach."""

import logging
import sqlite3
import threading
from pathlib import Path

from pipeline.concurrency.output_thread import OutputThread
from pipeline.messages.alert import AlertEvent
from pipeline.storage.database import STORAGE_ERRORS, open_for_writing, query

log = logging.getLogger(__name__)

FILE = "alerts.sqlite"
SCHEMA = """
CREATE TABLE events (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL, event TEXT NOT NULL, at TEXT NOT NULL,
    json TEXT NOT NULL, UNIQUE (id, event));
CREATE INDEX events_by_time ON events (at);
CREATE TABLE undelivered (
    id TEXT NOT NULL, event TEXT NOT NULL, target TEXT NOT NULL, PRIMARY KEY (id, event, target));
"""
STEPS = [SCHEMA]
CLOSED = "SELECT id FROM events WHERE event IN ('cleared', 'ended')"
KEPT_EVENTS = 200_000
PRUNE = f"""
DELETE FROM events WHERE id IN ({CLOSED} AND number <= (SELECT max(number) FROM events) - ?)
    AND id NOT IN (SELECT id FROM undelivered)
"""

Statement = tuple[str, tuple[object, ...]]


class AlertLog(OutputThread[tuple[list[Statement], AlertEvent | None]]):
    """Writes alert events to disk, and reads back what an earlier run left open or unsent."""

    survives = STORAGE_ERRORS

    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / FILE
        super().__init__(f"the alert log {self.path}", None)
        self._connection: sqlite3.Connection | None = None
        self._unwritten: list[Statement] = []
        self._queued: dict[AlertEvent, threading.Event] = {}
        """Each is set once the thread has tried to write that event."""
        self._is_locked_out = False
        """Whether another program has kept the file locked ever since it was last tried."""
        still_open = f"SELECT json FROM events WHERE id NOT IN ({CLOSED}) ORDER BY number"
        self.open_events = self._read(still_open)
        """All events of the alerts that were open when the log was opened, oldest first."""
        self.left_open = list({event.id: event for event in self.open_events}.values())
        """The last event of each alert that was open when the log was opened."""
        self.start()

    def record(self, event: AlertEvent, targets: list[str]) -> None:
        """Stores the event, as not yet delivered to each of `targets`."""
        key = (event.id, event.event)
        row = (*key, event.at, event.to_json())
        statements: list[Statement] = [
            ("INSERT OR IGNORE INTO events VALUES (NULL, ?, ?, ?, ?)", row),
            *(("INSERT OR IGNORE INTO undelivered VALUES (?, ?, ?)", (*key, t)) for t in targets),
            (PRUNE, (KEPT_EVENTS,)),
        ]
        self._queued[event] = threading.Event()
        self.put((statements, event))

    def wait_until_written(self, event: AlertEvent) -> None:
        """Gives up after a second or a failed write, since a bad disk must not hold alerts back."""
        if tried := self._queued.get(event):
            tried.wait(1)

    def mark_delivered(self, event: AlertEvent, target: str) -> None:
        statement = "DELETE FROM undelivered WHERE id = ? AND event = ? AND target = ?"
        self.put(([(statement, (event.id, event.event, target))], None))

    def undelivered(self, target: str) -> list[AlertEvent]:
        """Returns the events that an earlier run did not get to `target`, oldest first."""
        joined = "events JOIN undelivered USING (id, event)"
        return self._read(f"SELECT json FROM {joined} WHERE target = ? ORDER BY number", target)

    def newest(self, alerts: int) -> list[AlertEvent]:
        """Returns all events of that many of the newest alerts, oldest first."""
        ids = "SELECT id FROM events WHERE event = 'raised' ORDER BY number DESC LIMIT ?"
        return self._read(f"SELECT json FROM events WHERE id IN ({ids}) ORDER BY number", alerts)

    def work(self) -> bool:
        items = self.take()
        self._unwritten += [statement for statements, _ in items for statement in statements]
        try:
            self._connection = self._connection or open_for_writing(self.path, STEPS)
            self._is_locked_out = False
            with self._connection:
                for statement in self._unwritten:
                    self._connection.execute(*statement)
            self._unwritten.clear()
        except STORAGE_ERRORS:
            self.finish()
            raise
        finally:
            for _, event in items:
                if event and (tried := self._queued.pop(event, None)):
                    tried.set()
        return True

    def finish(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _read(self, statement: str, *parameters: object) -> list[AlertEvent]:
        """Only this log adds events, so they can be read under another program's lock."""
        try:
            return _events(self.path, statement, parameters, ignore_locks=self._is_locked_out)
        except STORAGE_ERRORS as error:
            if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
                self._is_locked_out = True
                return self._read(statement, *parameters)
            log.error("cannot read %s: %s", self.name, error)
            return []


def events_between(state_dir: Path, start: str, end: str) -> list[AlertEvent]:
    """Returns all events of the alerts that were open at some time between two timestamps."""
    overlapping = f"SELECT id FROM events WHERE at <= ? AND id NOT IN ({CLOSED} AND at < ?)"
    statement = f"SELECT json FROM events WHERE id IN ({overlapping}) ORDER BY number"
    return _events(state_dir / FILE, statement, (end, start))


def _events(
    path: Path, statement: str, parameters: tuple[object, ...], *, ignore_locks: bool = False
) -> list[AlertEvent]:
    events = []
    for (text,) in query(path, STEPS, statement, parameters, ignore_locks=ignore_locks):
        try:
            events.append(AlertEvent.from_json(text))
        except ValueError:
            log.error("%s holds a damaged event, which is left out", path)
    return events
