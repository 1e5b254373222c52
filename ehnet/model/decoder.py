"""MSAD, the Multi-Scale Attentive Decoder."""

import torch.nn.functional as F
from torch import Tensor, nn

from ehnet.model.afam import AFAM
from ehnet.model.baselines import BASELINES
from ehnet.model.layers import ConvNorm, enlarge
from ehnet.model.spam import SPAM
from ehnet.presets import Architecture


class MSAD(nn.Module):
    """SPAM on the coarsest level, then down to stride 4 with an AFAM at strides 16 and 8."""

    def __init__(self, encoder_channels: list[int], architecture: Architecture) -> None:
        super().__init__()
        widths, context_px = architecture.widths, architecture.context_px
        self.laterals = nn.ModuleList(
            ConvNorm(channels, width, linear=True)
            for channels, width in zip(encoder_channels, widths, strict=True)
        )
        window_cells = context_px // (2 << len(widths)) | 1
        self.spam = (
            SPAM(widths[-1], architecture.spam, architecture.codewords, window_cells)
            if architecture.spam
            else nn.Identity()
        )
        self.steps = nn.ModuleList([ConvNorm(widths[0], architecture.head_width, 3)])
        for level in range(1, len(widths)):
            inputs, outputs, stride = widths[level], widths[level - 1], 4 << level
            if stride > 16:
                self.steps.append(ConvNorm(inputs, outputs, linear=True))
            elif architecture.aggregator == "afam":
                self.steps.append(AFAM(inputs, outputs, stride, context_px))
            else:
                self.steps.append(BASELINES[architecture.aggregator](inputs, outputs))

    def forward(self, features: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Encoder features, finest first, to features at strides 4 and 8."""
        x = coarser = self.steps[-1](self.spam(self.laterals[-1](features[-1])))
        for level in reversed(range(len(features) - 1)):
            lateral = self.laterals[level](features[level])
            coarser, x = x, self.steps[level](F.relu(lateral + enlarge(x, 2, lateral)))
        return x, coarser
