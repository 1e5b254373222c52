"""Saved stills as training takes them: upright, and with no head that has no label."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image

from ehnet.data.classes import Classes
from ehnet.data.example import Example
from ehnet.data.labels import read_examples
from ehnet.images import read_image
from pipeline.config.floor import apply
from pipeline.tuning.stills import StillView, views_of
from pipeline.video.privacy import HIDDEN_GREY


@contextmanager
def prepared(folder: Path, classes: Classes) -> Iterator[tuple[Path, Classes]]:
    """Gives the folder to train on and its classes: a copy, if any of its stills needs changing."""
    examples = read_examples(folder, classes=classes)
    if all(view == StillView() for view in views_of(examples)):
        yield folder, classes
        return
    with TemporaryDirectory() as copy:
        write_training_set(examples, Path(copy))
        yield Path(copy), Classes()


def write_training_set(examples: list[Example], folder: Path) -> None:
    """Areas that are left out are painted over, or their heads would be learnt as background."""
    for number, (example, view) in enumerate(zip(examples, views_of(examples), strict=True)):
        picture = read_image(example.image).copy()
        size = (picture.shape[1], picture.shape[0])
        for polygon in view.left_out:
            corners = np.rint(np.multiply(polygon, size)).astype(np.int32)
            cv2.fillPoly(picture, [corners], HIDDEN_GREY)
        upright = Image.fromarray(view.orientation.upright(picture))
        upright.save(folder / f"{number}.png", compress_level=1)
        heads, matrix = view.outside(example.heads, size), view.orientation.matrix(size)
        heights = heads[:, 2] * np.abs(matrix[1, :2]).max()
        rows = [
            f"{x:.2f},{y:.2f},{f'{height:.2f}' if np.isfinite(height) else ''}"
            for (x, y), height in zip(apply(matrix, heads[:, :2]), heights, strict=True)
        ]
        (folder / f"{number}.csv").write_text("\n".join(["x,y,size", *rows]))
