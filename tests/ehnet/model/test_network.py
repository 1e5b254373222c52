from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from ehnet.anchors import CHANNELS
from ehnet.model.encoder import Encoder
from ehnet.model.guide import DensityGuide
from ehnet.model.layers import RepConv
from ehnet.model.network import EHNet
from ehnet.presets import PRESETS
from ehnet.training import pretrained
from ehnet.training.ablation import VARIANTS
from ehnet.weights import load_weights
from tests.support import scenes

ARCHITECTURES = {"paper": PRESETS["paper"]} | {
    name: replace(PRESETS["fast"], **changes) for name, changes in VARIANTS.items()
}


def pictures(*shape):
    generator = torch.Generator().manual_seed(0)
    return torch.randint(0, 256, (*shape, 3), dtype=torch.uint8, generator=generator)


@pytest.mark.parametrize("name", ARCHITECTURES)
@torch.no_grad()
def test_fusing_leaves_only_convolutions_and_the_same_output(name):
    torch.manual_seed(0)
    network = EHNet(replace(ARCHITECTURES[name], sized=True))
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1
            layer.weight.uniform_(0.5, 1.5)
            layer.bias.normal_(0, 0.3)
    nn.init.normal_(network.point_head.weight, std=0.3)
    batch = pictures(2, 75, 101)
    network(batch)
    expected, fused = network.eval()(batch), network.fused()
    assert expected.shape == (2, CHANNELS, 19, 26)
    assert not any(isinstance(layer, nn.BatchNorm2d | RepConv) for layer in fused.modules())
    torch.testing.assert_close(fused(batch), expected, atol=5e-3, rtol=1e-3)


@pytest.mark.parametrize(("people", "kept"), [(0, 0), (4, 4), (8, 8), (400, 8)])
def test_the_guide_keeps_as_many_doubtful_heads_as_the_density_holds_and_invents_none(people, kept):
    maps = torch.zeros(1, CHANNELS, 40, 40)
    maps[:, :4] = -4
    maps[0, 0, 16:24, 20] = torch.linspace(-1.4, 0.7, 8)
    log_density = torch.full((1, 1, 20, 20), -20.0)
    log_density[0, 0, 10, 10] = np.log(people + 1e-9)
    guided = DensityGuide(CHANNELS)(maps, log_density)
    assert (guided[:, :4] > -0.35).sum() == pytest.approx(kept, abs=0 if people == 400 else 1)
    assert torch.equal(guided[:, 4:], maps[:, 4:])


def test_the_shipped_model_is_within_its_size_budget():
    assert sum(p.numel() for p in EHNet.from_weights(load_weights("fast")).parameters()) < 2.5e6


def test_what_is_far_away_does_not_change_the_answer():
    network = EHNet.from_weights(load_weights("fast")).fused()
    whole = torch.from_numpy(np.hstack([scenes.picture(50), scenes.picture(5)] * 2))[None]
    near = network(whole[:, :, :1280])[..., :160]
    torch.testing.assert_close(network(whole)[..., :160], near, atol=0.05, rtol=0)


@torch.no_grad()
def test_an_encoder_without_batch_norm_is_copied_so_that_it_computes_the_same(monkeypatch):
    plain, encoder = Encoder("vgg16", 1), Encoder("vgg16_bn", 1)
    monkeypatch.setattr(pretrained, "Encoder", lambda *_, **__: plain)
    samples = pictures(2, 96, 96)
    pretrained.load_imagenet(encoder, "vgg16", samples)
    planes = samples.permute(0, 3, 1, 2).float()
    inner = np.s_[..., 6:-6, 6:-6]
    expected = plain((planes - pretrained.MEAN) / pretrained.STD)[0][inner]
    torch.testing.assert_close(encoder(planes)[0][inner], expected, atol=1e-3, rtol=1e-3)
