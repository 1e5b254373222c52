"""Follows heads from frame to frame. Optical flow predicts, and the next detections correct."""

from dataclasses import dataclass

import cv2
import numpy as np

from ehnet.counter import Heads

MAX_UNSEEN_S = 0.7
WINDOW_PX, PYRAMID_LEVELS = 13, 2


@dataclass(frozen=True)
class Tracks:
    """The people who are being followed, with one row for each in every array."""

    points: np.ndarray
    """(N, 2) in pixels."""
    velocity: np.ndarray
    """(N, 2) in pixels a second, smoothed. NaN until a person has been seen twice."""
    earlier: np.ndarray
    """(N,): the person's row in the previous frame's tracks, or -1."""
    unseen_s: np.ndarray


NO_TRACKS = Tracks(np.zeros((0, 2)), np.zeros((0, 2)), np.zeros(0, int), np.zeros(0))


class Tracker:
    """Matches the heads in each frame to those of the frame before."""

    def __init__(self) -> None:
        self._tracks = NO_TRACKS
        self._grey: np.ndarray | None = None
        self._time = 0.0

    def update(self, time: float, grey: np.ndarray, heads: Heads) -> Tracks:
        old, elapsed = self._tracks, max(time - self._time, 1e-3)
        predicted, followed = self._predict(grey, elapsed)
        rows, columns = _pair(predicted, heads)
        # Optical flow gives a steadier velocity than the difference of two detections does, so
        # the detection is used only where the flow was lost.
        moved_to = predicted.copy()
        lost = ~followed[rows]
        moved_to[rows[lost]] = heads.points[columns[lost]]
        measured = (moved_to - old.points) / elapsed
        blend = 1 - np.exp(-elapsed / 0.4)
        velocity = np.where(
            np.isnan(old.velocity), measured, old.velocity + blend * (measured - old.velocity)
        )
        earlier = np.full(heads.count, -1)
        earlier[columns] = rows
        # A track with no head in this frame is kept for a moment, if it was matched before.
        coasts = (old.unseen_s + elapsed < MAX_UNSEEN_S) & (old.earlier >= 0)
        coasts[rows] = False
        earlier = np.concatenate([earlier, np.flatnonzero(coasts)])
        self._tracks = Tracks(
            np.concatenate([heads.points, predicted[coasts]]),
            np.concatenate([velocity, [[np.nan, np.nan]]])[earlier],
            earlier,
            np.concatenate([np.zeros(heads.count), old.unseen_s[coasts] + elapsed]),
        )
        self._grey, self._time = grey, time
        return self._tracks

    def _predict(self, grey: np.ndarray, elapsed: float) -> tuple[np.ndarray, np.ndarray]:
        """Returns where each track is now, and whether optical flow found it or it is a guess."""
        start = self._tracks.points.astype(np.float32)
        guess = (start + np.nan_to_num(self._tracks.velocity) * elapsed).astype(np.float32)
        if self._grey is None or not len(start):
            return guess, np.zeros(len(start), bool)
        there, found = _follow(self._grey, grey, start, guess)
        back, found_back = _follow(grey, self._grey, there, there - (guess - start))
        followed = found & found_back & (np.hypot(*(back - start).T) < 1.5)
        return np.where(followed[:, None], there, guess), followed


def _follow(
    before: np.ndarray, after: np.ndarray, start: np.ndarray, guess: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    points, found, _ = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        start,
        guess.copy(),
        winSize=(WINDOW_PX, WINDOW_PX),
        maxLevel=PYRAMID_LEVELS,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.05),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    return points, found.ravel() == 1


def _pair(predicted: np.ndarray, heads: Heads) -> tuple[np.ndarray, np.ndarray]:
    """Returns the rows of `predicted` and of `heads` that are each other's nearest.

    A second round pairs up those that the first left over.
    """
    from scipy.spatial import KDTree

    rows, columns = np.arange(len(predicted)), np.arange(heads.count)
    pairs = [(rows[:0], columns[:0])]
    for _ in range(2):
        if not len(rows) or not len(columns):
            break
        distance, nearest = KDTree(predicted[rows]).query(heads.points[columns])
        mutual = KDTree(heads.points[columns]).query(predicted[rows[nearest]])[1]
        reach = (0.7 * heads.spacing_px[columns]).clip(6, 50)
        good = (mutual == np.arange(len(columns))) & (distance < reach)
        pairs.append((rows[nearest[good]], columns[good]))
        rows, columns = np.delete(rows, nearest[good]), columns[~good]
    return np.concatenate([p[0] for p in pairs]), np.concatenate([p[1] for p in pairs])
