import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from ehnet.anchors import CHANNELS, MIN_LOGIT, find_candidates
from ehnet.data.crop import Crop
from ehnet.model.network import EHNet
from ehnet.presets import PRESETS
from ehnet.training.loss import losses
from ehnet.training.matcher import match, unpack
from ehnet.training.metrics import score
from ehnet.training.targets import Targets


def random_case(seed, count):
    torch.manual_seed(seed)
    maps = torch.randn(1, CHANNELS, 8, 10) * 0.4
    heads = torch.cat([torch.rand(count, 2) * torch.tensor([40, 32]), torch.full((count, 2), 9)], 1)
    return maps, heads, torch.zeros(count, dtype=torch.long)


@given(st.integers(0, 999), st.integers(1, 40))
def test_the_sparse_matcher_costs_what_the_dense_hungarian_does(seed, count):
    maps, heads, owners = random_case(seed, count)
    logits, positions = unpack(maps)
    matched, anchors = match(logits, positions, heads, owners)
    assert len(set(anchors.tolist())) == count
    cost = torch.cdist(heads[:, :2], positions.view(-1, 2)) / 4 - logits.view(-1)
    best = cost[linear_sum_assignment(cost)].sum().item()
    assert cost[matched, anchors].sum().item() == pytest.approx(best, abs=0.01 * count)


def test_more_heads_on_one_spot_than_anchors_still_match():
    maps, heads, owners = random_case(0, 30)
    _, anchors = match(*unpack(maps), heads[:1].repeat(30, 1), owners)
    assert 0 < len(anchors) == len(set(anchors.tolist()))


def test_training_and_inference_put_an_anchor_in_the_same_place():
    maps = random_case(0, 0)[0]
    maps[0, :4] = MIN_LOGIT - 1
    maps[0, 2, 3, 7] = 2
    logits, positions = unpack(maps)
    (candidate,) = find_candidates(maps[0].numpy())
    assert candidate[:2] == pytest.approx(positions[logits > 0][0].numpy())


@pytest.mark.parametrize(
    ("term", "rows"),
    [
        ("confidence", range(4)),
        ("count", range(4)),
        ("offset", range(4, 12)),
        ("spacing", [12]),
        ("size", [13]),
        ("density", []),
    ],
)
def test_each_loss_term_moves_the_weights_it_should(term, rows):
    blank = np.zeros((64, 64, 3), np.uint8)
    targets = Targets.of([Crop(blank, random_case(0, 30)[1].numpy()), Crop(blank)], "cpu")
    network = EHNet(PRESETS["fast"]).with_size_output()
    outputs = network.training_outputs(torch.randint(0, 256, (2, 64, 64, 3)))
    losses(*outputs, targets)[term].backward()
    gradient = network.point_head.bias.grad
    assert ([] if gradient is None else gradient.nonzero()[:, 0].tolist()) == list(rows)
    assert (network.density_head.weight.grad is not None) == (term == "density")
    for name, parameter in network.named_parameters():
        if (
            parameter.ndim == 4
            and "head" not in name
            and "steps.0" not in name
            and "laterals.0" not in name
        ):
            assert parameter.grad.abs().sum() > 0, name


def test_nothing_is_learnt_inside_an_unsure_box():
    crop = Crop(np.zeros((64, 64, 3), np.uint8), unsure=np.array([[24, 16, 8, 16]], np.float32))
    maps = torch.zeros(1, CHANNELS, 16, 16, requires_grad=True)
    log_density = torch.zeros(1, 1, 8, 8, requires_grad=True)
    sum(losses(maps, log_density, Targets.of([crop], "cpu")).values()).backward()
    for gradient, cell_px in ((maps.grad[0, 0], 4), (log_density.grad[0, 0], 8)):
        untouched = (gradient == 0).nonzero() * cell_px
        assert untouched.tolist() == [
            [y, x] for y in range(0, 32, cell_px) for x in range(16, 32, cell_px)
        ]


def test_adding_the_size_output_changes_no_other():
    network, batch = EHNet(PRESETS["fast"]).eval(), torch.randint(0, 256, (1, 64, 64, 3))
    maps = network.with_size_output().eval()(batch)
    assert maps.shape[1] == CHANNELS
    torch.testing.assert_close(maps[:, :-1], network(batch))


def test_scores_and_the_two_readings_of_a_match():
    found = [np.array([[0, 0], [3.5, 0]]), np.zeros((0, 2))]
    truth = [np.array([[0, 0], [0, 3.5]]), np.array([[5, 5], [9, 9], [1, 1]])]
    scores = score(found, truth)
    assert (scores.mae, scores.bias, scores.worst_undercount) == (1.5, -1.5, 3)
    assert scores.rmse == pytest.approx(4.5**0.5)
    assert (scores.f1(4, "most"), scores.f1(4, "cheapest")) == pytest.approx((400 / 7, 200 / 7))
