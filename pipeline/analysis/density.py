"""Local density, and Fruin's levels of service."""

import bisect

import numpy as np
import shapely

WINDOW_M2 = 4.0
FRUIN_LIMITS = {"walkway": (0.31, 0.43, 0.72, 1.08, 2.17), "queue": (0.83, 1.11, 1.43, 3.33, 5.0)}
MAX_CELLS = 40_000


def fruin_level(density: float, scale: str) -> str:
    return "ABCDEF"[bisect.bisect_left(FRUIN_LIMITS[scale], density)]


class LocalDensity:
    """Measures the density round each person, in the 4 m² of the zone that are nearest to them.

    At an edge or in a corridor the window follows the zone. A fixed disc would take in floor beyond
    the wall, and understate the very places where crowds jam.
    """

    def __init__(self, floor: shapely.Geometry) -> None:
        from scipy.spatial import KDTree

        left, bottom, right, top = floor.bounds
        self._cell_m = 0.25
        while floor.area / self._cell_m**2 > MAX_CELLS and self._cell_m < 1:
            self._cell_m *= 2
        self._corner = np.array([left, bottom])
        xs = np.arange(left + self._cell_m / 2, right + self._cell_m, self._cell_m)
        ys = np.arange(bottom + self._cell_m / 2, top + self._cell_m, self._cell_m)
        grid = np.stack(np.meshgrid(xs, ys, indexing="ij"), -1)
        inside = shapely.intersects_xy(floor, grid[..., 0], grid[..., 1])
        centres = grid[inside] if inside.any() else grid[:1, 0]
        self._tree = KDTree(centres)
        self._cells = np.full(inside.shape, -1, np.int32)
        self._cells[inside] = np.arange(inside.sum())
        window_cells = min(len(centres), round(WINDOW_M2 / self._cell_m**2))
        nearest = self._tree.query(centres, window_cells)[1]
        self._windows = nearest.reshape(len(centres), -1).astype(np.int32)
        self._window_m2 = min(WINDOW_M2, floor.area)

    def around(self, people: np.ndarray) -> np.ndarray:
        """Takes the places (N, 2) of the people in the zone, and returns each one's density."""
        column, row = ((people - self._corner) / self._cell_m).astype(int).T
        cells = self._cells[column, row]
        if (at_edge := cells < 0).any():
            cells[at_edge] = self._tree.query(people[at_edge])[1]
        standing = np.bincount(cells, minlength=len(self._windows))
        return standing.take(self._windows[cells]).sum(1) / self._window_m2
