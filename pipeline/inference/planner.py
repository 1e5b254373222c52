"""Decides which parts of a frame the network has to see, and at what scales."""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from ehnet.anchors import SIZE, Floats
from ehnet.engines.interface import SHEET_SIZES
from pipeline.capture.pixels import Pixels
from pipeline.inference.changes import ChangeDetector
from pipeline.inference.grid import Box, Grid, boxes_round
from pipeline.inference.row_scales import RowScales
from pipeline.inference.sheets import Piece
from pipeline.inference.turns import Turns

COUNT, LOOK, NEAR = "count", "look", "near"
"""A piece is counted, or is a look at full detail for small heads, or one for very large heads."""
REFRESH_S = 5
"""The whole picture is counted this often, even if it seems unchanged."""
NEARLY_ALL = 0.9
WORTH_FITTING = 0.33
"""Margins, gaps in the sheets and looks make bands cost over twice their own pixels."""
FINER = 1.3
"""A part is counted again when its scale has risen by this factor."""
FULL_DETAIL = 0.5
"""A part that is counted at this scale needs no look, since most of a far crowd still shows."""
LOOK_ANYWAY_S = 30
USUAL_HEAD_PX = 18
"""As the network is shown it."""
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
    restored: np.ndarray
    """The cells that look as they did when the picture was last counted whole."""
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
        self._look, self._look_anyway = Turns(grid, look_s), Turns(grid, LOOK_ANYWAY_S)
        self._counted_scale, self._whole_scale = np.zeros((2, *grid.shape))
        self._whole_at = -np.inf
        self._needs_look = np.ones(grid.shape, bool)
        self._people: Floats = np.zeros((0, 5), np.float32)
        self.planned_at: float | None = None
        self._near_at, self._has_near, self._is_near_stale = -np.inf, False, True

    def plan(self, time: float, pixels: Pixels) -> Plan:
        differs, changed = self._changes.compare(pixels, self._head_px())
        if self.planned_at is not None:
            self.changed_at[changed] = time
        self.planned_at = time
        self._needs_look |= changed | (not self._reuse)
        wanted = self.rows.scales[:, None]
        restored = ~differs & (wanted <= FINER * self._whole_scale)
        stale = ~restored & (changed | (wanted > FINER * self._counted_scale))
        boxes = boxes_round(stale)
        is_due = not self._reuse or time - self._whole_at >= REFRESH_S
        if is_whole := is_due or sum(box.area for box in boxes) > NEARLY_ALL * stale.size:
            boxes, stale[:], restored[:] = [self.grid.whole], True, False
        pieces = []
        bands = [band for box in boxes for band in self.rows.bands(box)]
        if is_whole and self._saves_little(bands):
            bands = [(self.grid.whole, 1.0)]
        for band, scale in bands:
            self._counted_scale[band.cells][stale[band.cells]] = scale
            pieces.append(Piece.of(self.grid, band, scale, COUNT))
        if is_whole:
            self._whole_at, self._whole_scale = time, self._counted_scale.copy()
            self._changes.mark_whole()
        else:
            self._counted_scale[restored] = self._whole_scale[restored]
            self._changes.mark(stale, restored)
        self._is_near_stale |= bool(boxes) or bool(changed.any())
        pieces += [*self._looks(time), *self._near_looks(time)]
        return Plan(self, time, stale, restored, self._counted_scale.copy(), pieces)

    def learn(self, time: float, counted: Floats, others: Floats, *, has_near: bool) -> None:
        """Takes a frame's counted heads, and those that its looks found."""
        self._people, self._has_near = counted, has_near
        self.rows.learn(time, np.concatenate([counted, others]))

    def recount(self) -> None:
        """Makes the next plan count the whole picture, and look for very large heads."""
        self._whole_at = self._near_at = -np.inf

    def _saves_little(self, bands: list[tuple[Box, float]]) -> bool:
        """A picture that fits on one sheet is counted best, and with no waste, just as it is."""
        work = sum(band.area * scale**2 for band, scale in bands) / self.grid.whole.area
        fits = math.prod(self.grid.size) <= math.prod(SHEET_SIZES[-1])
        return fits and work > WORTH_FITTING and max(scale for _, scale in bands) <= 1

    def _head_px(self) -> np.ndarray:
        """Returns the size of the largest heads that are to be expected in each row."""
        largest = USUAL_HEAD_PX / self.rows.scales
        np.maximum.at(largest, self.grid.cell_of(self._people)[0], self._people[:, SIZE])
        return maximum_filter1d(largest, 3)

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
