"""Eager PyTorch in fp32: the answer that the tuned engines are held to."""

import torch

from ehnet.anchors import Floats, find_candidates
from ehnet.engines.interface import Engine
from ehnet.images import Picture
from ehnet.model.network import EHNet
from ehnet.weights import Weights


class ReferenceEngine(Engine):
    """Runs the network plainly, on any device."""

    concurrency = batch = 1

    def __init__(self, weights: Weights, device: str = "cpu") -> None:
        self._network = EHNet.from_weights(weights).fused().to(device)
        self._device = device
        self.threshold = weights.threshold
        self.has_sizes = weights.architecture.sized
        self.description = f"{device}, PyTorch fp32"

    @torch.inference_mode()
    def __call__(self, picture: Picture, *, is_part: bool = False) -> Floats:
        maps = self._network(torch.tensor(picture, device=self._device)[None])
        return find_candidates(maps[0].contiguous().cpu().numpy())
