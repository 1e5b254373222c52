"""Learns the scale that each row of a camera's picture needs, from the sizes of its heads."""

import functools
import itertools
import math

import cv2
import numpy as np

from ehnet.anchors import SIZE, SPACING, Floats
from pipeline.inference.grid import Box, Grid
from pipeline.inference.sheets import MARGIN

STEPS = 4
"""Scales are powers of two, with this many steps from one to the next."""
LOWEST, HIGHEST = -4 * STEPS, STEPS
IN_A_CROWD_PX, ALONE_PX = 12, 17
"""The heights at which the network is shown small heads. A crowd helps it to find each one."""
SMALL_HEAD, GENEROSITY = 1 / 96, 0.3
"""Heads above this share of the picture's side are shown larger, by this power of their size. That
counts them better and costs little, since there is room for only a few."""
CROWDED_SPACING = (1.5, 4)
"""From the first to the second of these distances, in heads, someone goes from crowded to alone."""
ENLARGED_BELOW_PX = 5.5
SMALLER_SHARE, NEIGHBOURHOOD = 0.3, 1 / 16
"""That share of the heads, in and round a row, may be smaller than its scale is meant for. The
neighbourhood reaches this share of the picture's height up and down."""
CROWD, CROWD_HOLDS_S = 8, 2
"""So many small heads in one frame raise a row's scale at once, whatever came before."""
MEMORY_S = 20
UNKNOWN_PIXELS = 2.1e6
"""Rows in which nobody has been seen are run as if the picture had at most this many pixels."""
STEPS_A_HEIGHT = 4 * STEPS
"""How quickly the scale goes toward that of unknown rows above a known one. Below it, people are
nearer, and need no more."""


