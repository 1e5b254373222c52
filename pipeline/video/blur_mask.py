"""Works out which parts of a camera's pictures may show a person."""

import cv2
import numpy as np

from ehnet.counter import Heads
from pipeline.capture.pixels import Pixels

WIDTH_PX = 320
CHANGE_LEVEL = 16
"""A greater difference in any colour is movement, and not noise."""
MOVING_REACH_PX = 7
"""At `WIDTH_PX`. It takes in the parts of a person that happen to look like what is behind them."""
HEAD_RADIUS, MIN_RADIUS_PX = 1.2, 3
"""As a share of the head's height, and at `WIDTH_PX`."""
HEAD_MEMORY_S = 2
LEARN_AFTER_S, REPLACE_AFTER_S, ADAPT_S = 1, 60, 10


class BlurMask:
    """Leaves sharp only what matches the empty scene and is not near anything like a head.

    The model misses people, so its heads alone would leave some faces in plain view. A pixel
    becomes part of the empty scene once it has kept still with no head near it: for a second at
    first, and for a minute if it replaces what was there.
    """

    def __init__(self) -> None:
        self._start(0, np.zeros((0, 0, 3), np.uint8))

    def _start(self, time: float, small: np.ndarray) -> None:
        self._time: float = time
        self._scene, self._held = small.astype(np.float32), small.copy()
        self._is_learned = np.zeros(small.shape[:2], bool)
        self._stirred_at = np.full(small.shape[:2], time)
        self._head_at = np.full(small.shape[:2], -np.inf)

    def update(self, time: float, pixels: Pixels, possible_heads: Heads) -> np.ndarray:
        """Returns a small mask over the whole picture, which is true where it must be blurred."""
        small = _shrunk(pixels)
        if small.shape != self._scene.shape or time < self._time:
            self._start(time, small)
        elapsed_s, self._time = time - self._time, time
        scale = small.shape[1] / pixels.size[0]
        self._head_at[_discs(small.shape, possible_heads, scale)] = time
        has_head = time - self._head_at < HEAD_MEMORY_S

        has_changed = _grown(_differs(small, self._held))
        cv2.copyTo(small, has_changed.view(np.uint8), self._held)
        self._stirred_at[has_changed | has_head] = time
        wait_s = np.where(self._is_learned, REPLACE_AFTER_S, LEARN_AFTER_S)
        is_foreign = ~self._is_learned | _differs(small, cv2.convertScaleAbs(self._scene))
        is_new = is_foreign & (time - self._stirred_at >= wait_s)
        self._scene[is_new] = small[is_new]
        self._is_learned |= is_new
        is_blurred = _grown(is_foreign & ~is_new) | has_head
        weight = 1 - np.exp(-elapsed_s / ADAPT_S)
        cv2.accumulateWeighted(small, self._scene, weight, (~is_blurred).view(np.uint8))
        return is_blurred


def _shrunk(pixels: Pixels) -> np.ndarray:
    width, height = pixels.size
    size = (WIDTH_PX, min(max(1, round(height * WIDTH_PX / width)), 4 * WIDTH_PX))
    return cv2.resize(pixels.shrunk(max(size)).to_rgb(), size)


def _differs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return cv2.inRange(cv2.absdiff(first, second), (0, 0, 0), (CHANGE_LEVEL,) * 3) == 0


def _grown(mask: np.ndarray) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * MOVING_REACH_PX + 1,) * 2, np.uint8)) > 0


def _discs(shape: tuple[int, ...], heads: Heads, scale: float) -> np.ndarray:
    mask = np.zeros(shape[:2], np.uint8)
    radii = np.ceil(HEAD_RADIUS * scale * heads.size_px).clip(MIN_RADIUS_PX).astype(int)
    centres = (scale * heads.points).astype(np.int32)
    for radius in np.unique(radii).tolist():
        # A thick line of no length is a disc, and OpenCV draws any number of lines in one call.
        cv2.polylines(mask, centres[radii == radius, None].repeat(2, 1), False, 1, 2 * radius)
    return mask > 0
