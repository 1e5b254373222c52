"""The GPU's code on fake CUDA tensors, which hold no data but refuse to mix devices."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.overrides import TorchFunctionMode

from ehnet.anchors import CHANNELS
from ehnet.data.crop import Crop
from ehnet.engines.cuda import select_candidates
from ehnet.model.layers import window_mean
from ehnet.model.network import EHNet
from ehnet.presets import PRESETS
from ehnet.training import matcher
from ehnet.training.loss import losses
from ehnet.training.targets import Targets

CUDA = torch.device("cuda:0")


@pytest.fixture(autouse=True)
def fake_tensors():
    with FakeTensorMode(allow_non_fake_inputs=True):
        yield


def on_cuda(network, dtype=torch.float32):
    """`Module.to` cannot move fake parameters."""
    for layer in network.modules():
        for tensors in (layer._parameters, layer._buffers):
            tensors.update(
                {name: t.to(CUDA, dtype) for name, t in tensors.items() if t is not None}
            )
    return network


def pictures():
    return torch.zeros(2, 64, 128, 3, dtype=torch.uint8, device=CUDA)


@pytest.mark.parametrize("preset", PRESETS)
@torch.no_grad()
def test_the_network_and_point_selection_stay_on_the_gpu_and_never_wait_for_it(preset):
    """A shape that depends on the data makes the host wait, and fake tensors refuse it."""
    network = on_cuda(EHNet(replace(PRESETS[preset], sized=True)).eval(), torch.float16)
    maps = network(pictures())
    assert (maps.shape, maps.dtype) == ((2, CHANNELS, 16, 32), torch.float16)
    selected = select_candidates(maps, 50)
    assert [(t.device, t.shape) for t in selected] == [(CUDA, ()), (CUDA, (50,)), (CUDA, (5, 50))]


def test_the_loss_stays_on_the_gpu(monkeypatch):
    monkeypatch.setattr(matcher, "_solve", lambda cost, _: (np.arange(len(cost)),) * 2)
    heads = np.array([[9, 9, 20, 8], [30, 30, 20, np.nan]], np.float32)
    blank = np.zeros((64, 128, 3), np.uint8)
    targets = Targets.of([Crop(blank, heads), Crop(blank)], CUDA)
    with torch.no_grad():
        outputs = on_cuda(EHNet(replace(PRESETS["fast"], sized=True))).training_outputs(pictures())
    terms = losses(*outputs, targets)
    assert [(term.device, term.shape) for term in terms.values()] == [(CUDA, ())] * 6


def test_a_tensor_left_on_the_host_is_caught():
    network = on_cuda(EHNet(PRESETS["fast"]).eval())
    network.guide.is_logit = network.guide.is_logit.cpu()
    with pytest.raises(RuntimeError, match="device"), torch.no_grad():
        network(pictures())


@pytest.mark.parametrize(("learning", "channels_last"), [(True, False), (False, True)])
def test_padded_pooling_learns_only_in_the_layout_whose_gradient_is_right(learning, channels_last):
    layouts = []

    class Spy(TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            if func is torch.nn.functional.avg_pool2d:
                layouts.append(not args[0].is_contiguous())
                return args[0]
            return func(*args, **kwargs or {})

    x = torch.zeros(2, 8, 6, 6, device=CUDA, requires_grad=learning)
    with Spy():
        window_mean(x, 3)
    assert layouts == [channels_last] * 2
