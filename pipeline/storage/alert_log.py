"""Every alert event on disk, with a note of who has not yet been told of it."""

import json
import logging
import sqlite3
import threading
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.concurrency.output_thread import OutputThread
from pipeline.messages.base import Message, encode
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
CLOSED = "SELECT id FROM events WHERE event IN ('cleared', 'ended')"
KEPT_EVENTS = 200_000
PRUNE = f"""
DELETE FROM events WHERE id IN ({CLOSED} AND number <= (SELECT max(number) FROM events) - ?)
    AND id NOT IN (SELECT id FROM undelivered)
"""

Statement = tuple[str, tuple[object, ...]]


@dataclass(frozen=True)
class Entry:
    event: Message
    written: threading.Event = field(default_factory=threading.Event)
    """Set once writing has been tried. A full disk must not keep an alert from going out."""


class AlertLog(OutputThread[tuple[list[Statement], Entry | None]]):
    survives = STORAGE_ERRORS

    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / FILE
        super().__init__(f"the alert log {self.path}", None)
        self._connection: sqlite3.Connection | None = None
        self._unwritten: list[Statement] = []
        last_events = f"SELECT max(number) FROM events WHERE id NOT IN ({CLOSED}) GROUP BY id"
        self.left_open = self._read(f"SELECT json FROM events WHERE number IN ({last_events})")
        self.start()

    def record(self, event: Message, targets: list[str]) -> Entry:
        key, entry = (event["id"], event["event"]), Entry(event)
        row = (*key, event["at"], encode(event))
        statements: list[Statement] = [
            ("INSERT OR IGNORE INTO events VALUES (NULL, ?, ?, ?, ?)", row),
            *(("INSERT OR IGNORE INTO undelivered VALUES (?, ?, ?)", (*key, t)) for t in targets),
            (PRUNE, (KEPT_EVENTS,)),
        ]
        self.put((statements, entry))
        return entry

    def mark_delivered(self, event: Message, target: str) -> None:
        statement = "DELETE FROM undelivered WHERE id = ? AND event = ? AND target = ?"
        self.put(([(statement, (event["id"], event["event"], target))], None))

    def undelivered(self, target: str) -> list[Entry]:
        """What an earlier run did not get to `target`, oldest first."""
        joined = "events JOIN undelivered USING (id, event)"
        events = self._read(f"SELECT json FROM {joined} WHERE target = ? ORDER BY number", target)
        entries = [Entry(event) for event in events]
        for entry in entries:
            entry.written.set()
        return entries

    def newest(self, alerts: int) -> list[Message]:
        """All events of that many alerts, oldest first."""
        ids = "SELECT id FROM events WHERE event = 'raised' ORDER BY number DESC LIMIT ?"
        return self._read(f"SELECT json FROM events WHERE id IN ({ids}) ORDER BY number", alerts)

    def work(self) -> bool:
        items = self.take()
        self._unwritten += [statement for statements, _ in items for statement in statements]
        try:
            self._connection = self._connection or open_for_writing(self.path, SCHEMA)
            with self._connection:
                for statement in self._unwritten:
                    self._connection.execute(*statement)
            self._unwritten.clear()
        except STORAGE_ERRORS:
            self.finish()
            raise
        finally:
            for _, entry in items:
                if entry:
                    entry.written.set()
        return True

    def finish(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _read(self, statement: str, *parameters: object) -> list[Message]:
        try:
            return [json.loads(text) for (text,) in query(self.path, statement, parameters)]
        except STORAGE_ERRORS as error:
            log.error("cannot read %s: %s", self.name, error)
            return []


def events_between(state_dir: Path, start: str, end: str) -> list[Message]:
    """All events of the alerts that were open at some time between two timestamps."""
    overlapping = f"SELECT id FROM events WHERE at <= ? AND id NOT IN ({CLOSED} AND at < ?)"
    statement = f"SELECT json FROM events WHERE id IN ({overlapping}) ORDER BY number"
    return [json.loads(text) for (text,) in query(state_dir / FILE, statement, (end, start))]
