"""The weights file: one safetensors file from which every engine can build its model."""

import json
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ehnet.errors import InputError
from ehnet.files import write_atomically
from ehnet.presets import PRESETS, Architecture

FORMAT_VERSION = 3
"""Version 1's architecture has no `guided`, and version 2's no `sized`; a missing one is false.
Only version 3 can have the self-check's answer."""
_GRAPH, _CONSTANTS = "openvino.xml", "openvino.bin"
_SELF_CHECK = "self_check"


@dataclass(frozen=True)
class Int8Model:
    """The quantised network as OpenVINO IR, with the threshold that was chosen for it."""

    graph: bytes
    constants: NDArray[np.uint8]
    threshold: float


@dataclass(frozen=True)
class Weights:
    """The content of a weights file."""

    architecture: Architecture
    tensors: dict[str, NDArray[Any]] = field(repr=False)
    threshold: float
    credit: str = ""
    """What the weights were trained on, and on what terms."""
    int8: Int8Model | None = field(default=None, repr=False)
    self_check: NDArray[np.float32] | None = field(default=None, repr=False)
    """The candidates that fp32 finds in the self-check's picture."""

    def save(self, path: Path) -> None:
        tensors = {name: np.array(value, order="C") for name, value in self.tensors.items()}
        header = {
            "format": FORMAT_VERSION,
            "architecture": asdict(self.architecture),
            "threshold": self.threshold,
            "credit": self.credit,
        }
        if self.int8:
            tensors[_GRAPH] = np.frombuffer(self.int8.graph, np.uint8)
            tensors[_CONSTANTS] = self.int8.constants
            header["int8_threshold"] = self.int8.threshold
        if self.self_check is not None:
            tensors[_SELF_CHECK] = self.self_check
        header["crc32"] = _checksum(tensors)
        write_atomically(path, save(tensors, {"ehnet": json.dumps(header)}))


def locate(model: str | Path) -> Path:
    """The file behind a preset's name or a path."""
    if str(model) in PRESETS:
        path = Path(__file__).with_name(f"{model}.safetensors")
        if not path.is_file():
            raise InputError(
                f"the preset '{model}' has no trained weights; train it with `crowdwatch train` "
                "and give the .safetensors file that results"
            )
        return path
    if not Path(model).is_file():
        raise InputError(f"{model} is neither a file nor a preset ({', '.join(PRESETS)})")
    return Path(model)


def load_weights(model: str | Path) -> Weights:
    path = locate(model)
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["ehnet"])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError, KeyError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not an EHNet weights file ({error})") from None
    if header["format"] > FORMAT_VERSION:
        raise InputError(f"{path} has format {header['format']}, which needs a newer crowdwatch")
    if header["crc32"] != _checksum(tensors):
        raise InputError(f"{path} is damaged: its checksum does not match")
    int8 = None
    if _GRAPH in tensors:
        graph, constants = tensors.pop(_GRAPH).tobytes(), tensors.pop(_CONSTANTS)
        int8 = Int8Model(graph, constants, header["int8_threshold"])
    shape = header["architecture"]
    architecture = Architecture(**shape | {key: tuple(shape[key]) for key in ("widths", "spam")})
    self_check = tensors.pop(_SELF_CHECK, None)
    return Weights(architecture, tensors, header["threshold"], header["credit"], int8, self_check)


def _checksum(tensors: dict[str, NDArray[Any]]) -> int:
    crc = 0
    for name in sorted(tensors):
        crc = zlib.crc32(tensors[name].tobytes(), crc)
    return crc
