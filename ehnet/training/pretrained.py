"""ImageNet weights for a new network's encoder. This alone downloads anything."""

import os
from typing import Any

import torch
from torch import Tensor, nn

from ehnet.errors import InputError
from ehnet.model.encoder import Encoder

MEAN = 255 * torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
STD = 255 * torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)


@torch.no_grad()
def load_imagenet(encoder: Encoder, name: str, samples: Tensor) -> None:
    """Fill `encoder` from the timm model `name`.

    That may be the same network without batch norm. Each batch norm is then set so that it changes
    nothing for `samples`, which are RGB bytes (B, H, W, 3).
    """
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        source = Encoder(name, len(encoder.stages), pretrained=True)
    except (OSError, RuntimeError) as error:
        raise InputError(f"cannot get the ImageNet weights {name}: {error}") from None
    if _layers(source, nn.BatchNorm2d):
        encoder.load_state_dict(source.state_dict())
    else:
        for ours, theirs in zip(*(_layers(e, nn.Conv2d) for e in (encoder, source)), strict=True):
            ours.load_state_dict(theirs.state_dict())
        norms = _layers(encoder, nn.BatchNorm2d)
        hooks = [norm.register_forward_pre_hook(_become_identity) for norm in norms]
        encoder.eval()((samples.permute(0, 3, 1, 2) - MEAN) / STD)
        for hook in hooks:
            hook.remove()
    absorb_normalisation(encoder)


@torch.no_grad()
def absorb_normalisation(encoder: Encoder) -> None:
    """Make the first layer take raw pixel values, which saves every engine a pass over them."""
    convolution: Any = encoder.stem[0]
    norm: Any = encoder.stem[1]
    gain = STD.mean()
    convolution.weight *= gain / STD
    if convolution.bias is not None:
        convolution.bias *= gain
    norm.running_mean.mul_(gain).add_((convolution.weight * MEAN).sum((1, 2, 3)))
    norm.running_var.add_(norm.eps).mul_(gain**2)


def _layers(encoder: Encoder, kind: type[nn.Module]) -> list[nn.Module]:
    return [layer for layer in encoder.modules() if isinstance(layer, kind)]


def _become_identity(norm: Any, inputs: tuple[Tensor]) -> None:
    variance, mean = torch.var_mean(inputs[0], (0, 2, 3))
    norm.running_mean.copy_(mean)
    norm.running_var.copy_(variance)
    norm.weight.copy_((variance + norm.eps).sqrt())
    norm.bias.copy_(mean)
