"""ONNX export, checked against PyTorch."""

import logging
import warnings
from pathlib import Path

import numpy as np
import torch

from ehnet.engines.vino import ov
from ehnet.errors import InferenceError
from ehnet.model.network import EHNet
from ehnet.weights import Weights

TOLERANCE = 0.01
CHECK_SHAPES = ((1, 360, 640, 3), (2, 203, 331, 3))


def export_onnx(weights: Weights, path: Path) -> float:
    """Writes a model for any batch and size. Returns its largest difference from PyTorch."""
    network = EHNet.from_weights(weights).fused().to(memory_format=torch.contiguous_format)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            (torch.zeros(2, 250, 330, 3, dtype=torch.uint8),),
            input_names=["pictures"],
            output_names=["anchors"],
            dynamic_shapes=({0: "batch", 1: "height", 2: "width"},),
            verbose=False,
        )
    assert program is not None
    program.model.metadata_props.update(threshold=str(weights.threshold), credit=weights.credit)
    for node in program.model.graph:
        # These hold stack traces, with the paths of the machine that exported.
        node.metadata_props.clear()
    content = program.model_proto.SerializeToString()
    core = ov.Core()
    compiled = core.compile_model(
        core.read_model(content), "CPU", {"INFERENCE_PRECISION_HINT": "f32"}
    )
    rng, difference = np.random.default_rng(0), 0.0
    for shape in CHECK_SHAPES:
        pictures = rng.integers(0, 256, shape, np.uint8)
        expected = network(torch.from_numpy(pictures)).numpy()
        difference = max(float(np.abs(compiled(pictures)[0] - expected).max()), difference)
        if not difference < TOLERANCE:
            raise InferenceError(f"the exported model differs from PyTorch by {difference:.3g}")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return difference
