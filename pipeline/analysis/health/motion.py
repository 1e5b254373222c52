"""What has moved in a camera's picture over the last moments."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from pipeline.analysis.cadence import LONGEST_PAUSE_S
from pipeline.analysis.health.blocks import BLOCK_PX, GRID, Patterns, sum_around
from pipeline.analysis.health.scenery import ALIKE, LANDMARK_DETAIL
from pipeline.analysis.health.view import View

STEP_S, MAX_STEP_S = 0.19, LONGEST_PAUSE_S
"""A picture is compared with one at least this much older, whatever the frame rate."""
FLOW_STEP_S = 0.6
"""Over a longer step, people go too far to be followed."""
WALK_S = 1.5
JUMP, JUMP_RESPONSE = 0.1, 0.35
"""No crowd crosses this share of the picture in one step, and as one piece."""


class _Step(NamedTuple):
    """What is kept of an earlier picture."""

    time: float
    small: np.ndarray
    edges: Patterns
    seen: np.ndarray
    is_crowd_still: bool


class Motion:
    """Compares the newest picture with those just before. Costly answers wait until asked for."""

    def __init__(self) -> None:
        self._newest: _Step | None = None
        self._earlier: deque[tuple[float, Patterns]] = deque(maxlen=2)
        self._optical_flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)

    def update(self, time: float, view: View, seen: np.ndarray) -> None:
        """`seen` counts the heads in each block."""
        self._small, self._shades, self._seen = view.small, view.shades, seen
        self.step_s = time - self._newest.time if self._newest else np.inf
        self.before = self._newest if 0 < self.step_s <= MAX_STEP_S else None
        """None at the start, and after an outage."""
        self.is_steady = np.zeros(GRID, bool)
        if self.before:
            is_plain = np.maximum(view.edges.detail, self.before.edges.detail) < LANDMARK_DETAIL
            self.is_steady = is_plain | (view.edges.correlation(self.before.edges) > ALIKE)
        self.is_crowd_still = bool(seen[self.is_steady].sum() > 0.8 * seen.sum())
        if not 0 < self.step_s < STEP_S:
            self._newest = _Step(time, view.small, view.edges, seen, self.is_crowd_still)
        if not self._earlier or not 0 <= time - self._earlier[-1][0] < WALK_S:
            self._earlier.append((time, view.shades))

    def jump(self) -> np.ndarray:
        """Returns the picture's shift in this step, as fractions, if people cannot explain it."""
        if not self.before or not STEP_S <= self.step_s <= FLOW_STEP_S:
            return np.zeros(2)
        size, pictures = (80, 60), (self.before.small, self._small)
        coarse = [np.float32(cv2.resize(p, size, interpolation=cv2.INTER_AREA)) for p in pictures]
        shift_px, response = cv2.phaseCorrelate(*coarse)
        shift = np.divide(shift_px, size)
        is_far = np.hypot(*shift) > JUMP * self.step_s / STEP_S
        return shift * (response > JUMP_RESPONSE and is_far)

    def walked_away_from(self, blocks: np.ndarray) -> np.ndarray:
        """Returns those of the blocks that the people nearby are walking away from."""
        has_people = self._seen > 0
        are_walking = has_people & (self._shades.correlation(self._earlier[0][1]) < ALIKE)
        blocks = blocks & (sum_around(are_walking, 3) > 0.6 * sum_around(has_people, 3))
        if not blocks.any() or not self._can_follow:
            return blocks
        heading = sum_around(self._flow() * has_people[..., None], 2)
        to_crowd = np.dstack(np.gradient(np.pad(sum_around(has_people), 1))[::-1])[1:-1, 1:-1]
        lengths = np.linalg.norm(heading, axis=2) * np.linalg.norm(to_crowd, axis=2)
        return blocks & ((heading * to_crowd).sum(2) > 0.4 * lengths)

    def blocks_crossed(self) -> float:
        """Returns how far the typical person has just moved, in blocks."""
        if not self._can_follow or not self._seen.any():
            return 0
        return float(np.median(np.linalg.norm(self._flow()[self._seen > 0], axis=1)))

    @property
    def _can_follow(self) -> bool:
        return self.before is not None and self.step_s <= FLOW_STEP_S

    def _flow(self) -> np.ndarray:
        """Returns each block's mean movement in x and y, in blocks."""
        assert self.before
        flow_px = self._optical_flow.calc(self.before.small, self._small, None)
        return cv2.resize(flow_px, GRID[::-1], interpolation=cv2.INTER_AREA) / (2 * BLOCK_PX)