class RowScales:
    """Holds a scale for each row of cells, as a number of steps from the picture's own size."""

    def __init__(self, grid: Grid) -> None:
        self._grid, rows = grid, grid.shape[0]
        self._heads = np.zeros((rows, HIGHEST - LOWEST + 1), np.float32)
        self._crowd_steps, self._crowd_at = np.full(rows, LOWEST), np.full(rows, -np.inf)
        self._learned_at: float | None = None
        self._unknown = min(0, round(STEPS * math.log(UNKNOWN_PIXELS / math.prod(grid.size), 4)))
        self._expected = np.full(rows, np.nan)
        index = np.arange(rows)
        self._apart = apart = np.abs(index - index[:, None]) / rows
        self._doubt = np.triu(apart) * STEPS_A_HEIGHT
        self._nearness = (1 - apart / NEIGHBOURHOOD).clip(0).astype(np.float32)
        self._settle()

    @property
    def scales(self) -> np.ndarray:
        return 2.0 ** (self.steps / STEPS)

    @property
    def known_scales(self) -> np.ndarray:
        """The scales, with NaN for those that are only guessed."""
        return np.where(self._is_known | ~np.isnan(self._expected), self.scales, np.nan)

    def expect(self, scales: np.ndarray) -> None:
        """Takes the scale, or NaN, for each row until somebody is seen in it."""
        if len(scales) == len(self._expected):
            steps = np.rint(STEPS * np.log2(scales))
            self._expected = np.where(np.isnan(steps), self._expected, steps)
            self._settle()

    def expect_heads(self, size_px: np.ndarray) -> None:
        """The same, from the height or NaN of a head in each cell."""
        smallest = np.fmin.reduce(size_px, 1)
        steps = self._steps_for(np.nan_to_num(smallest, nan=1), np.full(len(smallest), np.inf))
        # Enlarging is worth its cost only where a crowd is seen.
        self.expect(np.where(np.isnan(smallest), np.nan, 2.0 ** (steps.clip(max=0) / STEPS)))

    def describe(self) -> str:
        bands = self.bands(self._grid.whole)
        if len(bands) == 1:
            return f"It is counted at {bands[0][1]:.0%} of its size."
        rows = self._grid.shape[0]
        parts = [f"{scale:.0%} down to {band.bottom / rows:.0%}" for band, scale in bands[:-1]]
        last = f"{bands[-1][1]:.0%} below that"
        return f"From the top, it is counted at a scale of {', '.join(parts)}, and {last}."

    def learn(self, time: float, heads: Floats) -> None:
        """Takes the heads that were found in one frame, at any scale."""
        elapsed_s = 1.0 if self._learned_at is None else min(1, time - self._learned_at)
        self._learned_at, seen = time, np.zeros(self._heads.shape, np.float32)
        steps = self._steps_for(heads[:, SIZE], heads[:, SPACING] / heads[:, SIZE])
        np.add.at(seen, (self._grid.cell_of(heads)[0], steps - LOWEST), np.float32(1))
        seen = cv2.boxFilter(seen, -1, (1, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
        at_least = seen[:, ::-1].cumsum(1)[:, ::-1]
        # A row forgets only while it has people in it, so a quiet night changes nothing.
        self._heads[at_least[:, 0] > 0] *= math.exp(-elapsed_s / MEMORY_S)
        self._heads += elapsed_s * seen
        is_crowd = at_least >= np.maximum(CROWD, SMALLER_SHARE * at_least[:, :1])
        crowd_steps = is_crowd.sum(1) + LOWEST - 1
        is_new = (crowd_steps >= self._crowd_steps) | (time - self._crowd_at > CROWD_HOLDS_S)
        self._crowd_steps[is_new], self._crowd_at[is_new] = crowd_steps[is_new], time
        self._settle()

    def bands(self, box: Box) -> list[tuple[Box, float]]:
        """Divides a box into the bands of rows, each with its scale, that are least work."""
        steps = tuple(self.steps[box.top : box.bottom].tolist())
        return [
            (box._replace(top=box.top + top, bottom=box.top + bottom), 2 ** (step / STEPS))
            for top, bottom, step in _cheapest_bands(steps, self._grid.cell_px)
        ]

    def _settle(self) -> None:
        at_least = (self._nearness @ self._heads)[:, ::-1].cumsum(1)[:, ::-1]
        self._is_known = is_known = at_least[:, 0] > 0
        usual = (at_least >= SMALLER_SHARE * at_least[:, :1]).sum(1) + LOWEST - 1
        known = np.maximum(usual, self._crowd_steps)
        if not is_known.all():
            near = np.full(len(known), float(self._unknown))
            if is_known.any():
                nearest = np.flatnonzero(is_known)[self._apart[:, is_known].argmin(1)]
                near = near.clip(max=known[nearest] + self._doubt[np.arange(len(known)), nearest])
            guessed = np.where(np.isnan(self._expected), near, self._expected)
            known = np.where(is_known, known, np.ceil(guessed)).astype(int)
        self.steps = known.clip(LOWEST, HIGHEST)

    def _steps_for(self, size_px: np.ndarray, spacing: np.ndarray) -> np.ndarray:
        shown_px = np.interp(spacing, CROWDED_SPACING, (IN_A_CROWD_PX, ALONE_PX))
        small_px = SMALL_HEAD * math.sqrt(math.prod(self._grid.size))
        shown_px *= (size_px / small_px).clip(0.5) ** GENEROSITY
        steps = np.rint(STEPS * np.log2(shown_px / size_px)).astype(int)
        return steps.clip(LOWEST, np.where(size_px < ENLARGED_BELOW_PX, HIGHEST, 0))


@functools.lru_cache(1024)
def _cheapest_bands(steps: tuple[int, ...], row_px: int) -> list[tuple[int, int, int]]:
    """Returns the top, the bottom and the step of each band, which is the highest of its rows."""
    runs = [(step, len(list(rows))) for step, rows in itertools.groupby(steps)]
    edges = [0, *itertools.accumulate(length for _, length in runs)]
    best: list[tuple[float, list[tuple[int, int, int]]]] = [(0, [])]
    for end in range(1, len(edges)):
        choices, step = [], LOWEST
        for start in reversed(range(end)):
            step = max(step, runs[start][0])
            scale, rows = 2 ** (step / STEPS), edges[end] - edges[start]
            cost = scale * (scale * rows * row_px + MARGIN.top + MARGIN.bottom)
            choices.append((best[start][0] + cost, start, step))
        cost, start, step = min(choices)
        best.append((cost, [*best[start][1], (edges[start], edges[end], step)]))
    return best[-1][1]
