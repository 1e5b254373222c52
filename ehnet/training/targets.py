"""A batch's labels as tensors."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ehnet.anchors import DENSITY_PX
from ehnet.data.crop import Crop


@dataclass(frozen=True)
class Targets:
    """The labels of B crops with N heads in all, on the device that trains."""

    heads: Tensor
    """(N, 4): the rows of `Crop.heads`, one crop after another."""
    counts: list[int]
    """How many of them each crop has. It stays on the host, so that no step waits to read it."""
    owners: Tensor
    """(N,): the crop that each head is in."""
    sure: Tensor
    """(B, 1, H/8, W/8): 0 where a head may have no label, and 1 elsewhere."""

    @classmethod
    def of(cls, crops: list[Crop], device: torch.device) -> "Targets":
        counts = [len(crop.heads) for crop in crops]
        heads = np.concatenate([crop.heads for crop in crops])
        owners = np.repeat(np.arange(len(crops)), counts)
        sure = np.stack([crop.sure_cells(DENSITY_PX)[None] for crop in crops]).astype(np.float32)
        on_device = [torch.from_numpy(array).to(device) for array in (heads, owners, sure)]
        return cls(on_device[0], counts, *on_device[1:])
