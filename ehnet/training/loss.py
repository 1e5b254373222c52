"""The training objective."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from ehnet.anchors import ANCHOR_PX, CELL_PX, DENSITY_PX, LENGTH_UNIT_PX, SPACING_CHANNEL
from ehnet.model.layers import enlarge
from ehnet.training.matcher import match, tolerance_px, unpack
from ehnet.training.targets import Targets

REGION_PX = 64


def losses(maps: Tensor, log_density: Tensor, targets: Targets) -> dict[str, Tensor]:
    """Each weighted term. Their sum is the loss.

    `maps` and `log_density` are `EHNet.training_outputs`.
    """
    heads, owners, sure = targets.heads, targets.owners, targets.sure
    logits, positions = unpack(maps)
    matched, anchors = match(logits, positions, heads, owners)
    # Summed by head, the few densest crops would drown every street scene.
    weights = (maps.new_tensor(targets.counts) + 30).rsqrt() / len(maps)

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
    lengths = maps[picture, SPACING_CHANNEL:, row // per_cell, column // per_cell]
    log_spacing, *log_size = (lengths + math.log(LENGTH_UNIT_PX)).unbind(1)
    # A labelled head counts even inside an unsure box.
    judged = torch.maximum(enlarge(sure, DENSITY_PX // ANCHOR_PX, logits[:, None])[:, 0], is_head)
    density = _density_map(heads, targets.counts, log_density)
    chances = (logits.sigmoid() * judged)[:, None]
    counted = F.avg_pool2d(chances, REGION_PX // ANCHOR_PX, divisor_override=1)
    present = F.avg_pool2d(density, REGION_PX // DENSITY_PX, divisor_override=1)
    deviance = log_density.exp() - density + density * ((density + 1e-9).log() - log_density)
    terms = {
        "confidence": by_picture(
            F.binary_cross_entropy_with_logits(logits, is_head, judged, reduction="none")
        ),
        "offset": by_head(0.3 * miss_px.sum(1) / tolerance_px(found)),
        "spacing": by_head(0.2 * (log_spacing - found[:, 2].log()).abs()),
        "count": by_picture(0.4 * (counted - present).abs()),
        "density": by_picture(0.7 * deviance * sure),
    }
    if log_size:
        terms["size"] = by_head(_size_error(log_size[0], found))
    return terms


def _size_error(log_size: Tensor, heads: Tensor) -> Tensor:
    """The error in each log size. A head with no labelled size is held only to loose bounds."""
    spacing_px, size_px = heads[:, 2], heads[:, 3]
    is_known = ~size_px.isnan()
    least = torch.where(is_known, size_px, (0.5 * spacing_px).clamp(max=8)).log()
    most = torch.where(is_known, size_px, 2.2 * spacing_px).log()
    return torch.where(is_known, 1, 0.3) * (F.relu(least - log_size) + F.relu(log_size - most))


def _density_map(heads: Tensor, counts: list[int], like: Tensor) -> Tensor:
    """Heads in each cell, (B, 1, h, w): a Gaussian for each, which sums to 1 inside its picture."""
    sigma = (heads[:, 2:3] / 8).clamp(3, 6)

    def spread(axis: int, cells: int) -> Tensor:
        centres = (torch.arange(cells, device=like.device) + 0.5) * DENSITY_PX
        return (-0.5 * ((centres - heads[:, axis, None]) / sigma) ** 2).clamp(min=-30).softmax(1)

    downs, acrosses = spread(1, like.shape[2]).split(counts), spread(0, like.shape[3]).split(counts)
    return torch.stack([y.T @ x for y, x in zip(downs, acrosses, strict=True)])[:, None]
