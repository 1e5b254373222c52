"""Narrows an int8 model's weights to seven bits, so that every processor gets the same sums.

Without VNNI, OpenVINO adds pairs of 8-bit products in 16 bits. With weights up to 127 those sums
saturate, and the count is far too high. With weights up to 64 they cannot.
"""

from typing import Any

import numpy as np

from ehnet.engines.vino import ov

LARGEST_WEIGHT = 64


class QuantisedKernel:
    """The weights of one convolution in an OpenVINO model: Multiply(Convert(integers), scale)."""

    def __init__(self, layer: Any) -> None:
        self.name: str = layer.get_friendly_name()
        self._multiply = _source(layer, 1)
        self._convert = _source(self._multiply, 0)
        self.integers: np.ndarray = _source(self._convert, 0).data.copy()
        self.scale: np.ndarray = _source(self._multiply, 1).data.copy()

    def replace(self, integers: np.ndarray, scale: np.ndarray) -> None:
        self._convert.set_argument(0, ov.op.Constant(integers).output(0))
        self._multiply.set_argument(1, ov.op.Constant(scale).output(0))


def quantised_kernels(model: Any) -> list[QuantisedKernel]:
    """Those of dense convolutions. Depthwise ones are summed in 32 bits on every processor."""
    dense = (layer for layer in model.get_ops() if layer.get_type_name() == "Convolution")
    return [
        QuantisedKernel(each) for each in dense if _source(each, 1).get_type_name() == "Multiply"
    ]


def narrow_weights(model: Any) -> None:
    """Halves the weights that use all eight bits and doubles their scale, in place."""
    for kernel in quantised_kernels(model):
        if np.abs(kernel.integers.astype(int)).max() > LARGEST_WEIGHT:
            kernel.replace(halve(kernel.integers), 2 * kernel.scale)


def halve(kernel: np.ndarray) -> np.ndarray:
    """Half of each weight. Odd ones round up and down in turn, so that a filter keeps its sum."""
    sums = kernel.reshape(len(kernel), -1).cumsum(1) // 2
    return np.diff(sums, axis=1, prepend=0).astype(np.int8).reshape(kernel.shape)


def _source(node: Any, index: int) -> Any:
    return node.input_value(index).get_node()
