"""Where people stood: for each camera and hour, the person-seconds in each cell of the picture."""

import sqlite3
import zlib
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pipeline.storage.history_format import HEAT_SHAPE, Series

HOUR_S = 3600
LONGEST_GAP_S = 60


class Places(NamedTuple):
    """The heads of the first frame in one second, as x and y in fractions of the picture."""

    series: Series
    second: int
    aspect: float
    places: list[list[float]]


@dataclass
class HeatMap:
    """The heads that were seen in each cell, from one second to another."""

    first: int
    last: int
    aspect: float
    cells: np.ndarray = field(default_factory=lambda: np.zeros(HEAT_SHAPE, "<u4"))


class HeatWriter:
    """Adds up each camera's current hour in memory, and writes it when asked."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._maps: dict[int, HeatMap] = {}
        self._changed: set[int] = set()

    def add(self, series: int, seen: Places) -> None:
        heat, second = self._maps.get(series), seen.second
        if not (
            heat
            and 0 < second - heat.last <= LONGEST_GAP_S
            and (second // HOUR_S, seen.aspect) == (heat.first // HOUR_S, heat.aspect)
        ):
            self._write(series)
            heat = self._maps[series] = HeatMap(second, second, seen.aspect)
        cells = (np.reshape(seen.places, (-1, 2))[:, ::-1] * HEAT_SHAPE).astype(int)
        np.add.at(heat.cells, tuple(cells.clip(0, np.subtract(HEAT_SHAPE, 1)).T), 1)
        heat.last = second
        self._changed.add(series)

    def write_all(self) -> None:
        for series in list(self._changed):
            self._write(series)

    def _write(self, series: int) -> None:
        if series in self._changed:
            self._changed.remove(series)
            heat = self._maps[series]
            row = (series, heat.first, heat.last, heat.aspect, zlib.compress(heat.cells.tobytes()))
            self._connection.execute("REPLACE INTO heat VALUES (?, ?, ?, ?, ?)", row)


def read_heat(connection: sqlite3.Connection, series: int, start: int, end: int) -> HeatMap | None:
    """An hour that lies only partly in the period counts with that part of its weight."""
    find = """
        SELECT second, last + 1, aspect, cells FROM heat
        WHERE series = ?1 AND second > ?2 - ?4 AND last >= ?2 AND second < ?3 ORDER BY second
    """
    total, newest_aspect = np.zeros(HEAT_SHAPE), None
    for first, after, aspect, packed in connection.execute(find, (series, start, end, HOUR_S)):
        share = (min(after, end) - max(first, start)) / (after - first)
        total += share * np.frombuffer(zlib.decompress(packed), "<u4").reshape(HEAT_SHAPE)
        newest_aspect = aspect
    return HeatMap(start, end - 1, newest_aspect, total) if newest_aspect else None
