"""Narrows an int8 model's weights to seven bits, so that every processor gets the same sums.

Without VNNI, OpenVINO adds pairs of 8-bit products in 16 bits. With weights up to 127 those sums
saturate, and the count is far too high. With weights up to 64 they cannot.
"""

from typing import Any

import numpy as np

from ehnet.engines.vino import ov

LARGEST_WEIGHT = 64


def narrow_weights(model: Any) -> None:
    """Halves each dense convolution's weights and doubles their scale, in place.

    Depthwise convolutions are summed in 32 bits everywhere, and keep their eight bits.
    """
    for layer in model.get_ops():
        if layer.get_type_name() != "Convolution":
            continue
        # A quantised kernel is Multiply(Convert(integers), scale).
        kernel = _source(layer, 1)
        if kernel.get_type_name() != "Multiply":
            continue
        convert = _source(kernel, 0)
        integers, scale = _source(convert, 0).data, _source(kernel, 1).data
        if np.abs(integers.astype(int)).max() > LARGEST_WEIGHT:
            convert.set_argument(0, ov.op.Constant(halve(integers)).output(0))
            kernel.set_argument(1, ov.op.Constant(2 * scale).output(0))


def halve(kernel: np.ndarray) -> np.ndarray:
    """Half of each weight. Odd ones round up and down in turn, so that a filter keeps its sum."""
    sums = kernel.reshape(len(kernel), -1).cumsum(1) // 2
    return np.diff(sums, axis=1, prepend=0).astype(np.int8).reshape(kernel.shape)


def _source(node: Any, index: int) -> Any:
    return node.input_value(index).get_node()
