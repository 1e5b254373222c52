"""Decides which parts of a frame the network has to see, and at what scales."""

from typing import NamedTuple

import numpy as np

from ehnet.anchors import SIZE, Floats
from pipeline.capture.pixels import Pixels
from pipeline.inference.changes import ChangeDetector
from pipeline.inference.grid import Grid, boxes_round
from pipeline.inference.row_scales import RowScales
from pipeline.inference.sheets import Piece
from pipeline.inference.turns import Turns

COUNT, LOOK, NEAR = "count", "look", "near"
"""A piece is counted, or is a look at full detail for small heads, or one for very large heads."""
REFRESH_S = 5
"""Even a part that seems unchanged is counted again this often."""
FINER = 1.3
"""So is one whose scale has risen by this factor."""
FULL_DETAIL = 0.8
"""A part that is counted at this scale needs no look."""
LOOK_ANYWAY_S = 30
BODY = np.array([-1.2, -0.6, 1.2, 5.0])
"""The rectangle that a person fills, in heads from the middle of the head."""
NEAR_EVERY_S, NEAR_SCALES = 0.3, (1 / 5, 1 / 16)
"""These scales are shares of the highest one."""


class Plan(NamedTuple):
    """The work for one frame."""

    planner: "Planner"
    time: float
    stale: np.ndarray
    """The cells that are counted anew."""
    scales: np.ndarray
    """The scale of each cell's newest count."""
    pieces: list[Piece]


class Planner:
    """Plans the frames of one camera in one orientation, in their order."""

    def __init__(self, grid: Grid, rows: RowScales, look_s: float, *, reuse: bool) -> None:
        """Whatever changes gets a look within `look_s`, unless it is someone who is counted."""
        self.grid, self.rows, self._reuse = grid, rows, reuse
        self.changed_at = np.full(grid.shape, -np.inf)
        self._changes = ChangeDetector(grid)
        self._refresh, self._look = Turns(grid, REFRESH_S), Turns(grid, look_s)
        self._look_anyway = Turns(grid, LOOK_ANYWAY_S)
        self._counted_scale = np.zeros(grid.shape)
        self._needs_look = np.ones(grid.shape, bool)
        self._people: Floats = np.zeros((0, 5), np.float32)
        self.planned_at: float | None = None
        self._near_at, self._has_near, self._is_near_stale = -np.inf, False, True

    def plan(self, time: float, pixels: Pixels) -> Plan:
        changed = self._changes.changed(pixels)
        if self.planned_at is not None:
            self.changed_at[changed] = time
        self.planned_at = time
        changed |= not self._reuse
        stale = changed | (self.rows.scales[:, None] > FINER * self._counted_scale)
        for tile in self._refresh.due(time):
            stale[tile.cells] = True
        boxes, pieces = boxes_round(stale), []
        self._changes.mark_counted(stale)
        for box in boxes:
            for band, scale in self.rows.bands(box):
                self._counted_scale[band.cells][stale[band.cells]] = scale
                pieces.append(Piece.of(self.grid, band, scale, COUNT))
        self._needs_look |= changed
        self._is_near_stale |= bool(boxes)
        pieces += [*self._looks(time), *self._near_looks(time)]
        return Plan(self, time, stale, self._counted_scale.copy(), pieces)

    def learn(self, time: float, counted: Floats, others: Floats, *, has_near: bool) -> None:
        """Takes a frame's counted heads, and those that its looks found."""
        self._people, self._has_near = counted, has_near
        self.rows.learn(time, np.concatenate([counted, others]))

    def recount(self, cells: np.ndarray) -> None:
        """Makes the next plan count these cells, and look for very large heads."""
        self._counted_scale[cells], self._near_at = 0, -np.inf

    def _looks(self, time: float) -> list[Piece]:
        anyway, tiles = self._look_anyway.due(time), self._look.due(time)
        if not (anyway or tiles):
            return []
        due, people = np.zeros(self.grid.shape, bool), self._people
        for tile in tiles:
            due[tile.cells] = self._needs_look[tile.cells]
        # No far crowd can be seen where a near person stands.
        due &= ~self.grid.covering(np.tile(people[:, :2], 2) + BODY * people[:, SIZE, None])
        for tile in anyway:
            due[tile.cells] = True
        self._needs_look &= ~due
        due &= self._counted_scale < FULL_DETAIL
        return [Piece.of(self.grid, box, 1, LOOK) for box in boxes_round(due)]

    def _near_looks(self, time: float) -> list[Piece]:
        if not self._is_near_stale or (time - self._near_at < NEAR_EVERY_S and not self._has_near):
            return []
        self._near_at, self._is_near_stale = time, False
        highest = float(self._counted_scale.max())
        return [Piece.of(self.grid, self.grid.whole, highest * s, NEAR) for s in NEAR_SCALES]
