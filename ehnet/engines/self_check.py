"""An engine proves itself on a small drawn crowd before it counts anything real.

Weights files store their fp32 answer for self_check.png, so that picture must never change.
"""

from pathlib import Path

import numpy as np

from ehnet.anchors import Floats
from ehnet.density import spread_points
from ehnet.engines.interface import Engine
from ehnet.errors import InferenceError
from ehnet.images import read_image
from ehnet.weights import Weights

PICTURE = Path(__file__).with_suffix(".png")

COUNT_TOLERANCE, COUNT_SLACK = 0.12, 3
PLACE_TOLERANCE, PLACE_SLACK = 0.3, 2
LENGTH_TOLERANCE = 0.15
BLUR_PX = 4


def expected_answer(weights: Weights) -> Floats:
    """The fp32 candidates for the picture. PyTorch works them out if the file lacks them."""
    if weights.self_check is not None:
        return weights.self_check
    from ehnet.engines.reference import ReferenceEngine

    return ReferenceEngine(weights)(read_image(PICTURE))


def verify(engine: Engine, expected: Floats, threshold: float) -> None:
    """Raises InferenceError unless the engine finds as many heads, in the same places and sizes."""
    picture = read_image(PICTURE)
    found = engine(picture)
    ours, theirs = (rows[rows[:, 2] > threshold] for rows in (found, expected))
    if abs(len(ours) - len(theirs)) > COUNT_TOLERANCE * len(theirs) + COUNT_SLACK:
        raise InferenceError(f"it counts {len(ours)} people where fp32 counts {len(theirs)}")
    size = (picture.shape[1], picture.shape[0])
    difference = np.abs(_confidence_map(found, size) - _confidence_map(expected, size)).sum()
    if not difference <= PLACE_TOLERANCE * expected[:, 2].sum() + PLACE_SLACK:
        raise InferenceError("it finds the people in other places than fp32 does")
    if min(len(ours), len(theirs)) > 2 * COUNT_SLACK:
        ratios = np.median(ours[:, 3:], 0) / np.median(theirs[:, 3:], 0)
        if (np.abs(ratios - 1) > LENGTH_TOLERANCE).any():
            raise InferenceError("it gives the heads other sizes than fp32 does")


def _confidence_map(rows: Floats, size: tuple[int, int]) -> Floats:
    sigma_px = np.full(len(rows), BLUR_PX, np.float32)
    return spread_points(rows[:, :2], rows[:, 2], sigma_px, size, BLUR_PX)
