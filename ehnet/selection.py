"""From candidate anchors to people."""

import numpy as np

from ehnet.anchors import Floats

RAMP = 0.5


def expected_count(candidates: Floats, threshold: float) -> float:
    return float(np.clip(0.5 + (candidates[:, 2] - threshold) / RAMP, 0, 1).sum())


def select_heads(candidates: Floats, threshold: float) -> Floats:
    count = round(expected_count(candidates, threshold))
    return candidates[np.argsort(-candidates[:, 2])[:count]]
