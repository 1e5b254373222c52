"""Rounds a quantised model's weights so that each layer's output changes as little as possible.

Neighbouring pixels are alike, so the error of rounding one weight can be made up for by the weights
beside it. This is the method of GPTQ (Frantar and others, 2022).
"""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ehnet.engines.narrowing import LARGEST_WEIGHT, quantised_kernels
from ehnet.images import Picture
from ehnet.model.network import EHNet

PATCHES_A_PICTURE = 2000
DAMPING = 1e-4


def round_with_feedback(model: Any, network: EHNet, pictures: list[Picture]) -> None:
    """Replaces the integers in `model`, which was quantised from the fused `network`."""
    moments = _input_moments(network, pictures)
    for kernel in quantised_kernels(model):
        # OpenVINO names a layer `__module.encoder.stem.0/aten::_convolution/Convolution`.
        name = kernel.name.partition("/")[0].removeprefix("__module.")
        exact = network.get_parameter(f"{name}.weight").numpy() / kernel.scale
        rounded = _round(exact.reshape(len(exact), -1), moments[name].numpy())
        kernel.replace(rounded.reshape(exact.shape), kernel.scale)


def _input_moments(network: EHNet, pictures: list[Picture]) -> dict[str, Tensor]:
    """For each dense convolution, the summed outer products of the patches that it is given."""
    moments: dict[str, Tensor] = {}
    layers = {
        m: n for n, m in network.named_modules() if isinstance(m, nn.Conv2d) and m.groups == 1
    }

    def add(layer: Any, inputs: tuple[Tensor]) -> None:
        stride = max(1, int((inputs[0][0, 0].numel() / PATCHES_A_PICTURE) ** 0.5))
        patches = F.unfold(inputs[0], layer.kernel_size, padding=layer.padding, stride=stride)[0]
        moments[layers[layer]] = (patches @ patches.T).double() + moments.get(layers[layer], 0)

    hooks = [layer.register_forward_pre_hook(add) for layer in layers]
    for picture in pictures:
        network(torch.tensor(picture)[None])
    for hook in hooks:
        hook.remove()
    return moments


def _round(exact: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Rounds (filters, weights) a column at a time, and spreads each error over those to come."""
    damped = moments + (DAMPING * moments.diagonal().mean() + 1e-9) * np.eye(len(moments))
    spread = np.linalg.cholesky(np.linalg.inv(damped)).T
    weights = exact.astype(float)
    for n in range(weights.shape[1]):
        error = weights[:, n] - np.rint(weights[:, n]).clip(-LARGEST_WEIGHT, LARGEST_WEIGHT)
        weights[:, n:] -= np.outer(error / spread[n, n], spread[n, n:])
    return np.rint(weights).astype(np.int8)
