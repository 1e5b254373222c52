"""SPAM, the Spatial-Position Attention Module: three branches side by side."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ehnet.model.layers import ConvNorm, window_mean

HEAD_CHANNELS = 8


class Transformer(nn.Module):
    """Linear attention over a sliding window, then a feed-forward layer.

    The window makes the answer at a place independent of the size of the picture, so training
    crops, tiles and whole frames agree.
    """

    def __init__(self, channels: int, window_cells: int) -> None:
        super().__init__()
        self.window_cells = window_cells
        self.heads = channels // 2 // HEAD_CHANNELS
        inner = self.heads * HEAD_CHANNELS
        self.qkv = ConvNorm(channels, 3 * inner, linear=True)
        self.project = ConvNorm(inner, channels, linear=True)
        self.feed_forward = nn.Sequential(
            ConvNorm(channels, 2 * channels), ConvNorm(2 * channels, channels, linear=True)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.project(self.attend(self.qkv(x).float()).to(x.dtype))
        return x + self.feed_forward(x)

    def attend(self, qkv: Tensor) -> Tensor:
        """(B, 3C, H, W) to (B, C, H, W), in fp32 so that the sums cannot overflow."""
        query, key, value = qkv.chunk(3, dim=1)
        query, key = F.relu(query) + 0.01, F.relu(key) + 0.01
        shape = (-1, HEAD_CHANNELS, qkv.shape[2], qkv.shape[3])
        query, key, value = query.reshape(shape), key.reshape(shape), value.reshape(shape)
        products = (key.unsqueeze(2) * value.unsqueeze(1)).flatten(1, 2)
        memory = window_mean(products, self.window_cells).unflatten(1, (HEAD_CHANNELS,) * 2)
        total = (query * window_mean(key, self.window_cells)).sum(1, keepdim=True)
        attended = (query.unsqueeze(2) * memory).sum(1) / total
        return attended.reshape(-1, self.heads * HEAD_CHANNELS, qkv.shape[2], qkv.shape[3])


class Codebook(nn.Module):
    """The paper's Cipherbook: each cell becomes a soft choice among learned codewords."""

    def __init__(self, channels: int, codewords: int) -> None:
        super().__init__()
        self.similarity = ConvNorm(channels, codewords, linear=True)
        self.codewords = ConvNorm(codewords, channels, linear=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.codewords(self.similarity(x).softmax(dim=1))


class SPAM(nn.Module):
    """(B, C, H, W) to the same shape."""

    def __init__(
        self, channels: int, branches: tuple[str, ...], codewords: int, window_cells: int
    ) -> None:
        super().__init__()
        available = {
            "transformer": Transformer(channels, window_cells),
            "convolution": ConvNorm(channels, channels, 3),
            "codebook": Codebook(channels, codewords),
        }
        self.branches = nn.ModuleDict({name: available[name] for name in branches})
        self.mix = ConvNorm(channels * len(branches), channels, linear=True)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(x + self.mix(torch.cat([branch(x) for branch in self.branches.values()], 1)))
