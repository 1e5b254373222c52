"""How many people a crowd hides behind the heads that a camera sees.

Someone is hidden when a taller person stands just in front of them. The flatter the line of sight,
the longer the strip of floor on which that person can stand. If the strip's area is A and the crowd
has D people a square metre, the camera sees about (1 - exp(-A D)) / A of them, and never more
than 1 / A.
"""

from typing import NamedTuple

import numpy as np

from pipeline.analysis.density import WINDOW_M2
from pipeline.analysis.ground import GroundPlane

HEIGHT_DIFFERENCE_M = 0.16
"""The standard deviation of the difference in height between two people."""
HEAD_RADIUS_M = 0.1
CLOSEST_M, STRIP_WIDTH_M = 0.15, 0.3
"""These two are fitted to the share of heads that the model finds in simulated crowds."""
OBSCURED_FROM, SATURATED = 0.7, 0.9
"""Shares of the most heads that can be seen. From the first, more people hardly change the view."""


class Occlusion(NamedTuple):
    """The crowd of one zone, with its hidden people."""

    density: np.ndarray
    """The density round each person who is seen, counting the hidden ones."""
    hidden: float
    """How many people the zone holds beyond those who are seen."""
    obscured_m2: float
    """The floor on which so many are hidden that the crowd could be of any density."""


def estimate_hidden(ground: GroundPlane, places: np.ndarray, seen_density: np.ndarray) -> Occlusion:
    """Takes where the people who are seen stand, (N, 2), and the density of heads round each."""
    distance_m = np.hypot(*(places - ground.pose.above).T).clip(0.01)
    slope = (ground.pose.height_m - ground.head_height_m) / distance_m
    # Nobody hides behind themselves, so a lone person needs no correction.
    others = (seen_density - 1 / WINDOW_M2).clip(0)
    fullness = (hiding_area_m2(slope) * others).clip(1e-12, SATURATED)
    people = -np.log1p(-fullness) / fullness
    obscured_m2 = (1 / seen_density[fullness >= OBSCURED_FROM]).sum()
    return Occlusion(seen_density * people, float((people - 1).sum()), float(obscured_m2))


def hiding_area_m2(slope: np.ndarray) -> np.ndarray:
    """The area A for lines of sight that fall by `slope` metres in each metre."""
    from scipy.special import ndtr

    # The expected height by which the nearest possible neighbour rises above the line of sight.
    z = (HEAD_RADIUS_M - CLOSEST_M * slope) / HEIGHT_DIFFERENCE_M
    excess_m = HEIGHT_DIFFERENCE_M * (z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))
    return STRIP_WIDTH_M * excess_m / slope
