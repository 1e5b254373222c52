"""The history of recordings, which is kept apart from that of live cameras and never pruned."""

import sqlite3
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.messages.alert import AlertEvent
from pipeline.storage.history import HistoryWriter
from pipeline.storage.history_format import QUARTER_S, RECORDINGS_FOLDER, RECORDINGS_STEPS, Series

_IN_RANGE = "series = ?1 AND second >= ?2 AND second < ?3 + 1"
_ERASE_ALERTS = f"""
DELETE FROM alerts WHERE id IN (
    SELECT id FROM alerts WHERE {_IN_RANGE} AND event = 'raised' AND run != ?4)
"""


class Erasure(NamedTuple):
    """Makes room for a recording: erases what other runs stored of a camera or a group."""

    owner: Series
    first: int
    last: int
    run: float


class RecordedAlert(NamedTuple):
    """An alert event of a recording, and the Unix time at which it happened there."""

    owner: Series
    at: float
    event: AlertEvent
    run: float


class Undated(NamedTuple):
    """The start that was made up for a file, so that its next run gets the same."""

    camera: str
    file: str
    start: int


class RecordingsWriter(HistoryWriter):
    """A `HistoryWriter` that also takes an `Erasure`, a `RecordedAlert` and an `Undated`."""

    steps = RECORDINGS_STEPS

    def __init__(self, state_dir: Path) -> None:
        super().__init__(state_dir / RECORDINGS_FOLDER, None)

    def work(self) -> bool:
        """A site without files gets no folder for them."""
        return bool(self.queue or self._unwritten or self._connection) and super().work()

    def _write(self, connection: sqlite3.Connection, kind: type, items: list[Any]) -> None:
        if kind is Erasure:
            for erasure in items:
                self._erase(connection, erasure)
        elif kind is RecordedAlert:
            for owner, at, event, run in items:
                row = (self._number(connection, owner), at, event.id, event.event, run)
                add = "INSERT OR IGNORE INTO alerts VALUES (?, ?, ?, ?, ?, ?)"
                connection.execute(add, (*row, event.to_json()))
        elif kind is Undated:
            connection.executemany("REPLACE INTO undated VALUES (?, ?, ?)", items)
        else:
            super()._write(connection, kind, items)

    def _erase(self, connection: sqlite3.Connection, erasure: Erasure) -> None:
        owner, first, last, run = erasure
        find = "SELECT number FROM series WHERE camera = ? AND grp = ?"
        for (number,) in connection.execute(find, (owner.camera, owner.group)).fetchall():
            span = (number, first, last)
            if connection.execute(f"DELETE FROM counts WHERE {_IN_RANGE}", span).rowcount:
                for second in (*range(first, last, QUARTER_S), last):
                    self._summaries.reopen(number, second)
            connection.execute(f"DELETE FROM heat WHERE {_IN_RANGE}", span)
            connection.execute(_ERASE_ALERTS, (*span, run))
