"""Keeps the summaries of the history true to its seconds."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from pipeline.storage.history_format import (
    LONGEST_PAUSE_S,
    MINUTE_S,
    QUARTER_S,
    SUMMARY,
    from_seconds,
    from_summaries,
)

_IN_QUARTER = f"series = ?1 AND second >= ?2 AND second < ?2 + {QUARTER_S}"
_SUM_MINUTES = f"""
INSERT INTO summaries
SELECT ?1, {MINUTE_S}, second / {MINUTE_S} * {MINUTE_S} AS minute, {from_seconds(SUMMARY)}
FROM counts AS c WHERE {_IN_QUARTER} GROUP BY minute
"""
_SUM_QUARTER = f"""
INSERT INTO summaries SELECT ?1, {QUARTER_S}, ?2, {from_summaries(SUMMARY)}
FROM summaries WHERE span = {MINUTE_S} AND {_IN_QUARTER} GROUP BY series
"""
SPANS = f"span IN ({MINUTE_S}, {QUARTER_S})"
BATCH = 500

Time = TypeVar("Time", int, float)


class Summaries:
    """Takes a quarter's summaries away while it is written to, and makes them again afterwards."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._open: dict[int, int] = {}
        """The quarter that each series was last written to."""

    def reopen(self, series: int, second: int) -> None:
        """Call it in each transaction that changes this second."""
        quarter = (series, second // QUARTER_S * QUARTER_S)
        if self._open.get(series) != quarter[1]:
            self._open[series] = quarter[1]
            execute = self._connection.execute
            execute("INSERT OR IGNORE INTO unsummed VALUES (?, ?)", quarter)
            execute(f"DELETE FROM summaries WHERE {SPANS} AND {_IN_QUARTER}", quarter)
            execute(f"DELETE FROM stretches WHERE {_IN_QUARTER}", quarter)

    def close_all(self) -> None:
        self._open = {}

    def catch_up(self, has_time: Callable[[], bool]) -> None:
        """Sums up the quarters that are not being written to, for as long as `has_time` says."""
        find = "SELECT series, second FROM unsummed ORDER BY series DESC, second DESC LIMIT ?"
        while has_time():
            listed = self._connection.execute(find, (len(self._open) + BATCH,)).fetchall()
            if not (closed := [q for q in listed if self._open.get(q[0]) != q[1]]):
                return
            for quarter in closed:
                if has_time():
                    self._sum_up(quarter)

    def _sum_up(self, quarter: tuple[int, int]) -> None:
        execute = self._connection.execute
        execute(_SUM_MINUTES, quarter)
        execute(_SUM_QUARTER, quarter)
        seconds = execute(f"SELECT second, second FROM counts WHERE {_IN_QUARTER}", quarter)
        stretches = [(quarter[0], *each) for each in joined(seconds, LONGEST_PAUSE_S)]
        self._connection.executemany("INSERT INTO stretches VALUES (?, ?, ?)", stretches)
        execute("DELETE FROM unsummed WHERE series = ? AND second = ?", quarter)


def joined(stretches: Iterable[tuple[Time, Time]], pause_s: float) -> Iterator[tuple[Time, Time]]:
    """Joins stretches, in order of their start, unless more than `pause_s` lies between them."""
    current = None
    for first, last in stretches:
        if current and first - current[1] <= pause_s:
            current = (current[0], max(current[1], last))
            continue
        if current:
            yield current
        current = (first, last)
    if current:
        yield current
