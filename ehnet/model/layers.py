"""Convolution blocks that collapse into one convolution for inference."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval


class ConvNorm(nn.Sequential):
    """Convolution, batch norm and, unless it is linear, ReLU."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 1, *, linear: bool = False) -> None:
        super().__init__(
            nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False),
            nn.BatchNorm2d(outputs),
            nn.Identity() if linear else nn.ReLU(inplace=True),
        )


class RepConv(nn.Module):
    """Parallel 3x3 and 1x1 convolutions in training, a single 3x3 once fused."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.square = ConvNorm(inputs, outputs, 3, linear=True)
        self.point = ConvNorm(inputs, outputs, 1, linear=True)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.square(x) + self.point(x))

    @torch.no_grad()
    def merged(self) -> nn.Module:
        """The equivalent block, given that both batch norms have been folded."""
        square: Any = self.square[0]
        point: Any = self.point[0]
        square.weight += F.pad(point.weight, (1, 1, 1, 1))
        square.bias += point.bias
        return nn.Sequential(square, nn.ReLU(inplace=True))


def fuse(module: nn.Module) -> None:
    """Fold batch norms and RepConvs in place. `module` must be in eval mode.

    A batch norm is folded into the convolution registered just before it, which is also the one
    that feeds it in our blocks and in both encoders.
    """
    previous_name, previous = "", None
    for name, child in list(module.named_children()):
        fuse(child)
        if isinstance(child, RepConv):
            setattr(module, name, child.merged())
        elif isinstance(child, nn.BatchNorm2d) and isinstance(previous, nn.Conv2d):
            setattr(module, previous_name, fuse_conv_bn_eval(previous, child))
            # timm keeps the activation inside its batch norm.
            setattr(module, name, getattr(child, "act", nn.Identity()))
        previous_name, previous = name, child


def window_mean(x: Tensor, cells: int) -> Tensor:
    """The mean over a sliding window of `cells` x `cells` (odd), cut off at the picture's edge."""
    # Channels-last is quicker, but on CUDA its padded pooling gives wrong gradients in some of the
    # torch versions that we allow (pytorch #188344).
    is_at_risk = x.is_cuda and x.requires_grad
    x = x.contiguous(memory_format=torch.contiguous_format if is_at_risk else torch.channels_last)
    x = F.avg_pool2d(x, (1, cells), 1, (0, cells // 2), count_include_pad=False)
    return F.avg_pool2d(x, (cells, 1), 1, (cells // 2, 0), count_include_pad=False)


def enlarge(x: Tensor, factor: int, like: Tensor) -> Tensor:
    """Repeat each cell and crop to `like`. Unlike a resize, this keeps odd sizes aligned."""
    return F.interpolate(x, scale_factor=float(factor))[:, :, : like.shape[2], : like.shape[3]]
