"""Tells a frozen picture from a scene in which nothing happens."""

import cv2
import numpy as np

FROZEN_AFTER_S = 5
CODING_NOISE = 12
"""Grey levels by which a repeated picture still flickers after it is encoded again."""
MOVEMENT = 25
REPEAT_LEVEL, REPEAT_SHARE = 0.1, 0.25
"""A working sensor's noise changes every frame by more than this, on average."""
NEVER_STILL_HEADS = 5


class Stillness:
    """An empty hall may send identical frames for hours, so only people can show a freeze.

    They show it by stopping dead in mid-stride or, on a live camera, by being too many to keep
    perfectly still. A file may well be made of photographs.
    """

    def __init__(self, *, live: bool) -> None:
        self._live = live
        self._held: np.ndarray | None = None
        self._last: np.ndarray | None = None
        self._held_since = 0.0
        self._frames = self._repeats = 0
        self._changes_in_a_row = 0
        self._was_walking = False

    def is_frozen(self, time: float, small: np.ndarray, heads: np.ndarray) -> bool:
        """`heads` (N, 2) are fractions of the picture."""
        if self._held is None:
            self._held, self._held_since = small, time
        change, last, self._last = cv2.absdiff(small, self._held), self._last, small
        if change.max() > CODING_NOISE:
            self._changes_in_a_row += 1
            columns, rows = (heads * small.shape[::-1]).astype(int).T
            nearby = cv2.dilate(change, np.ones((5, 5), np.uint8))[rows, columns]
            self._was_walking = self._changes_in_a_row >= 3 and bool((nearby > MOVEMENT).any())
            self._held, self._held_since = small, time
            self._frames = self._repeats = 0
            return False
        self._frames += 1
        self._repeats += (
            last is None or cv2.norm(small, last, cv2.NORM_L1) < REPEAT_LEVEL * small.size
        )
        self._changes_in_a_row = 0
        has_witness = self._was_walking or (self._live and len(heads) >= NEVER_STILL_HEADS)
        is_repeating = self._repeats >= REPEAT_SHARE * self._frames
        return has_witness and is_repeating and time - self._held_since >= FROZEN_AFTER_S
