"""What is known of a camera's view. This is the part of camera health that outlives a restart."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from pipeline.analysis.health.blocks import BLOCK_PX, GRID


def _filled(value: float, shape: tuple[int, ...] = GRID) -> Callable[[], np.ndarray]:
    return lambda: np.full(shape, value, np.float32)


@dataclass(eq=False)
class KnownView:
    """The scenery, the sharpness and the crowd that a camera showed while it could see.

    It also carries the camera's fit and fixtures. It holds no picture in which a person could be
    recognised. A change to its fields is a change to a stored format.
    """

    pixels: int = 0
    """The size of the largest picture so far."""
    focus: float = 0
    """The usual `View.focus`."""
    is_moved: bool = False
    """Whether the camera has looked elsewhere, and has not been seen to look back."""
    outline: np.ndarray = field(default_factory=_filled(0, (3, 4, BLOCK_PX**2)))
    """The `Patterns.values` of the last good picture, shrunk to 40 by 30 pixels."""

    offset: np.ndarray = field(default_factory=_filled(0, (2,)))
    """How far the scenery has shifted since it was learned, as fractions of the picture."""
    edges: np.ndarray = field(default_factory=_filled(0, (*GRID, BLOCK_PX**2)))
    """The `Patterns.values` of the scenery's edges."""
    brightness: np.ndarray = field(default_factory=_filled(0))
    unseen_s: np.ndarray = field(default_factory=_filled(np.inf))
    """The time since each block's scenery was last seen. It is infinite if it never was."""

    people: np.ndarray = field(default_factory=_filled(0))
    """The people in each block who have not been seen to leave."""
    most_people: np.ndarray = field(default_factory=_filled(0))
    """The most that each block has held since its floor was last seen."""
    after_collapse: np.ndarray = field(default_factory=_filled(np.inf))
    """Where the count fell too fast for walking, the fewest seen nearby since. Else infinite."""
    steepest: np.ndarray = field(default_factory=_filled(0))
    """The usual `View.steepest` of each block while people are in it."""
    light: float = 0
    """The mean grey level that goes with `steepest`."""

    fit_size: np.ndarray = field(default_factory=_filled(0, (2,)))
    """The size of the picture that was fitted, or zeros. Its orientation and scales follow."""
    turn: int = 0
    stretch: float = 1
    scales: np.ndarray = field(default_factory=_filled(0, (0,)))
    fixtures: np.ndarray = field(default_factory=_filled(0, (0,)))
    """As `Fixtures.to_array` gives them."""
