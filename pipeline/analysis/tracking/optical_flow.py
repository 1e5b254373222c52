"""Where each head's patch of the picture has gone in the next frame."""

import cv2
import numpy as np

WINDOW_PX, PYRAMID_LEVELS = 13, 2
LARGEST_PX_PER_M = 100
"""Nearer people are followed in a smaller picture, so that the window still holds their head."""


def follow(
    before: np.ndarray,
    after: np.ndarray,
    px_per_m: np.ndarray,
    start: np.ndarray,
    guess: np.ndarray,
) -> np.ndarray:
    """Returns where the points `start` (N, 2) are in `after`, or NaN where they were lost."""
    ends = np.full(start.shape, np.nan)
    halvings = np.ceil(np.log2(px_per_m / LARGEST_PX_PER_M)).clip(0, 4).astype(int)
    for level in range(halvings.max(initial=-1) + 1):
        if level:
            before, after = cv2.pyrDown(before), cv2.pyrDown(after)
        if len(rows := np.flatnonzero(halvings == level)):
            points, found, _ = cv2.calcOpticalFlowPyrLK(
                before,
                after,
                (start[rows] / 2**level).astype(np.float32),
                (guess[rows] / 2**level).astype(np.float32),
                winSize=(WINDOW_PX, WINDOW_PX),
                maxLevel=PYRAMID_LEVELS,
                criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.05),
                flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
            )
            ends[rows] = np.where(found == 1, points * 2**level, np.nan)
    return ends
