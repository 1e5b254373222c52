"""The whole network: encoder, decoder and heads."""

import copy
from dataclasses import replace

import torch
from torch import Tensor, nn

from ehnet.anchors import ANCHORS_PER_CELL, CHANNELS, SIZE_CHANNEL
from ehnet.model.decoder import MSAD
from ehnet.model.encoder import Encoder
from ehnet.model.guide import DensityGuide
from ehnet.model.layers import fuse
from ehnet.presets import Architecture
from ehnet.weights import Weights

# About one anchor in 400 holds a head, in a dense crowd.
PRIOR_LOGIT = -6.0


class EHNet(nn.Module):
    """The network that finds heads."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.encoder = Encoder(architecture.encoder, len(architecture.widths))
        self.decoder = MSAD(self.encoder.channels, architecture)
        channels = CHANNELS if architecture.sized else SIZE_CHANNEL
        self.point_head = nn.Conv2d(architecture.head_width, channels, 1)
        self.density_head = nn.Conv2d(architecture.widths[0], 1, 1)
        self.guide = DensityGuide(channels) if architecture.guided else None
        with torch.no_grad():
            for head, prior in (
                (self.point_head, PRIOR_LOGIT),
                (self.density_head, PRIOR_LOGIT / 2),
            ):
                assert head.bias is not None
                nn.init.normal_(head.weight, std=0.01)
                head.bias.zero_()[:ANCHORS_PER_CELL] = prior

    @classmethod
    def from_weights(cls, weights: Weights) -> "EHNet":
        network = cls(weights.architecture)
        network.load_state_dict({name: torch.tensor(v) for name, v in weights.tensors.items()})
        return network.eval()

    def with_size_output(self) -> "EHNet":
        """A copy that also has an output for each head's size, which is still to be learnt."""
        network, state = EHNet(replace(self.architecture, sized=True)), self.state_dict()
        for name, grown in network.point_head.state_dict(prefix="point_head.").items():
            state[name] = torch.cat([state[name], grown[len(state[name]) :]])
        network.load_state_dict(state)
        return network

    def to_weights(self, threshold: float, credit: str = "") -> Weights:
        tensors = {name: v.cpu().numpy().copy() for name, v in self.state_dict().items()}
        return Weights(self.architecture, tensors, threshold, credit)

    def forward(self, pictures: Tensor) -> Tensor:
        """RGB bytes (B, H, W, 3) to anchor maps (B, CHANNELS, H/4, W/4); see `ehnet.anchors`."""
        fine, coarse = self._decode(pictures)
        maps = self.point_head(fine)
        return self.guide(maps, self.density_head(coarse)) if self.guide else maps

    def training_outputs(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """Anchor maps before the guide, and the log density (B, 1, H/8, W/8)."""
        fine, coarse = self._decode(pictures)
        with torch.autocast(pictures.device.type, enabled=False):
            return self.point_head(fine.float()), self.density_head(coarse.float())

    def fused(self) -> "EHNet":
        """A copy for inference, with batch norms and RepConvs folded into plain convolutions."""
        network = copy.deepcopy(self).eval()
        fuse(network)
        return network.requires_grad_(False).to(memory_format=torch.channels_last)

    def _decode(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        planes = pictures.permute(0, 3, 1, 2).to(self.point_head.weight.dtype)
        return self.decoder(self.encoder(planes))
