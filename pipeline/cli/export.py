"""The `crowdwatch export` command."""

import logging
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from ehnet.errors import InputError
from pipeline.cli.options import Model

log = logging.getLogger(__name__)


def export(
    out: Annotated[Path, typer.Argument(help="The .onnx file to write.")] = Path("ehnet.onnx"),
    model: Model = "fast",
) -> int:
    """Write a model as ONNX, and check it against PyTorch."""
    from ehnet.weights import load_weights

    if out.suffix.lower() != ".onnx":
        raise InputError(
            f"{out}: the file to write must end in .onnx; give the weights with --model"
        )
    weights = load_weights(model)
    if not find_spec("onnxscript"):
        raise InputError("exporting needs the `train` extra: pip install '.[train]'")
    from ehnet.export import export_onnx

    log.info("the largest difference from PyTorch is %.1e", export_onnx(weights, out))
    print(out)
    return 0
