"""The blocks that the paper's Table V puts in AFAM's place."""

import torch
from torch import Tensor, nn

from ehnet.model.layers import ConvNorm


class Conv(nn.Sequential):
    """Two plain convolutions."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(ConvNorm(inputs, inputs, 3), ConvNorm(inputs, outputs, linear=True))


class ELAN(nn.Module):
    """A chain of convolutions whose intermediate results are all concatenated (YOLOv7)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        half = inputs // 2
        self.skip = ConvNorm(inputs, half)
        self.enter = ConvNorm(inputs, half)
        self.first = nn.Sequential(ConvNorm(half, half, 3), ConvNorm(half, half, 3))
        self.second = nn.Sequential(ConvNorm(half, half, 3), ConvNorm(half, half, 3))
        self.mix = ConvNorm(4 * half, outputs, linear=True)

    def forward(self, x: Tensor) -> Tensor:
        entered = self.enter(x)
        first = self.first(entered)
        return self.mix(torch.cat([self.skip(x), entered, first, self.second(first)], 1))


class CSPLayer(nn.Module):
    """Half the channels pass through residual bottlenecks and half go round them (YOLOX)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        half = inputs // 2
        self.skip = ConvNorm(inputs, half)
        self.enter = ConvNorm(inputs, half)
        self.bottlenecks = nn.ModuleList(
            nn.Sequential(ConvNorm(half, half), ConvNorm(half, half, 3)) for _ in range(3)
        )
        self.mix = ConvNorm(2 * half, outputs, linear=True)

    def forward(self, x: Tensor) -> Tensor:
        main = self.enter(x)
        for bottleneck in self.bottlenecks:
            main = main + bottleneck(main)
        return self.mix(torch.cat([self.skip(x), main], 1))


BASELINES = {"conv": Conv, "elan": ELAN, "csp": CSPLayer}
