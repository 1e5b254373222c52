"""Lets the density map settle the doubtful anchors.

A threshold counts ten heads of confidence 0.45 as ten, and ten of 0.35 as none. The density map has
no such edge. Where it holds more people than would pass, the logits are raised, and the reverse.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ehnet.anchors import ANCHORS_PER_CELL, CELL_PX, DENSITY_PX
from ehnet.model.layers import enlarge, window_mean

BLOCK_PX, WINDOW_BLOCKS = 32, 5
USUAL_THRESHOLD_LOGIT, SHARPNESS = -0.35, 3
GAIN, FEW_PEOPLE = 6, 5
MAX_SHIFT = 1.5
"""So that it cannot make a crowd of a texture, or take a sure head away."""


class DensityGuide(nn.Module):
    """Shifts the anchors' logits toward the density map's sum."""

    is_logit: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        is_logit = (torch.arange(channels) < ANCHORS_PER_CELL).float().view(1, -1, 1, 1)
        self.register_buffer("is_logit", is_logit, persistent=False)

    def forward(self, maps: Tensor, log_density: Tensor) -> Tensor:
        """Anchor maps and the log density, as in `EHNet.training_outputs`, to anchor maps."""
        passing = (SHARPNESS * (maps[:, :ANCHORS_PER_CELL] - USUAL_THRESHOLD_LOGIT)).sigmoid()
        found = _in_window(passing, CELL_PX).sum(1, keepdim=True)
        expected = _in_window(log_density.exp(), DENSITY_PX)
        shift = GAIN * (expected - found) / (expected + found + FEW_PEOPLE)
        shift = enlarge(shift.clamp(-MAX_SHIFT, MAX_SHIFT), BLOCK_PX // CELL_PX, maps)
        return maps + shift * self.is_logit


def _in_window(people: Tensor, cell_px: int) -> Tensor:
    """For each block, the sum over the window round it."""
    cells = BLOCK_PX // cell_px
    blocks = F.avg_pool2d(people, cells, ceil_mode=True, count_include_pad=False)
    return window_mean(blocks * (cells * WINDOW_BLOCKS) ** 2, WINDOW_BLOCKS)
