"""One-to-one Hungarian matching of labelled heads to anchors."""

import numpy as np
import torch
import torch.nn.functional as F
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from torch import Tensor

from ehnet.anchors import ANCHOR_PX, ANCHORS_PER_CELL, OFFSET_UNIT_PX

REACH_ANCHORS = 7
SHORTLIST = 8


def unpack(maps: Tensor) -> tuple[Tensor, Tensor]:
    """Anchor maps (B, CHANNELS, h, w) to logits (B, 2h, 2w) and positions (B, 2h, 2w, 2)."""
    logits, offset_x, offset_y = F.pixel_shuffle(maps[:, : 3 * ANCHORS_PER_CELL], 2).unbind(1)
    ys, xs = ((torch.arange(n, device=maps.device) + 0.5) * ANCHOR_PX for n in logits.shape[1:])
    positions = [xs + offset_x * OFFSET_UNIT_PX, ys[:, None] + offset_y * OFFSET_UNIT_PX]
    return logits.contiguous(), torch.stack(positions, -1)


def tolerance_px(heads: Tensor) -> Tensor:
    """The distance that costs as much as one logit. Labels on large heads are less exact."""
    spacing_px, size_px = heads[:, 2], heads[:, 3]
    return torch.where(size_px.isnan(), (spacing_px / 10).clamp(4, 8), (size_px / 4).clamp(4, 12))


@torch.no_grad()
def match(
    logits: Tensor, positions: Tensor, heads: Tensor, owners: Tensor
) -> tuple[Tensor, Tensor]:
    """Indices of the matched heads, and of their anchors in the flattened logits.

    `heads` (N, 4) is as in `Crop`, and `owners` (N,) has the picture that each is in. A pair
    costs its distance minus the anchor's logit: without the logit, neighbouring anchors take turns
    and all learn to fire. The solver sees only each head's cheapest anchors nearby.
    """
    if not len(heads):
        return owners, owners
    _, height, width = logits.shape
    steps = torch.arange(-REACH_ANCHORS, REACH_ANCHORS + 1, device=logits.device)
    xs, ys = ((heads[:, axis, None] / ANCHOR_PX).long() + steps for axis in (0, 1))
    inside = ((ys >= 0) & (ys < height))[:, :, None] & ((xs >= 0) & (xs < width))[:, None]
    rows = owners[:, None] * height + ys.clamp(0, height - 1)
    nearby = (rows[:, :, None] * width + xs.clamp(0, width - 1)[:, None]).flatten(1)
    across, down = (positions.view(-1, 2)[nearby, axis] - heads[:, axis, None] for axis in (0, 1))
    cost = torch.hypot(across, down) / tolerance_px(heads)[:, None] - logits.view(-1)[nearby]
    cost, best = cost.masked_fill_(~inside.flatten(1), torch.inf).topk(SHORTLIST, largest=False)
    matched, anchors = _solve(cost.cpu(), nearby.gather(1, best).cpu())
    return torch.from_numpy(matched).to(logits.device), torch.from_numpy(anchors).to(logits.device)


def _solve(shortlist_cost: Tensor, shortlist: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """The cheapest assignment. A costly spare for each head ensures that one exists."""
    cost, anchors = shortlist_cost.numpy(), shortlist.numpy()
    count = len(cost)
    used, columns = np.unique(anchors, return_inverse=True)
    columns = np.column_stack([columns.reshape(count, -1), len(used) + np.arange(count)])
    cost = np.column_stack([(cost - cost[:, :1]).clip(max=50), np.full(count, 100)])
    # Whole numbers spare the solver endless rounds over near ties, and zero would mean no edge.
    weights = np.rint(cost * 100).ravel() + 1
    starts = np.arange(count + 1) * columns.shape[1]
    matched, chosen = min_weight_full_bipartite_matching(
        csr_array((weights, columns.ravel(), starts))
    )
    real = chosen < len(used)
    return matched[real].astype(np.int64), used[chosen[real]]
