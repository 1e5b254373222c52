"""The optimiser and its schedule."""

from typing import Any

import torch
from torch import Tensor, nn

from ehnet.model.network import EHNet
from ehnet.training.recipe import Recipe

WARM_UP, STEADY = 0.01, 0.25


def rate_factor(progress: float) -> float:
    """Warm up, hold, then fall in a straight line to nothing as `progress` goes from 0 to 1."""
    return max(0.0, min(progress / WARM_UP + 0.01, 1, (1 - progress) / (1 - STEADY)))


class Optimiser:
    """AdamW or, by the recipe, Muon for the dense convolutions and AdamW for the rest."""

    def __init__(self, network: EHNet, recipe: Recipe) -> None:
        self.network = network
        self.matrices: list[tuple[Tensor, nn.Parameter]] = []
        adam: list[dict[str, Any]] = []
        muon: list[dict[str, Any]] = []
        heads = [*network.point_head.parameters(), *network.density_head.parameters()]
        for parameters, rate, hidden in (
            (network.encoder.parameters(), recipe.encoder_learning_rate, True),
            (network.decoder.parameters(), recipe.learning_rate, True),
            (heads, recipe.learning_rate, False),
        ):
            decayed, free, matrices = [], [], []
            for parameter in (p for p in parameters if p.requires_grad):
                if parameter.ndim == 1:
                    free.append(parameter)
                elif recipe.optimiser == "muon" and hidden and parameter.shape[1] > 3:
                    matrices.append(_as_matrix(parameter.detach()))
                    self.matrices.append((matrices[-1], parameter))
                else:
                    decayed.append(parameter)
            adam.append({"params": decayed, "peak": rate, "weight_decay": recipe.weight_decay})
            adam.append({"params": free, "peak": rate, "weight_decay": 0})
            muon.append({"params": matrices, "peak": rate, "weight_decay": recipe.weight_decay})
        self.parts: list[torch.optim.Optimizer] = [torch.optim.AdamW(adam, fused=True)]
        if self.matrices:
            self.parts.append(torch.optim.Muon(muon, ns_steps=4, adjust_lr_fn="match_rms_adamw"))

    def step(self, progress: float) -> None:
        nn.utils.clip_grad_norm_(self.network.parameters(), 100, error_if_nonfinite=True)
        for matrix, parameter in self.matrices:
            assert parameter.grad is not None
            matrix.grad = _as_matrix(parameter.grad)
        for part in self.parts:
            for group in part.param_groups:
                group["lr"] = group["peak"] * rate_factor(progress)
            part.step()
        self.network.zero_grad()


def _as_matrix(kernel: Tensor) -> Tensor:
    """A view of a channels-last kernel, because Muon takes only matrices."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
