"""The encoder, cut out of a timm classifier."""

from typing import Any

import timm
from torch import Tensor, nn


class Encoder(nn.Module):
    """Pixel values from 0 to 255, (B, 3, H, W), to features at strides 4, 8, 16 and perhaps 32."""

    def __init__(self, name: str, levels: int, *, pretrained: bool = False) -> None:
        super().__init__()
        model: Any = timm.create_model(name, pretrained=pretrained)
        if name.startswith("vgg"):
            stem, stages = _split_vgg(model)
        else:
            stem, stages = [model.conv_stem, model.bn1], list(model.blocks)
        self.stem = nn.Sequential(*stem)
        self.stages = nn.ModuleList(stages[:levels])
        self.channels = [
            [layer for layer in stage.modules() if isinstance(layer, nn.Conv2d)][-1].out_channels
            for stage in self.stages
        ]

    def forward(self, x: Tensor) -> list[Tensor]:
        x = self.stem(x)
        features = []
        for stage in self.stages:
            x = stage(x)
            features.append(x)
        return features


def _split_vgg(model: Any) -> tuple[list[nn.Module], list[nn.Module]]:
    """Cut before each pooling layer. The first two groups, at strides 1 and 2, are the stem."""
    groups: list[list[nn.Module]] = [[]]
    for layer in model.features:
        if isinstance(layer, nn.MaxPool2d):
            layer.ceil_mode = True
            groups.append([])
        groups[-1].append(layer)
    return groups[0] + groups[1], [nn.Sequential(*group) for group in groups[2:]]
