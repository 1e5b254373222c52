"""The file alerts.sqlite: every alert event and note, and the targets that it has yet to reach."""

import logging
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

from pipeline.concurrency.output_thread import OutputThread
from pipeline.messages.alert import AlertEvent
from pipeline.messages.base import timestamp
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
ADD_NOTES = """
CREATE TABLE notes (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL, at TEXT NOT NULL, text TEXT NOT NULL);
CREATE INDEX notes_by_alert ON notes (id);
CREATE TRIGGER prune_notes AFTER DELETE ON events BEGIN DELETE FROM notes WHERE id = old.id; END;
"""
STEPS = [SCHEMA, ADD_NOTES]
ADD_NOTE = """
INSERT INTO notes SELECT NULL, ?1, ?2, ?3
    WHERE ?3 IS NOT (SELECT text FROM notes WHERE id = ?1 ORDER BY number DESC LIMIT 1)
"""
CLOSED = "SELECT id FROM events WHERE event IN ('cleared', 'ended')"
OPEN = f"SELECT id FROM events WHERE id NOT IN ({CLOSED})"
NEWEST = "SELECT id FROM events WHERE event = 'raised' ORDER BY number DESC LIMIT ?"
OVERLAPPING = f"SELECT id FROM events WHERE at <= ? AND id NOT IN ({CLOSED} AND at < ?)"
EVENTS_OF = "SELECT json FROM events WHERE id IN ({}) ORDER BY number"
NOTES_OF = "SELECT id, at, text FROM notes WHERE id IN ({}) ORDER BY number"
KEPT_EVENTS = 200_000
PRUNE = f"""
DELETE FROM events WHERE id IN ({CLOSED} AND number <= (SELECT max(number) FROM events) - ?)
    AND id NOT IN (SELECT id FROM undelivered)
"""

Statement = tuple[str, tuple[object, ...]]


class Note(NamedTuple):
    """What an operator added to an alert, apart from the note of its acknowledgement."""

    at: str
    text: str


class AlertStory(NamedTuple):
    """One alert's events and notes, each oldest first."""

    events: tuple[AlertEvent, ...] = ()
    notes: tuple[Note, ...] = ()


class AlertLog(OutputThread[tuple[list[Statement], threading.Event | None]]):
    """Writes alert events to disk, and reads back what an earlier run left open or unsent."""

    survives = STORAGE_ERRORS

    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / FILE
        super().__init__(f"the alert log {self.path}", None)
        self._connection: sqlite3.Connection | None = None
        self._unwritten: list[Statement] = []
        self._queued: WeakValueDictionary[AlertEvent, threading.Event] = WeakValueDictionary()
        """Each is set once the thread has tried to write that event, and then drops out."""
        self._is_locked_out = False
        """Whether another program has kept the file locked ever since it was last tried."""
        self.open_events = self._read(EVENTS_OF.format(OPEN))
        """All events of the alerts that were open when the log was opened, oldest first."""
        self.left_open = list({event.id: event for event in self.open_events}.values())
        """The last event of each alert that was open when the log was opened."""
        self.open_stories = self._stories(self.open_events, OPEN)
        """The alerts that are open now, by id. It is replaced whole: other threads read it."""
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
        tried = self._queued[event] = threading.Event()
        self.put((statements, tried))
        stories = dict(self.open_stories)
        events, notes = stories.pop(event.id, AlertStory())
        if event.is_open:
            stories[event.id] = AlertStory((*events, event), notes)
        self.open_stories = stories

    def add_note(self, alert_id: str, text: str) -> threading.Event:
        """Returns an event that is set once the thread has tried to write the note.

        A repeat of the alert's last note is dropped, so that a request can safely be sent again.
        """
        note, tried = Note(timestamp(), text), threading.Event()
        self.put(([(ADD_NOTE, (alert_id, *note))], tried))
        story = self.open_stories.get(alert_id)
        if story and not (story.notes and story.notes[-1].text == text):
            noted = story._replace(notes=(*story.notes, note))
            self.open_stories = self.open_stories | {alert_id: noted}
        return tried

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
        return self._read(EVENTS_OF.format(NEWEST), alerts)

    def newest_stories(self, alerts: int) -> dict[str, AlertStory]:
        return self._stories(self.newest(alerts), NEWEST, alerts)

    def story(self, alert_id: str) -> AlertStory | None:
        if story := self.open_stories.get(alert_id):
            return story
        events = self._read(EVENTS_OF.format("?"), alert_id)
        return self._stories(events, "?", alert_id).get(alert_id)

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
            for _, tried in items:
                if tried:
                    tried.set()
        return True

    def finish(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _stories(
        self, events: list[AlertEvent], ids: str, *parameters: object
    ) -> dict[str, AlertStory]:
        """Adds their notes to `events`, which are those of the alerts that `ids` selects."""
        notes = _notes(self._rows(NOTES_OF.format(ids), parameters, since=2))
        by_alert = defaultdict(list)
        for event in events:
            by_alert[event.id].append(event)
        return {
            alert_id: AlertStory(tuple(own), tuple(notes.get(alert_id, ())))
            for alert_id, own in by_alert.items()
        }

    def _read(self, statement: str, *parameters: object) -> list[AlertEvent]:
        return _events(self.path, self._rows(statement, parameters))

    def _rows(self, statement: str, parameters: tuple[object, ...], since: int = 1) -> list[tuple]:
        """Only this log adds rows, so they can be read under another program's lock."""
        try:
            return query(
                self.path,
                STEPS,
                statement,
                parameters,
                since=since,
                ignore_locks=self._is_locked_out,
            )
        except STORAGE_ERRORS as error:
            if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
                self._is_locked_out = True
                return self._rows(statement, parameters, since)
            log.error("cannot read %s: %s", self.name, error)
            return []


def events_between(state_dir: Path, start: str, end: str) -> list[AlertEvent]:
    """Returns all events of the alerts that were open at some time between two timestamps."""
    path = state_dir / FILE
    return _events(path, query(path, STEPS, EVENTS_OF.format(OVERLAPPING), (end, start)))


def notes_between(state_dir: Path, start: str, end: str) -> dict[str, list[Note]]:
    """Returns the notes of the same alerts, by id."""
    statement = NOTES_OF.format(OVERLAPPING)
    return _notes(query(state_dir / FILE, STEPS, statement, (end, start), since=2))


def _notes(rows: Iterable[tuple]) -> dict[str, list[Note]]:
    notes: dict[str, list[Note]] = {}
    for alert_id, at, text in rows:
        notes.setdefault(alert_id, []).append(Note(at, text))
    return notes


def _events(path: Path, rows: Iterable[tuple]) -> list[AlertEvent]:
    events = []
    for (text,) in rows:
        try:
            events.append(AlertEvent.from_json(text))
        except ValueError:
            log.error("%s holds a damaged event, which is left out", path)
    return events
