"""The history of files, which is kept apart from that of live cameras."""

import math
import sqlite3
import time
from pathlib import Path

from pipeline.storage.history import SCHEMA, HistoryWriter, Sample

FOLDER = "replay"


class ReplayWriter(HistoryWriter):
    """Keeps the last replay of each file, dated back far enough that none of it is in the future.

    A file is read faster than it plays, so how far back is known only at its end. Readers therefore
    get `counts` as a view that subtracts the shift.
    """

    table = "unshifted"
    schema = f"""{SCHEMA}
    ALTER TABLE counts RENAME TO unshifted;
    CREATE TABLE replays (
        series INTEGER PRIMARY KEY, start REAL NOT NULL, shift_s INTEGER NOT NULL);
    CREATE VIEW counts AS SELECT series, second - shift_s AS second, frames, count_sum, count_max,
        density_sum, peak_density FROM unshifted JOIN replays USING (series);
    """

    def __init__(self, state_dir: Path) -> None:
        self._shift_s = 0
        super().__init__(state_dir / FOLDER, math.inf)

    def work(self) -> bool:
        """A site without files gets no folder for them."""
        return bool(self.queue or self._unwritten or self._connection) and super().work()

    def _write(self, connection: sqlite3.Connection, items: list[Sample]) -> None:
        starts = {item.series: item.replay_start for item in items}
        for series, start in starts.items():
            replay = (self._number(connection, series), start)
            find = "SELECT 1 FROM replays WHERE series = ? AND start = ?"
            if not connection.execute(find, replay).fetchone():
                connection.execute("DELETE FROM unshifted WHERE series = ?", replay[:1])
                connection.execute("REPLACE INTO replays VALUES (?, ?, 0)", replay)
        super()._write(connection, [i for i in items if i.replay_start == starts[i.series]])
        if items:
            ahead_s = math.ceil(max(item.at for item in items) - time.time())
            self._shift_s = max(self._shift_s, ahead_s)
            # All files of a run share the shift, so that they stay in step with their groups.
            shifts = [(self._shift_s, number) for number in self._numbers.values()]
            connection.executemany("UPDATE replays SET shift_s = ? WHERE series = ?", shifts)

    def _prune(self, connection: sqlite3.Connection) -> None:
        """A replay is kept whole until the next one replaces it."""
