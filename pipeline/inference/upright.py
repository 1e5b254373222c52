"""Finds which way up a camera's picture is, and whether a recorder has squeezed it.

The network finds far fewer people who are lying on their side, upside down or too thin. So a small
picture is counted in each possible orientation, and the one with the most people wins.
"""

import math

import numpy as np

from ehnet.anchors import CONFIDENCE, Floats
from pipeline.capture.pixels import Size
from pipeline.config.orientation import Aspect, Orientation, Rotation
from pipeline.inference.grid import Box, Grid
from pipeline.inference.sheets import Piece

TRIAL = "trial"
TRIAL_PIXELS, MOST_ENLARGED = 0.26e6, 1.5
SURE = (0.4, 0.8)
"""A candidate counts as nobody at the first of these confidences, and as one head at the second."""
TURN_FACTOR, TURN_HEADS = 1.5, 4
"""Another turn is taken when it finds this many times as many heads, and this many more."""
STRETCH_FACTOR = 1.06
MEMORY_HEADS, ENOUGH_HEADS = 10, 6
SOON_S, WHILE_UNSURE_S, WHILE_SURE_S = 0.5, 5, 60
USUAL_SHAPES = (16 / 9, 4 / 3, 5 / 4, 11 / 9)
POSSIBLE_SHAPES = (1.2, 1.95)
RECORDERS_SIZES = {
    *((640, 720), (944, 1080), (960, 1080), (1280, 1440), (1296, 1944), (1920, 2160)),
    *((352, 480), (352, 576), (704, 240), (704, 288)),
}
"""Recorders halve one side to get these, so they count as squeezed until people show otherwise."""


class OrientationSearch:
    """Keeps the evidence for each orientation that a camera's settings leave open."""

    def __init__(
        self, size: Size, rotate: Rotation, aspect: Aspect, known: Orientation | None = None
    ) -> None:
        given = Orientation.given(rotate, aspect, size)
        turns = [0, 90, 180, 270] if rotate == "auto" else [given.turn]
        stretches = _stretches(size) if aspect == "auto" else [given.stretch]
        self._grids = {
            choice: Grid(size, choice)
            for choice in (Orientation(turn, stretch) for turn in turns for stretch in stretches)
        }
        self._heads = dict.fromkeys(self._grids, 0.0)
        self.best = known if known and known in self._grids else next(iter(self._grids))
        self._rounds, self._count = 0, 0
        self._started_at = self._tried_at = -math.inf

    @property
    def grid(self) -> Grid:
        return self._grids[self.best]

    @property
    def is_sure(self) -> bool:
        rivals = [heads for choice, heads in self._heads.items() if choice.turn != self.best.turn]
        needed = max(ENOUGH_HEADS, TURN_FACTOR * max(rivals, default=0))
        return len(self._grids) == 1 or self._heads[self.best] >= needed

    def trials(self, time: float, count: int, *, is_moving: bool) -> list[Piece]:
        """Returns the pieces to try in this frame, if any. `count` is the camera's last."""
        self._count = max(self._count, count)
        if not self._rounds:
            self._started_at = time
        elif not is_moving or time - self._tried_at < self._wait_s(time, count):
            return []
        if len(self._grids) == 1:
            return []
        self._rounds, self._tried_at, self._count = self._rounds + 1, time, count
        return [_trial(grid, self._rounds - 1) for grid in self._grids.values()]

    def learn(self, found: list[tuple[Orientation, Floats]], weight: float) -> None:
        """Takes the candidates of one round of trials."""
        heads = dict.fromkeys(self._grids, 0.0)
        for choice, rows in found:
            heads[choice] += weight * float(np.interp(rows[:, CONFIDENCE], SURE, (0, 1)).sum())
        # Old evidence gives way only to new evidence, so an empty night changes nothing.
        kept = MEMORY_HEADS / (MEMORY_HEADS + max(heads.values()))
        self._heads = heads = {each: kept * self._heads[each] + new for each, new in heads.items()}
        leader = max(heads, key=heads.__getitem__)
        own = max(value for choice, value in heads.items() if choice.turn == self.best.turn)
        # Most cameras are upright, so going back to that takes less evidence than leaving it.
        if heads[leader] >= (TURN_FACTOR * own + TURN_HEADS if leader.turn else own + 1):
            self.best = self.best._replace(turn=leader.turn)
        leader = max((each for each in heads if each.turn == self.best.turn), key=heads.__getitem__)
        if heads[leader] > STRETCH_FACTOR * heads[self.best] + 1:
            self.best = leader

    def _wait_s(self, time: float, count: int) -> float:
        if self.is_sure:
            # If people go missing, the picture may have been turned meanwhile.
            return WHILE_UNSURE_S if count < self._count / 2 else WHILE_SURE_S
        if max(self._heads.values()) > self._heads[self.best] + 0.5:
            return min(max(SOON_S, (time - self._started_at) / 60), WHILE_UNSURE_S)
        return min(max(SOON_S, (time - self._started_at) / 3), WHILE_UNSURE_S)


def _stretches(size: Size) -> list[float]:
    """Returns the stretches that would give a camera's shape, the likeliest first."""
    shape = size[0] / size[1]
    if any(abs(max(shape, 1 / shape) / usual - 1) < 0.02 for usual in USUAL_SHAPES):
        return [1.0]
    low, high = POSSIBLE_SHAPES
    others = [s for s in (2.0, 0.5) if low <= max(s * shape, 1 / (s * shape)) <= high]
    others = [] if low <= shape <= high else others[:1]
    return [*others, 1.0] if size in RECORDERS_SIZES else [1.0, *others]


def _trial(grid: Grid, number: int) -> Piece:
    """Every other round takes the whole picture. The rest zoom in, for heads too small for that."""
    scale = min(MOST_ENLARGED, math.sqrt(TRIAL_PIXELS / math.prod(grid.size)))
    zoom = 2 ** (1 + number // 2 % 2) if number % 2 else 1
    while zoom > 1 and zoom * scale > 1:
        zoom //= 2
    corner = np.random.default_rng(number).uniform(0, 1 - 1 / zoom, 2)
    corners = np.array([corner, corner + 1 / zoom]) * grid.source_size
    upright = np.sort(corners @ grid.from_source[:2, :2].T + grid.from_source[:2, 2], 0)
    core = Box(*np.rint(zoom * scale * upright).astype(int).ravel().tolist())
    return Piece(grid, zoom * scale, core, TRIAL)
