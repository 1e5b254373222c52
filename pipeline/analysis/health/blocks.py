"""The grid of blocks in which pictures are compared. Arrays over it have the shape `GRID`."""

import cv2
import numpy as np

ROWS, COLUMNS = GRID = (12, 16)
BLOCK_PX = 10


class Patterns:
    """An image cut into blocks, for comparing their structure whatever the light."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        """(rows, columns, pixels): each block's pixels, less their mean."""
        self.detail = np.sqrt(_mean_product(values, values))
        """(rows, columns): each block's standard deviation."""

    @classmethod
    def of(cls, image: np.ndarray) -> "Patterns":
        values = cut(image, BLOCK_PX).astype(np.float32, copy=False)
        return cls(values - values.mean(2, keepdims=True))

    def correlation(self, other: "Patterns") -> np.ndarray:
        return _mean_product(self.values, other.values) / (self.detail * other.detail + 1e-6)


def cut(image: np.ndarray, side_px: int) -> np.ndarray:
    """Returns (rows, columns, pixels) for square blocks that fill the image."""
    rows, columns = image.shape[0] // side_px, image.shape[1] // side_px
    return image.reshape(rows, side_px, columns, side_px).swapaxes(1, 2).reshape(rows, columns, -1)


def count_in_blocks(fractions: np.ndarray) -> np.ndarray:
    """Counts points, given as (N, 2) fractions of the picture's width and height."""
    columns, rows = (fractions * (COLUMNS, ROWS)).astype(int).T
    counts = np.bincount(rows * COLUMNS + columns, minlength=ROWS * COLUMNS)
    return counts.reshape(GRID).astype(np.float32)


def spread_in_blocks(counts: np.ndarray) -> np.ndarray:
    """Returns points, as fractions, that are spread evenly within the blocks that count them."""
    totals = np.rint(counts.cumsum())
    blocks = np.searchsorted(totals, np.arange(totals[-1]), "right")
    # Multiples of these two numbers fill the unit square without clusters (the R2 sequence).
    within = (0.5 + np.arange(len(blocks))[:, None] * (0.754878, 0.569840)) % 1
    return (np.column_stack([blocks % COLUMNS, blocks // COLUMNS]) + within) / (COLUMNS, ROWS)


def sum_around(values: np.ndarray, reach: int = 1) -> np.ndarray:
    """Adds up, for each block, the blocks within `reach` of it."""
    window = (2 * reach + 1,) * 2
    return cv2.boxFilter(
        values.astype(np.float32), -1, window, normalize=False, borderType=cv2.BORDER_CONSTANT
    )


def blend(elapsed_s: float, time_constant_s: float) -> float:
    """Returns the weight of a new value in an exponential moving average."""
    return float(1 - np.exp(-elapsed_s / time_constant_s))


def _mean_product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ijk,ijk->ij", first, second) / first.shape[2]
