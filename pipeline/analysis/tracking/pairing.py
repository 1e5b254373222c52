"""Decides which head belongs to which track.

Each possible pair is scored by the log of the odds that the head is that track's, against its being
somebody new or a false point. The pairs with the greatest sum win.
"""

import numpy as np

from pipeline.analysis.tracking.sightings import Sightings
from pipeline.analysis.tracking.tracks import HEAD_ERROR_M, Tracks

CANDIDATES = 6
NEW_HEADS, DOUBTFUL_HEADS = 0.0005, 0.13
"""How many counted and doubtful heads turn up from nowhere in a frame, in a square metre."""
ENTERING_HEADS, EDGE_M = 0.01, 0.5
"""The same, for those who walk into this strip along the edge of the picture."""
UNCOVERED = 0.0005
"""In a crowd, more come out from behind others: this many times the square of its density."""
TAIL = 8
"""The degrees of freedom of Student's t. People turn and stop more than a Gaussian allows."""
FLOW_ERROR_M = 0.09
FLOW_TRUST = 0.5
STOPPED_ERROR_M, STOPPED_COST = 0.6, 3.0
SIZE_ERROR = 0.25
COLOUR_ERROR, COLOUR_WEIGHT = 25, 0.7
UNSEEN_COST, UNSEEN_COST_PER_S = 1.0, 0.3
TENTATIVE_COST = 2.5


def pair(tracks: Tracks, flowed: np.ndarray, seen: Sightings) -> tuple[np.ndarray, np.ndarray]:
    """Returns the rows of `tracks` and of `seen` that belong together.

    The tracks have been moved on to this frame. `flowed` is where optical flow puts them, or NaN.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching
    from scipy.spatial import KDTree

    if not len(tracks) or not len(seen):
        return np.zeros(0, int), np.zeros(0, int)
    ranks = range(1, min(CANDIDATES, len(tracks)) + 1)
    distance_px, near = KDTree(tracks.points, balanced_tree=False).query(seen.points, ranks)
    crowding = (len(ranks) - 1) / np.pi / (distance_px[:, -1] / seen.px_per_m + HEAD_ERROR_M) ** 2
    odds = _log_likelihood(tracks, flowed, seen, near) - _log_unexplained(seen, crowding)[:, None]
    # Each head also has a column of its own, which stands for being nobody's.
    columns = np.column_stack([near, len(tracks) + np.arange(len(seen))])
    costs = np.column_stack([-odds, np.zeros(len(seen))]) - 100
    starts = np.arange(0, costs.size + 1, costs.shape[1])
    heads, rows = min_weight_full_bipartite_matching(
        csr_array((costs.ravel(), columns.ravel(), starts))
    )
    is_paired = rows < len(tracks)
    return rows[is_paired], heads[is_paired]


def _log_unexplained(seen: Sightings, crowding: np.ndarray) -> np.ndarray:
    """Returns the log of how many heads like each one turn up from nowhere, in a square metre."""
    in_the_open = np.where(np.arange(len(seen)) < seen.counted, NEW_HEADS, DOUBTFUL_HEADS)
    return np.log(
        in_the_open + ENTERING_HEADS * (seen.from_edge_m < EDGE_M) + UNCOVERED * crowding**2
    )


def _log_likelihood(
    tracks: Tracks, flowed: np.ndarray, seen: Sightings, near: np.ndarray
) -> np.ndarray:
    """Returns how well each head fits each of the tracks `near` it, (heads, candidates)."""
    px_per_m = tracks.px_per_m[near]

    def log_density(expected: np.ndarray, variance: np.ndarray | float) -> np.ndarray:
        offsets = seen.points[:, None] - expected[near]
        squared = np.einsum("hcx,hcx->hc", offsets, offsets) / px_per_m**2
        return -np.log(2 * np.pi * variance) - (TAIL / 2 + 1) * np.log1p(squared / variance / TAIL)

    place = log_density(tracks.points, tracks.doubt[near, 0] + HEAD_ERROR_M**2)
    by_flow = log_density(flowed, FLOW_ERROR_M**2)
    place = np.fmax(place, (by_flow + place) / 2 + FLOW_TRUST)
    # Someone who is hidden either walks on, or has stopped behind whatever hides them.
    stopped = log_density(tracks.last_seen, STOPPED_ERROR_M**2) - STOPPED_COST
    place = np.maximum(place, np.where(tracks.is_seen[near], -np.inf, stopped))
    size = np.log1p((np.log(seen.px_per_m[:, None] / px_per_m) / SIZE_ERROR) ** 2 / 4) * 2.5
    change = seen.colours[:, None] - tracks.colours[near]
    colour = np.log1p(np.einsum("hcpx,hcpx->hcp", change, change) / (3 * COLOUR_ERROR**2)).sum(2)
    track_cost = (
        UNSEEN_COST * ~tracks.is_seen
        + UNSEEN_COST_PER_S * tracks.uncounted_s
        + TENTATIVE_COST * ~tracks.is_established
    )
    return place - size - COLOUR_WEIGHT * (colour - 1.5) - track_cost[near]
