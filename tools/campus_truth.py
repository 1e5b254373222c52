"""What the labels of `video/campus.mp4` say: crossings, stays, places and speeds."""

from pathlib import Path

import numpy as np
import shapely

from pipeline.analysis.ground import GroundPlane
from pipeline.config.floor import apply
from pipeline.config.shapes import Ground

SIZE, RATE = (768, 576), 10
GROUND = {
    "image": [[0.1, 0.9], [0.9, 0.9], [0.9, 0.35], [0.1, 0.35]],
    "metres": [[-19.6, -8.67], [-15.89, -15.51], [0.67, -10.1], [-5.8, 5.78]],
}
CLEAR_M = 0.25
HEAD_DOWN = 0.08
"""How far down its box the middle of a head is."""

TUNING_LINES = [
    *([[x, 0], [x, 1]] for x in (0.06, 0.22, 0.31, 0.47, 0.56, 0.72, 0.83, 0.93)),
    [[0, 0.37], [1, 0.37]],
    [[0, 0.5], [1, 0.5]],
    [[0.3, 0.2], [0.7, 0.8]],
    [[0.95, 0.2], [0.6, 0.7]],
]
HELD_OUT_LINES = [
    *([[x, 0], [x, 1]] for x in (0.12, 0.27, 0.39, 0.52, 0.61, 0.66, 0.78, 0.89)),
    [[0, 0.43], [1, 0.43]],
    [[0.5, 0.3], [1, 0.3]],
    [[0.55, 0.15], [0.25, 0.75]],
    [[0.6, 0.2], [0.95, 0.7]],
]
TUNING_ZONES = [
    [[0.62, 0.25], [0.92, 0.25], [0.92, 0.7], [0.62, 0.7]],
    [[0.3, 0.25], [0.7, 0.25], [0.7, 0.7], [0.3, 0.7]],
]
HELD_OUT_ZONES = [
    [[0.1, 0.22], [0.45, 0.22], [0.45, 0.65], [0.1, 0.65]],
    [[0.45, 0.22], [0.85, 0.22], [0.85, 0.6], [0.45, 0.6]],
    [[0.1, 0.2], [0.9, 0.2], [0.9, 0.9], [0.1, 0.9]],
]


class Labels:
    """The labelled walkers. Lines and zones go by their feet if `on_floor`, else by their heads."""

    def __init__(self, data: Path, *, on_floor: bool) -> None:
        self.rows = rows = np.genfromtxt(
            data / "video/campus_tracks.csv", None, "#", ",", names=True
        )
        self.ground = ground = GroundPlane(Ground.model_validate(GROUND), SIZE)
        self.heads = np.column_stack(
            [rows["left"] + rows["width"] / 2, rows["top"] + HEAD_DOWN * rows["height"]]
        )
        self.floor = np.column_stack([rows["x_m"], rows["y_m"]]) - ground.origin
        self.places = self.floor if on_floor else ground.standing(self.heads)
        self._to_floor = ground.pixel_to_floor if on_floor else ground.head_to_floor
        self.walkers = [np.flatnonzero(rows["id"] == number) for number in np.unique(rows["id"])]

    def on_floor(self, fractions: list) -> np.ndarray:
        return apply(self._to_floor, np.multiply(fractions, SIZE))

    def crossings(self, line: list) -> np.ndarray:
        """In and out. Each goes from `CLEAR_M` on one side of the line to as far on the other."""
        start, end = self.on_floor(line)
        x, y = along = (end - start) / np.hypot(*(end - start))
        # The floor is seen from above, so its right hand is the picture's left.
        across, totals = np.array([y, -x]), np.zeros(2, int)
        for walker in self.walkers:
            places = self.places[walker] - start
            clear = places[np.abs(places @ across) >= CLEAR_M]
            sides = clear @ across
            for n in np.flatnonzero(sides[:-1] * sides[1:] < 0):
                at = clear[n] + (clear[n + 1] - clear[n]) * sides[n] / (sides[n] - sides[n + 1])
                totals[int(sides[n] > 0)] += 0 <= at @ along <= (end - start) @ along
        return totals

    def stays_s(self, polygon: list) -> list[float]:
        """The length of each visit that ended within the clip."""
        zone, stays = shapely.Polygon(self.on_floor(polygon)), []
        for walker in self.walkers:
            points, frames = shapely.points(self.places[walker]), self.rows["frame"][walker]
            inside = shapely.contains(zone, points)
            clear = shapely.distance(zone.exterior, points) >= CLEAR_M
            for visit in np.split(np.arange(len(walker)), np.flatnonzero(clear & ~inside)):
                if (clear & inside)[visit].any():
                    first, last = frames[visit[inside[visit]][[0, -1]]]
                    if last < self.rows["frame"].max():
                        stays.append((last + 1 - first) / RATE)
        return stays

    def speeds(self) -> np.ndarray:
        """Each row's speed in metres a second, over the 0.4 s round it."""
        speeds = np.zeros(len(self.rows))
        for walker in self.walkers:
            before, after = ((np.arange(len(walker)) + n).clip(0, len(walker) - 1) for n in (-2, 2))
            steps = self.floor[walker[after]] - self.floor[walker[before]]
            speeds[walker] = np.hypot(*steps.T) * RATE / (after - before)
        return speeds
