"""The heads that a camera shows now: those found in this frame, and those kept from before."""

import numpy as np
from scipy.spatial.distance import cdist

from ehnet.anchors import CONFIDENCE, SIZE, Floats
from ehnet.scales import one_for_each_head
from pipeline.inference.grid import Grid
from pipeline.inference.planner import COUNT, NEAR, Plan
from pipeline.inference.seams import Part, stitch
from pipeline.inference.sheets import Piece

NOBODY: Floats = np.zeros((0, 5), np.float32)
TOO_LARGE_PX = 56
"""A head that the network sees larger than this is taken from a look at a smaller scale."""
NEAR_FROM_PX = 10
"""In such a look, a head must be this large."""

Found = list[tuple[Piece, Floats]]
"""Each piece that was run, with its candidates in upright pixels."""


class Tally:
    """Holds the candidates of one camera in one orientation, and updates them frame by frame."""

    def __init__(self, grid: Grid, threshold: float) -> None:
        self.grid, self._threshold = grid, threshold
        self._whole = self._rows = self._near = NOBODY

    @property
    def has_near(self) -> bool:
        """Whether some head is too large for the scale of its row."""
        return len(self._near) > 0

    def update(self, plan: Plan, found: Found) -> Floats:
        """Replaces what was in the stale cells, and returns all candidates."""
        parts = [(rows, piece.depth_of(rows)) for piece, rows in found if piece.purpose == COUNT]
        if plan.stale.all():
            self._whole = self._rows = stitch([(NOBODY, np.zeros(0)), *parts])
        else:
            kept = self._kept(plan.restored)
            # A point exactly on a seam belongs to the fresh side.
            outside = (kept, self.grid.depth_in(kept, ~plan.stale) - 1e-6)
            self._rows = stitch([outside, *self._only_in(plan.stale, parts)])
        if near := [(piece, rows) for piece, rows in found if piece.purpose == NEAR]:
            rows = np.concatenate([r[r[:, SIZE] * p.scale > NEAR_FROM_PX] for p, r in near])
            is_large = rows[:, SIZE] * plan.scales[self.grid.cell_of(rows)] > TOO_LARGE_PX
            self._near = one_for_each_head(rows[is_large & (rows[:, CONFIDENCE] > self._threshold)])
        if not self.has_near:
            return self._rows
        # At its row's scale, such a head gives no point, or one, or several.
        is_on_it = cdist(self._rows[:, :2], self._near[:, :2]) < 0.6 * self._near[:, SIZE]
        is_on_it &= self._rows[:, SIZE, None] > 0.3 * self._near[:, SIZE]
        return np.concatenate([self._rows[~is_on_it.any(1)], self._near])

    def _kept(self, restored: np.ndarray) -> Floats:
        """A count of the whole picture has the most context, so it stands wherever it still can.

        Otherwise a thing that is mistaken for a head as somebody passes it would stay counted.
        """
        sources = ((self._whole, restored), (self._rows, ~restored))
        return stitch([(rows, self.grid.depth_in(rows, cells)) for rows, cells in sources])

    def _only_in(self, cells: np.ndarray, parts: list[Part]) -> list[Part]:
        every = self.grid.depth_in(np.vstack([NOBODY, *(rows for rows, _ in parts)]), cells)
        depths = np.split(every, np.cumsum([len(rows) for rows, _ in parts], dtype=int))
        return [(rows, np.minimum(a, b)) for (rows, a), b in zip(parts, depths, strict=False)]
