"""The training objective."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ehnet.anchors import ANCHOR_PX, CELL_PX, DENSITY_PX, SPACING_UNIT_PX
from ehnet.training.matcher import match, tolerance_px, unpack

REGION_PX = 64


def losses(maps: Tensor, log_density: Tensor, heads: Tensor, owners: Tensor) -> dict[str, Tensor]:
    """Each weighted term. Their sum is the loss.

    `maps` and `log_density` are `EHNet.training_outputs`; `heads` and `owners` are as in `match`.
    """
    logits, positions = unpack(maps)
    matched, anchors = match(logits, positions, heads, owners)
    # Summed by head, the few densest crops would drown every street scene.
    weights = (torch.bincount(owners, minlength=len(maps)) + 30.0).rsqrt() / len(maps)

    def by_picture(errors: Tensor) -> Tensor:
        return errors.flatten(1).sum(1) @ weights

    def by_head(errors: Tensor) -> Tensor:
        return errors @ weights[owners[matched]]

    is_head = torch.zeros_like(logits)
    is_head.view(-1)[anchors] = 1
    found = heads[matched]
    miss_px = F.smooth_l1_loss(positions.view(-1, 2)[anchors], found[:, :2], reduction="none")
    picture, row, column = torch.unravel_index(anchors, logits.shape)
    per_cell = CELL_PX // ANCHOR_PX
    log_spacing = maps[picture, -1, row // per_cell, column // per_cell]
    density = _density_map(heads, owners, log_density)
    counted = F.avg_pool2d(logits.sigmoid()[:, None], REGION_PX // ANCHOR_PX, divisor_override=1)
    present = F.avg_pool2d(density, REGION_PX // DENSITY_PX, divisor_override=1)
    deviance = log_density.exp() - density + density * ((density + 1e-9).log() - log_density)
    return {
        "confidence": by_picture(
            F.binary_cross_entropy_with_logits(logits, is_head, reduction="none")
        ),
        "offset": by_head(0.3 * miss_px.sum(1) / tolerance_px(found[:, 2])),
        "spacing": by_head(0.2 * (log_spacing - (found[:, 2] / SPACING_UNIT_PX).log()).abs()),
        "count": by_picture(0.4 * (counted - present).abs()),
        "density": by_picture(0.7 * deviance),
    }


def _density_map(heads: Tensor, owners: Tensor, like: Tensor) -> Tensor:
    """Heads in each cell, (B, 1, h, w): a Gaussian for each, which sums to 1 inside its picture."""
    sigma = (heads[:, 2:] / 8).clamp(3, 6)

    def spread(axis: int, cells: int) -> Tensor:
        centres = (torch.arange(cells, device=like.device) + 0.5) * DENSITY_PX
        return (-0.5 * ((centres - heads[:, axis, None]) / sigma) ** 2).clamp(min=-30).softmax(1)

    counts = torch.bincount(owners, minlength=len(like)).tolist()
    downs, acrosses = spread(1, like.shape[2]).split(counts), spread(0, like.shape[3]).split(counts)
    return torch.stack([y.T @ x for y, x in zip(downs, acrosses, strict=True)])[:, None]
