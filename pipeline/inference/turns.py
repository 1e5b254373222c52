"""Goes round the parts of a picture, so that work on all of it is spread over several frames."""

import itertools

import numpy as np

from pipeline.inference.grid import Box, Grid

TILE_PX = (736, 384)
"""With its margins, a tile at full detail fills one sheet."""


class Turns:
    """Gives each tile of a grid its turn once in every period."""

    def __init__(self, grid: Grid, period_s: float) -> None:
        counts = np.ceil(np.divide(grid.size, TILE_PX)).astype(int)
        xs, ys = (
            np.linspace(0, cells, count + 1).round().astype(int).tolist()
            for cells, count in zip(grid.shape[::-1], counts, strict=True)
        )
        self._tiles = [
            Box(left, top, right, bottom)
            for top, bottom in itertools.pairwise(ys)
            for left, right in itertools.pairwise(xs)
        ]
        self._tiles_per_s = len(self._tiles) / period_s
        self._turn: int | None = None

    def due(self, time: float) -> list[Box]:
        """Returns the tiles whose turn has come since the last call. The first gets them all."""
        # A frame that is stamped a little early must not put a turn off by a whole frame.
        turn, count = int(time * self._tiles_per_s + 0.37), len(self._tiles)
        first = turn - count if self._turn is None else max(self._turn, turn - count)
        self._turn = turn
        return [self._tiles[each % count] for each in range(first, turn)]
