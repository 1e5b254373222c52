"""Points as CSV: `x,y` in a file for each picture, or `file,x,y` in one file for many.

A further column, `size`, may give each head's height.
"""

import csv
import math
import re
from pathlib import Path

from ehnet.data.example import Label, Shape

NAME_COLUMNS = ("file", "filename", "file_name", "file name", "image", "name")
DELIMITERS = ("\t", ";", ",", "|", " ")


def read_csv(path: Path) -> list[Label]:
    lines = path.read_text("utf-8-sig").splitlines()
    delimiter, start, columns = _find_header(lines)
    named = next((columns.index(name) for name in NAME_COLUMNS if name in columns), None)
    points: dict[str, list[Shape]] = {path.stem: []} if named is None else {}
    for number, row in enumerate(_rows(lines[start:], delimiter), start + 1):
        if not any(row) or [cell.lower() for cell in row] == columns:
            continue
        if any(row[len(columns) :]):
            raise ValueError(f"line {number} has more cells than {delimiter.join(columns)!r}")
        row += [""] * len(columns)
        x, y = row[columns.index("x")], row[columns.index("y")]
        found = points.setdefault(path.stem if named is None else row[named], [])
        if x or y or named is None:
            size = row[columns.index("size")] if "size" in columns else ""
            height = _number(size, number) if size else math.nan
            found.append(Shape("", _number(x, number), _number(y, number), height=height))
    return [Label(path, name, found) for name, found in points.items()]


def _rows(lines: list[str], delimiter: str) -> list[list[str]]:
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in rows]


def _find_header(lines: list[str]) -> tuple[str, int, list[str]]:
    """The delimiter, the index of the first line of data, and the names of the columns."""
    for index, line in enumerate(lines[:20]):
        for delimiter in DELIMITERS:
            columns = _rows([line.lower()], delimiter)[0]
            if "x" in columns and "y" in columns:
                if columns.count("x") > 1 or columns.count("y") > 1:
                    raise ValueError(f"line {index + 1} has x or y twice")
                return delimiter, index + 1, columns
    first = next((line.strip() for line in lines if line.strip()), "")
    return next((delimiter for delimiter in DELIMITERS if delimiter in first), ","), 0, ["x", "y"]


def _number(cell: str, line: int) -> float:
    if re.fullmatch(r"[1-9]\d?,\d{3}", cell):
        raise ValueError(f"line {line}: {cell!r} could be thousands or decimals; write 1234.5")
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise ValueError(f"line {line}: {cell!r} is not a number; the columns are x, y") from None
