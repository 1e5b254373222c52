"""What the network's output means.

The output has a cell for every 4 x 4 px, and a cell has four anchors, 2 px apart, in reading order.
Its channels are the anchors' four logits, four x offsets and four y offsets, then the log of the
distance from a head in this cell to the next one, and the log of that head's height. Both are in
units of 16 px. A network that has never trained on sizes lacks the last channel.

Pixel (0, 0) covers 0 to 1 on both axes.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ehnet.errors import InferenceError

CELL_PX = 4
ANCHOR_PX = 2
DENSITY_PX = 8
ANCHORS_PER_CELL = 4
SPACING_CHANNEL = 3 * ANCHORS_PER_CELL
SIZE_CHANNEL = SPACING_CHANNEL + 1
CHANNELS = SIZE_CHANNEL + 1
OFFSET_UNIT_PX = 4.0
LENGTH_UNIT_PX = 16.0

MIN_CONFIDENCE = 0.03
MIN_LOGIT = math.log(MIN_CONFIDENCE / (1 - MIN_CONFIDENCE))

Floats = NDArray[np.float32]

CONFIDENCE, SPACING, SIZE = 2, 3, 4
"""The columns of a candidate's row, after its x and y."""


def find_candidates(maps: Floats) -> Floats:
    """One picture's output (CHANNELS, h, w) to rows as in `describe_anchors`."""
    logits = maps[:ANCHORS_PER_CELL]
    # NaN fails every comparison, and would otherwise read as nobody there.
    index = np.flatnonzero(~((logits <= MIN_LOGIT) & (logits > -np.inf)))
    flat = maps.reshape(-1)
    values = [flat[index + group * logits.size] for group in range(3)]
    values += [plane.reshape(-1)[index % plane.size] for plane in maps[SPACING_CHANNEL:]]
    return describe_anchors(index, np.stack(values), maps.shape[1:])


def describe_anchors(index: NDArray[np.int64], values: Floats, cells: tuple[int, ...]) -> Floats:
    """Rows of x, y, confidence, spacing and size, with lengths in pixels.

    `index` (N,) points into the flattened logits of a picture of `cells` (h, w), and `values`
    (5, N) holds those anchors' logits, x offsets, y offsets, log spacings and log sizes. Without
    that last row, the sizes are NaN.
    """
    if not np.isfinite(values).all():
        raise InferenceError("the network's output is not a number; the weights may be damaged")
    anchor, row, column = np.unravel_index(index, (ANCHORS_PER_CELL, *cells))
    logit, offset_x, offset_y, log_spacing = values[:4]
    rows = np.empty((len(index), 5), np.float32)
    rows[:, 0] = column * CELL_PX + (anchor % 2 + 0.5) * ANCHOR_PX + offset_x * OFFSET_UNIT_PX
    rows[:, 1] = row * CELL_PX + (anchor // 2 + 0.5) * ANCHOR_PX + offset_y * OFFSET_UNIT_PX
    rows[:, CONFIDENCE] = 0.5 + 0.5 * np.tanh(logit / 2)
    rows[:, SPACING] = LENGTH_UNIT_PX * np.exp(log_spacing.clip(-2, 2))
    rows[:, SIZE] = LENGTH_UNIT_PX * np.exp(values[4].clip(-2, 2)) if len(values) > 4 else np.nan
    return rows
