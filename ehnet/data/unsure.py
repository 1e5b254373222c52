"""Boxes that may hold a head with no label, which neither train nor score a model."""

import csv
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from ehnet.data.example import Example
from ehnet.errors import InputError, describe

SIDES = ("left", "top", "right", "bottom")


def with_unsure_boxes(examples: list[Example], path: Path) -> list[Example]:
    """The examples with their boxes from a CSV file of `file,left,top,right,bottom`."""
    boxes = defaultdict(list)
    try:
        for row in csv.DictReader(path.read_text("utf-8-sig").splitlines()):
            boxes[row["file"]].append([float(row[side]) for side in SIDES])
    except (KeyError, TypeError):
        raise InputError(f"{path}: every row needs the columns file,{','.join(SIDES)}") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {describe(error)}") from None
    return [
        replace(example, unsure=np.array(boxes[example.image.name], np.float32).reshape(-1, 4))
        for example in examples
    ]
