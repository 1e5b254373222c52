"""Counting and localisation scores."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist

from ehnet.anchors import Floats

RADII_PX = (4, 8)


@dataclass(frozen=True)
class Localisation:
    """How well the points sit on the labelled heads, in per cent."""

    radius_px: int
    pairing: str
    """`most`: the most pairs within the radius. `cheapest`: the assignment of least total distance,
    then cut at the radius, which is stricter."""
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Scores:
    """A model's errors over a set of pictures."""

    pictures: int
    mae: float
    rmse: float
    bias: float
    """The mean of count minus truth."""
    worst_overcount: int
    worst_undercount: int
    localisation: list[Localisation]

    def f1(self, radius_px: int, pairing: str = "most") -> float:
        return next(
            s.f1 for s in self.localisation if (s.radius_px, s.pairing) == (radius_px, pairing)
        )

    def table(self) -> str:
        lines = [
            f"pictures {self.pictures}   MAE {self.mae:.2f}   RMSE {self.rmse:.2f}   "
            f"bias {self.bias:+.2f}   worst +{self.worst_overcount} and -{self.worst_undercount}",
            "radius  pairing   precision  recall    F1",
        ]
        lines += [
            f"{s.radius_px:3} px  {s.pairing:8}{s.precision:11.1f}{s.recall:8.1f}{s.f1:6.1f}"
            for s in self.localisation
        ]
        return "\n".join(lines)


def score(found: list[Floats], truth: list[Floats]) -> Scores:
    """Both lists hold one (N, 2) array for each picture."""
    errors = np.array([len(f) - len(t) for f, t in zip(found, truth, strict=True)])
    pairs = np.sum([_count_pairs(f, t) for f, t in zip(found, truth, strict=True)], 0).tolist()
    found_total, true_total = sum(map(len, found)), sum(map(len, truth))
    kinds = [(radius, pairing) for radius in RADII_PX for pairing in ("most", "cheapest")]
    return Scores(
        len(errors),
        float(np.abs(errors).mean()),
        float(np.sqrt(np.square(errors).mean())),
        float(errors.mean()),
        int(max(0, errors.max())),
        int(max(0, -errors.min())),
        [
            Localisation(
                *kind,
                100 * hits / max(found_total, 1),
                100 * hits / max(true_total, 1),
                200 * hits / max(found_total + true_total, 1),
            )
            for kind, hits in zip(kinds, pairs, strict=True)
        ],
    )


def _count_pairs(found: Floats, truth: Floats) -> list[int]:
    distances = cdist(found, truth)
    assigned = distances[linear_sum_assignment(distances)]
    counts = []
    for radius in RADII_PX:
        partners = maximum_bipartite_matching(csr_array(distances <= radius))
        counts += [int((partners >= 0).sum()), int((assigned <= radius).sum())]
    return counts
