"""How the people in a zone move."""

import numpy as np

from pipeline.messages.count import FlowReading

WALKING_M_S = 0.25
PRESSURE_FROM_DENSITY = 3
NEIGHBOURS = 12


def measure_flow(places: np.ndarray, velocity: np.ndarray, density: np.ndarray) -> FlowReading:
    """Takes each person's place (N, 2), velocity (N, 2; NaN if unknown) and local density (N,)."""
    known = ~np.isnan(velocity).any(1)
    if len(places) and not known.any():
        return FlowReading()
    if not len(places):
        return FlowReading(counterflow=0, pressure=0)
    places, velocity, density = places[known], velocity[known], density[known]
    speeds, drift = np.hypot(*velocity.T), velocity.mean(0)
    heading = float(np.degrees(np.arctan2(drift[1], drift[0])) % 360)
    return FlowReading(
        speed=float(speeds.mean()),
        direction_deg=heading if np.hypot(*drift) > WALKING_M_S / 2 else None,
        counterflow=_counterflow(velocity[speeds > WALKING_M_S], len(velocity)),
        pressure=_pressure(places, velocity, density),
    )


def _counterflow(walking: np.ndarray, everyone: int) -> float:
    """The share of all people who walk the less popular way along the main axis: 0 to 0.5."""
    if len(walking) < 2:
        return 0.0
    axis = np.linalg.eigh(walking.T @ walking)[1][:, -1]
    along = walking @ axis
    return float(min((along > WALKING_M_S).sum(), (along < -WALKING_M_S).sum()) / everyone)


def _pressure(places: np.ndarray, velocity: np.ndarray, density: np.ndarray) -> float:
    """Local density times local variance of velocity, in 1/s², over the dense part of the zone.

    The 90th percentile stands for the worst place: the maximum would follow single bad tracks.
    """
    from scipy.spatial import KDTree

    dense = density >= PRESSURE_FROM_DENSITY
    if not dense.any() or len(places) < NEIGHBOURS:
        return 0.0
    around = velocity[KDTree(places).query(places[dense], NEIGHBOURS)[1]]
    return float(np.percentile(density[dense] * around.var(1).sum(1), 90))
