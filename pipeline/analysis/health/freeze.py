"""Tells a frozen picture from a scene in which nothing happens."""

from collections import deque

import cv2
import numpy as np

FROZEN_AFTER_S, UNSURE_AFTER_S = 5, 60
CODING_NOISE = 12
"""Grey levels by which a repeated picture still flickers after it is encoded again."""
MOVEMENT = 25
REPEAT_LEVEL, REPEAT_SHARE = 0.1, 0.25
"""A working sensor's noise changes every frame by more than this, on average."""
NEVER_STILL_HEADS = 5
LIVELY_LEVEL, LIVELY_S = 1.5 * REPEAT_LEVEL, 1.5
MARGIN, MAX_CLOCK = 0.2, 0.03
"""A printed clock lies this near the top or bottom, and changes at most this share of pixels."""


class FreezeDetector:
    """Notices when a picture with people in it stops changing, apart from a printed clock.

    An empty hall may send identical frames for hours, so only people can show a freeze. They show
    it by stopping dead in mid-stride, or by being too many to keep perfectly still. The second is
    less sure in a picture that was never lively: a file may be made of photographs, and a camera
    whose clock ticks may only be compressing a quiet audience.
    """

    def __init__(self, *, live: bool, was_frozen: bool) -> None:
        self._live, self._has_been_lively = live, was_frozen
        self._held: np.ndarray | None = None
        self._last: np.ndarray | None = None
        self._held_since = self._lively_since = 0.0
        self._repeats: deque[tuple[float, bool]] = deque()
        self._changes_in_a_row = 0
        self._was_walking = self._has_clock = False

    def is_frozen(self, time: float, small: np.ndarray, heads: np.ndarray) -> bool:
        """`small` is the picture in grey, and `heads` are (N, 2) fractions of it."""
        if self._held is None or self._last is None:
            self._held = self._last = small
            self._held_since = self._lively_since = time
        middle = slice(round(MARGIN * len(small)), round((1 - MARGIN) * len(small)))
        difference = cv2.norm(small[middle], self._last[middle], cv2.NORM_L1) / small[middle].size
        is_repeating = self._is_repeating(time, difference)
        change, self._last = cv2.absdiff(small, self._held), small
        in_middle = heads[np.abs(heads[:, 1] - 0.5) < 0.5 - MARGIN]
        if change[middle].max() > CODING_NOISE or (change > CODING_NOISE).mean() > MAX_CLOCK:
            self._changes_in_a_row += 1
            columns, rows = (in_middle * small.shape[::-1]).astype(int).T
            nearby = cv2.dilate(change, np.ones((5, 5), np.uint8))[rows, columns]
            self._was_walking = self._changes_in_a_row >= 3 and bool((nearby > MOVEMENT).any())
            self._held, self._held_since, self._has_clock = small, time, False
            return False
        self._changes_in_a_row = 0
        self._has_clock |= bool(change.max() > CODING_NOISE)
        # While a margin changes, the people in it may be the ones who move.
        still = len(in_middle if self._has_clock else heads)
        return is_repeating and time - self._held_since >= self._wait_s(still)

    def _wait_s(self, still_people: int) -> float:
        if self._was_walking and still_people:
            return FROZEN_AFTER_S
        if still_people < NEVER_STILL_HEADS or not (self._live or self._has_been_lively):
            return np.inf
        return UNSURE_AFTER_S if self._has_clock and not self._has_been_lively else FROZEN_AFTER_S

    def _is_repeating(self, time: float, difference: float) -> bool:
        """Returns whether many of the recent frames were repeats of the one before."""
        if difference < LIVELY_LEVEL:
            self._lively_since = time
        self._has_been_lively |= time - self._lively_since >= LIVELY_S
        self._repeats.append((time, difference < REPEAT_LEVEL))
        while time - self._repeats[0][0] > FROZEN_AFTER_S:
            self._repeats.popleft()
        return sum(repeat for _, repeat in self._repeats) >= REPEAT_SHARE * len(self._repeats)
