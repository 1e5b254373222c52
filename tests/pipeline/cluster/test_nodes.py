import pytest
import ray

from pipeline.cluster.nodes import find_slots


def node(name, alive=True, **resources):
    names = dict.fromkeys(("NodeID", "NodeManagerAddress", "NodeManagerHostname"), name)
    return names | {"Alive": alive, "Resources": resources}


NODES = [
    node("head"),
    node("dead", alive=False, CPU=8),
    node("small", CPU=4),
    node("large", CPU=40),
    node("gpus", CPU=64, GPU=2),
]
ON_GPUS = [("gpus", 16, 0.5)] * 4
ON_CPUS = [*[("large", 40 / 3, 0)] * 3, ("small", 4, 0)]


@pytest.mark.parametrize(
    ("device", "expected"),
    [("auto", ON_GPUS + ON_CPUS), ("cuda:1", ON_GPUS), ("cpu", [("gpus", 16, 0)] * 4 + ON_CPUS)],
)
def test_workers_share_out_each_living_node(device, expected, monkeypatch):
    monkeypatch.setattr(ray, "nodes", lambda: NODES)
    assert [(slot.node, slot.cores, slot.gpus) for slot in sorted(find_slots(device))] == expected
