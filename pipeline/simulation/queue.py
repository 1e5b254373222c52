"""A simulated queue, in which everyone's true wait is known."""

import numpy as np

from pipeline.simulation.crowd import People

WALKING_M_S = 1.1
AWAY_M = 15
"""People come from this far behind the front, and walk this far beyond it."""


class Queue:
    """People walk up along x, wait in `lanes` abreast, and pass the front at x = 0 in order."""

    def __init__(
        self,
        arrive: np.ndarray,
        service_s: np.ndarray,
        y: float,
        lanes: int = 1,
        gap_m: float = 0.7,
    ) -> None:
        """`arrive` is when each would reach the front of an empty queue, in rising order."""
        self._arrive, self._lanes, self._gap_m = arrive, lanes, gap_m
        self.served = np.zeros(len(arrive))
        """When each person is done, and sets off."""
        for n, (at, takes_s) in enumerate(zip(arrive, service_s, strict=True)):
            self.served[n] = max(at, self.served[n - 1] if n else 0) + takes_s
        self._y = y + gap_m * (np.arange(len(arrive)) % lanes - (lanes - 1) / 2)

    def at(self, time: float) -> People:
        ids = np.arange(len(self._arrive))
        # Each departure lets its own lane step forward.
        stepped = ((time - self.served) * WALKING_M_S / self._gap_m).clip(0, 1)
        waiting = np.zeros(len(ids))
        for lane in range(self._lanes):
            ahead = 1 - stepped[lane :: self._lanes]
            waiting[lane :: self._lanes] = ahead.cumsum() - ahead
        x = np.minimum((time - self._arrive) * WALKING_M_S, -self._gap_m * waiting)
        x += (time - self.served).clip(0) * WALKING_M_S
        sway = 0.03 * np.sin(np.array([1.1, 0.7]) * time + ids[:, None])
        floor, near = np.column_stack([x, self._y]) + sway, np.abs(x) < AWAY_M
        return People(ids[near], floor[near], np.zeros((near.sum(), 2)))
