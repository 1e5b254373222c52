"""From PyTorch weights to an OpenVINO model, in float or in int8."""

import contextlib
import io
import logging
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ehnet.engines.rounding import round_with_feedback
from ehnet.engines.vino import ov
from ehnet.images import Picture
from ehnet.model.network import EHNet
from ehnet.weights import Int8Model, Weights

# These divide one sum by another, which eight bits do not survive.
FLOAT_LAYERS = [".*transformer/.*", ".*guide/.*"]
ROUNDING_PICTURES = 64


def convert(weights: Weights) -> Any:
    """A float model for one picture of any size."""
    with warnings.catch_warnings(action="ignore"):
        return ov.convert_model(
            EHNet.from_weights(weights).fused(),
            example_input=torch.zeros(1, 250, 330, 3, dtype=torch.uint8),
            input=[ov.PartialShape([1, -1, -1, 3])],
        )


def quantise(weights: Weights, pictures: list[Picture]) -> Int8Model:
    """The int8 model, with ranges from `pictures` and, as yet, the float model's threshold."""
    import nncf

    nncf.set_log_level(logging.ERROR)
    with contextlib.redirect_stdout(io.StringIO()):
        model = nncf.quantize(
            convert(weights),
            nncf.Dataset([np.ascontiguousarray(picture[None]) for picture in pictures]),
            preset=nncf.QuantizationPreset.MIXED,
            subset_size=len(pictures),
            ignored_scope=nncf.Scope(patterns=FLOAT_LAYERS, validate=False),
            # Rounding straight to seven bits is more exact than `narrow_weights` afterwards.
            advanced_parameters=nncf.AdvancedQuantizationParameters(
                overflow_fix=nncf.OverflowFix.ENABLE, disable_bias_correction=True
            ),
        )
    _keep_pixels_exact(model)
    round_with_feedback(model, EHNet.from_weights(weights).fused(), pictures[:ROUNDING_PICTURES])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.xml")
        ov.save_model(model, path, compress_to_fp16=False)
        constants = np.fromfile(path.with_suffix(".bin"), np.uint8)
        return Int8Model(path.read_bytes(), constants, weights.threshold)


def _keep_pixels_exact(model: Any) -> None:
    """NNCF fits the input's range to the average picture, which would clip everything bright."""
    first = next(op for op in model.get_ordered_ops() if op.get_type_name() == "FakeQuantize")
    for index, level in enumerate((0, 255, 0, 255), 1):
        first.set_argument(index, ov.op.Constant(np.array(level, np.float32)).output(0))
