"""Things that are counted as people for hours on end, such as a tripod or a poster.

None is ever dropped unasked, because it may be someone who has collapsed.
"""

from dataclasses import dataclass, field

import cv2
import numpy as np
from scipy.spatial import KDTree

from ehnet.counter import Heads
from pipeline.analysis.health.view import View

OFFER_AFTER_S = 2 * 3600
CHECK_EVERY_S = 10
CHANGED_FOR_S, UNCOUNTED_FOR_S = 120, 1800
"""A point is forgotten after looking different, or after not being counted, for this long."""
LONE_HEADS, SAME_PLACE, LOOK_HEADS = 2, 0.5, 3
"""In head heights: the room round a lone point, how far it may wander, and the square compared."""
LOOK_PX, ALIKE = 12, 0.85
MOST_WATCHED = 64
COLUMNS = 5 + LOOK_PX**2


@dataclass(eq=False)
class Fixture:
    """A lone point, with how its surroundings looked when it was first counted."""

    place: np.ndarray
    """In fractions of the picture."""
    size: float
    """The head's height, as a share of the picture's."""
    look: np.ndarray
    still_s: float = 0
    is_ignored: bool = False
    changed_s: float = field(default=0, init=False)
    uncounted_s: float = field(default=0, init=False)

    @property
    def id(self) -> str:
        x, y = np.rint(1e4 * self.place).astype(int)
        return f"{x}-{y}-{round(1e4 * abs(float(self.look[0])))}"

    def looks_the_same(self, view: View) -> bool:
        return float(self.look @ _look(view, self.place, self.size)) >= ALIKE

    def head_among(self, heads: Heads, view: View) -> int | None:
        distance = np.hypot(*(heads.points - self.place * view.size).T)
        is_near = distance.min(initial=np.inf) < SAME_PLACE * self.size * view.size[1]
        return int(distance.argmin()) if is_near else None


class Fixtures:
    """Watches one camera's lone points, and leaves out those that an operator has had ignored.

    Other threads may call `offered` and `set_ignored`.
    """

    def __init__(self, stored: np.ndarray) -> None:
        """`stored` is what `to_array` gave."""
        self._watched = [
            Fixture(row[:2], float(row[2]), row[5:], float(row[3]), bool(row[4]))
            for row in stored.reshape(-1, COLUMNS)
        ]
        self._checked_at: float | None = None
        self.decisions = 0

    def offered(self) -> list[Fixture]:
        return [each for each in self._watched if each.still_s >= OFFER_AFTER_S]

    def set_ignored(self, fixture_id: str, is_ignored: bool) -> bool:
        """Returns whether there is such a fixture."""
        chosen = [each for each in self.offered() if each.id == fixture_id]
        for each in chosen:
            each.is_ignored = is_ignored
            self.decisions += 1
        return bool(chosen)

    def to_array(self) -> np.ndarray:
        rows = [[*f.place, f.size, f.still_s, f.is_ignored, *f.look] for f in self.offered()]
        return np.array(rows, np.float32).reshape(-1, COLUMNS)

    def without_ignored(self, heads: Heads, view: View) -> Heads:
        """Each takes away one head at most, so that anyone who stands beside it is counted."""
        for fixture in self._watched:
            index = fixture.head_among(heads, view) if fixture.is_ignored else None
            if index is not None and fixture.looks_the_same(view):
                heads = heads.where(np.arange(heads.count) != index)
        return heads

    def watch(self, time: float, heads: Heads, view: View) -> None:
        """Takes the heads of a good picture, including those of ignored fixtures."""
        if self._checked_at is not None and 0 <= time - self._checked_at < CHECK_EVERY_S:
            return
        # An outage is no evidence that anything kept still.
        elapsed_s = min(max(time - (self._checked_at or 0), 0), 2 * CHECK_EVERY_S)
        self._checked_at, kept, is_new = time, [], np.ones(heads.count, bool)
        for each in self._watched:
            index, is_same = each.head_among(heads, view), each.looks_the_same(view)
            each.changed_s = 0 if is_same else each.changed_s + elapsed_s
            each.uncounted_s = each.uncounted_s + elapsed_s if index is None else 0
            each.still_s += elapsed_s * is_same
            if index is not None and is_same:
                is_new[index] = False
            # Passers-by must not hold the places for long.
            patience_s = min(CHANGED_FOR_S, each.still_s)
            if each.is_ignored or (
                each.changed_s <= patience_s and each.uncounted_s <= UNCOUNTED_FOR_S
            ):
                kept.append(each)
        if is_new.any():
            room_px = KDTree(heads.points).query(heads.points, 2)[0][:, 1]
            lone = np.flatnonzero(is_new & (room_px > LONE_HEADS * heads.size_px))
            for index in lone[: max(0, MOST_WATCHED - sum(not f.is_ignored for f in kept))]:
                place = (heads.points[index] / view.size).astype(np.float32)
                size = float(heads.size_px[index]) / view.size[1]
                kept.append(Fixture(place, size, _look(view, place, size)))
        self._watched = kept


def _look(view: View, place: np.ndarray, size: float) -> np.ndarray:
    """Returns the square round a head, without its brightness and contrast, as a unit vector."""
    height, width = view.grey.shape
    side = max(LOOK_PX, round(LOOK_HEADS * size * height))
    patch = cv2.getRectSubPix(view.grey, (side, side), (place * (width, height)).tolist())
    small = cv2.resize(patch, (LOOK_PX, LOOK_PX), interpolation=cv2.INTER_AREA)
    shades = (small.ravel() - small.mean()).astype(np.float32)
    return shades / np.float32(max(float(np.linalg.norm(shades)), 1))
