"""The map from the picture to the floor, which needs only the floor marks."""

from itertools import combinations

import numpy as np

MAX_DISTANCE_M = 300
MAX_MISFIT = 0.02
"""As a fraction of the picture."""


def apply(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Applies a homography to points (N, 2). Those beyond the horizon become NaN."""
    mapped = points @ matrix[:, :2].T + matrix[:, 2]
    return mapped[:, :2] / np.where(mapped[:, 2:] > 0, mapped[:, 2:], np.nan)


class FloorMap:
    """The homography from the picture to the floor. It raises `ValueError` for impossible marks.

    `matrix` takes fractions of the picture to metres from `origin`, the middle of the marks.
    """

    def __init__(self, image: np.ndarray, metres: np.ndarray) -> None:
        import cv2

        self.origin = metres.mean(0)
        self.image, self.metres = image, metres - self.origin
        for where, marks in (("in the picture", image), ("in metres", metres)):
            if _too_straight(marks):
                raise ValueError(
                    f"{_straight_ones(marks)} {where}; four marks must form a quadrilateral"
                )
        if np.abs(self.metres).max() > MAX_DISTANCE_M:
            raise ValueError(f"the marks are over {MAX_DISTANCE_M} m apart; give them in metres")
        to_image = cv2.findHomography(self.metres, image)[0]
        seen = None if to_image is None else apply(to_image, self.metres)
        if seen is None or np.isnan(seen).any():
            raise ValueError("the marks are crossed; check that each has its own place in metres")
        misfit = np.hypot(*(seen - image).T)
        if misfit.max() > MAX_MISFIT:
            raise ValueError(
                f"the marks contradict each other; mark {misfit.argmax() + 1} fits worst"
            )
        self.matrix = np.linalg.inv(to_image)

    def covers(self, places: np.ndarray) -> bool:
        """Whether all these places in the picture are on floor well short of the horizon."""
        return bool((np.hypot(*apply(self.matrix, places).T) < MAX_DISTANCE_M).all())


def _too_straight(marks: np.ndarray) -> bool:
    """A homography is undetermined when all marks but one lie in a line."""
    marks = np.unique(marks, axis=0)
    return len(marks) < 4 or min(_widths(marks)) < 0.015


def _straight_ones(marks: np.ndarray) -> str:
    """Says which marks are at fault, by their numbers from 1."""
    for a, b in combinations(range(len(marks)), 2):
        if (marks[a] == marks[b]).all():
            return f"marks {a + 1} and {b + 1} are at the same place"
    odd = int(np.argmin(_widths(marks)))
    *first, last = (str(number + 1) for number in range(len(marks)) if number != odd)
    return f"marks {', '.join(first)} and {last} lie in a line"


def _widths(marks: np.ndarray) -> list[float]:
    """For each mark, how wide the others spread, as a fraction of how long."""
    rests = (np.delete(marks, index, 0) for index in range(len(marks)))
    spreads = (np.linalg.svd(rest - rest.mean(0), compute_uv=False) for rest in rests)
    return [across / along for along, across in spreads]
