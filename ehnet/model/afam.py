"""AFAM, the Adaptive Feature Aggregation Module."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ehnet.model.layers import ConvNorm, RepConv, enlarge, window_mean

DESCRIPTOR_PX = 32


class ChannelAttention(nn.Module):
    """Weights each channel by its mean over the surrounding `context_px`."""

    def __init__(self, channels: int, stride: int, context_px: int) -> None:
        super().__init__()
        self.block_cells = DESCRIPTOR_PX // stride
        self.window_blocks = context_px // DESCRIPTOR_PX | 1
        self.excite = nn.Conv2d(channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        blocks = F.avg_pool2d(x, self.block_cells, ceil_mode=True, count_include_pad=False)
        weights = self.excite(window_mean(blocks, self.window_blocks)).sigmoid()
        return x * enlarge(weights, self.block_cells, x)


class AFAM(nn.Module):
    """(B, inputs, H, W) to (B, outputs, H, W)."""

    def __init__(self, inputs: int, outputs: int, stride: int, context_px: int) -> None:
        super().__init__()
        self.attention = ChannelAttention(inputs, stride, context_px)
        self.narrow = ConvNorm(inputs, inputs // 2, 1)
        self.wide = ConvNorm(inputs, inputs // 2, 3)
        self.rep = RepConv(inputs, inputs)
        self.mix = ConvNorm(2 * inputs, outputs, linear=True)

    def forward(self, x: Tensor) -> Tensor:
        x = self.attention(x)
        convolved = self.rep(torch.cat([self.narrow(x), self.wide(x)], 1))
        gate = (x.amax(1, keepdim=True) + x.mean(1, keepdim=True)).sigmoid()
        return self.mix(torch.cat([convolved, x * gate], 1))
