"""One step of learning, and the state that has to be kept between steps."""

from collections import deque
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from ehnet.anchors import ANCHORS_PER_CELL
from ehnet.data.crop import Crop
from ehnet.model.network import EHNet
from ehnet.training.loss import losses
from ehnet.training.optimiser import Optimiser
from ehnet.training.recipe import Recipe
from ehnet.training.targets import Targets

AVERAGE_EVERY = 8
FIXED_NORMS_FROM = 0.85


class Learner:
    """Trains a network one batch at a time, and keeps a moving average of its weights."""

    def __init__(self, network: EHNet, recipe: Recipe, device: torch.device) -> None:
        self.network = network.to(device).to(memory_format=torch.channels_last).train()
        self.device = device
        self.steps = 0
        if recipe.freeze_stem:
            network.encoder.stem.requires_grad_(False).eval()
        self.average = AveragedModel(network, use_buffers=True)
        self.optimiser = Optimiser(network, recipe)
        self.mistakes: deque[np.ndarray] = deque(maxlen=64 if recipe.cctv else 0)
        if device.type == "cuda":
            self.bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            self.bfloat16 = torch.cpu._is_avx512_bf16_supported()
            for layer in network.modules():
                if isinstance(layer, nn.Conv2d) and layer.groups > 1:
                    layer.__class__ = _Float32Conv

    def step(self, crops: list[Crop], progress: float) -> float:
        """Learn from a batch, at the rate for `progress` (0 to 1). Returns the loss."""
        if progress >= FIXED_NORMS_FROM:
            self._fix_norms()
        if self.mistakes and self.steps % 2:
            replay = self.mistakes.popleft()[:, ::-1]
            if replay.shape == crops[0].picture.shape:
                crops = [*crops[1:], Crop(replay)]
        pictures = torch.from_numpy(np.stack([crop.picture for crop in crops])).to(self.device)
        targets = Targets.of(crops, self.device)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
            maps, log_density = self.network.training_outputs(pictures)
        loss = torch.stack(list(losses(maps, log_density, targets).values())).sum()
        loss.backward()
        self.optimiser.step(progress)
        self._remember_mistakes(crops, maps.detach())
        self.steps += 1
        if self.steps % AVERAGE_EVERY == 1:
            # The average reaches back over about the last twentieth of the steps.
            decay = max(0.0, 1 - 20 * AVERAGE_EVERY / self.steps)
            self.average.multi_avg_fn = get_ema_multi_avg_fn(decay)
            self.average.update_parameters(self.network)
        return loss.item()

    def averaged(self) -> EHNet:
        assert isinstance(self.average.module, EHNet)
        return self.average.module

    def state(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "network": self.network.state_dict(),
            "average": self.average.state_dict(),
            "optimisers": [part.state_dict() for part in self.optimiser.parts],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.steps = state["steps"]
        self.network.load_state_dict(state["network"])
        self.average.load_state_dict(state["average"])
        for part, saved in zip(self.optimiser.parts, state["optimisers"], strict=True):
            part.load_state_dict(saved)

    def _fix_norms(self) -> None:
        """The last steps train the very network that will count, free of a batch's statistics."""
        for layer in self.network.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.eval()

    def _remember_mistakes(self, crops: list[Crop], maps: Tensor) -> None:
        """Empty crops in which the network saw people come round again, mirrored."""
        surest = maps[:, :ANCHORS_PER_CELL].amax((1, 2, 3)).sigmoid().tolist()
        for crop, confidence in zip(crops, surest, strict=True):
            if not len(crop.heads) + len(crop.unsure) and confidence > 0.25:
                self.mistakes.append(crop.picture)


class _Float32Conv(nn.Conv2d):
    """On a CPU, a strided depthwise convolution's backward pass is far slower in bfloat16."""

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).to(input.dtype)
