"""The three forms in which `crowdwatch count` prints its rows."""

import csv
import json
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pipeline.cli.terminal import printable
from pipeline.reports.cells import as_text

COLUMNS = ("file", "frame", "pts", "at", "count", "fault")


@dataclass(frozen=True, eq=False)
class Row:
    """An image, or one frame of a video. Only a frame has the last four fields."""

    file: str
    count: int | None
    points: np.ndarray
    scores: np.ndarray
    frame: int | None = None
    pts: float | None = None
    at: str | None = None
    fault: str | None = None


PrintRow = Callable[[Row], None]


def print_text(row: Row) -> None:
    cells = [row.count, printable(row.file)]
    if row.frame is not None:
        cells += [row.frame, f"{row.pts:.3f}", row.at, row.fault]
    print(*("-" if cell is None else cell for cell in cells), sep="\t", flush=True)


def print_json(row: Row) -> None:
    names = ("file", "count") if row.frame is None else COLUMNS
    points = np.column_stack([row.points.astype(float).round(1), row.scores.astype(float).round(3)])
    fields = {name: getattr(row, name) for name in names}
    print(json.dumps(fields | {"points": points.tolist()}), flush=True)


def start_csv() -> PrintRow:
    """Prints the heading."""
    plain, quoting = csv.writer(sys.stdout), csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC)
    plain.writerow(COLUMNS)

    def print_csv(row: Row) -> None:
        file = as_text(printable(row.file))
        # A spreadsheet takes a name such as 0001.264 for a number, and may split cells at a ;.
        file = f"'{file}" if re.fullmatch(r"[-+\d\s.,:/eE]+", file) else file
        writer = quoting if ";" in file else plain
        writer.writerow([file, *(getattr(row, name) for name in COLUMNS[1:])])
        sys.stdout.flush()

    return print_csv
