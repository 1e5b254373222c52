"""Reads a folder of pictures and labels in any known layout, and checks that they agree."""

import csv
import unicodedata
from collections import defaultdict
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import ParseError

import numpy as np

from ehnet.anchors import Floats
from ehnet.data import benchmarks
from ehnet.data.csv_labels import read_csv
from ehnet.data.example import Example, Label
from ehnet.data.tool_labels import read_coco, read_cvat
from ehnet.errors import InputError, describe
from ehnet.images import SUFFIXES, image_size, list_files, list_images

READERS = {".csv": read_csv, ".tsv": read_csv, ".json": read_coco, ".xml": read_cvat}


def read_examples(folder: Path, *, nobody: bool = False) -> list[Example]:
    """Every picture in and below `folder`. With `nobody`, all are empty and need no labels."""
    folder = benchmarks.locate(folder)
    images = list_images(folder)
    if not images:
        raise InputError(f"{folder}: {'no pictures' if folder.is_dir() else 'no such folder'}")
    if nobody:
        return [Example(image, np.zeros((0, 2), np.float32)) for image in images]
    published = {image: benchmarks.find_label(image) for image in images}
    labels = {} if all(published.values()) else _own_labels(folder, images)
    examples = []
    for image in images:
        if path := published[image]:
            # Some published files have a stray point, which everyone's figures include.
            points, size, strays = benchmarks.read_label(path), None, 0.3
        elif label := labels.get(image):
            points, size, strays = np.array(label.points, np.float32), label.size, 0
            path = label.file
        else:
            raise InputError(
                f"{image} has no label. If nobody is in it, give it an empty {image.stem}.csv"
            )
        examples.append(Example(image, points.reshape(-1, 2)))
        if problem := _mismatch(examples[-1].points, size, image_size(image), strays):
            raise InputError(f"{path} does not match {image}: {problem}")
    return examples


def take_fold(examples: list[Example], number: int) -> list[Example]:
    """The `number`-th fifth, from 1."""
    if len(examples) < 5:
        raise InputError("five folds need at least five pictures")
    return examples[len(examples) * (number - 1) // 5 : len(examples) * number // 5]


def _own_labels(folder: Path, images: list[Path]) -> dict[Path, Label]:
    by_stem = defaultdict(list)
    for image in images:
        by_stem[_plain(image.stem)].append(image)
    labels: dict[Path, Label] = {}
    for path in list_files(folder, READERS):
        for label in _read(path):
            image = _find_image(label, by_stem)
            if image in labels:
                raise InputError(f"{image} is labelled twice: in {labels[image].file} and {path}")
            labels[image] = label
    return labels


def _read(path: Path) -> list[Label]:
    try:
        return READERS[path.suffix.lower()](path)
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except KeyError as error:
        raise InputError(f"{path}: an entry has no {error}") from None
    except (OSError, ValueError, TypeError, IndexError, ParseError, csv.Error) as error:
        raise InputError(f"{path}: {describe(error)}") from None


def _find_image(label: Label, by_stem: dict[str, list[Path]]) -> Path:
    named = PureWindowsPath(_plain(label.image_name))
    has_suffix = named.suffix in SUFFIXES
    matches = by_stem[named.stem if has_suffix else named.name]
    for narrower in (
        lambda image: _plain(image.name) == named.name,
        lambda image: _plain(image.parent.name) == named.parent.name,
        lambda image: image.parent == label.file.parent,
    ):
        matches = list(filter(narrower, matches)) or matches
    if len(matches) != 1:
        many = "several pictures" if matches else "no picture"
        raise InputError(f"{label.file}: the folder has {many} named {label.image_name!r}")
    return matches[0]


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()


def _mismatch(
    points: Floats, stated: tuple[int, int] | None, size: tuple[int, int], strays: float
) -> str | None:
    actual = f"{size[0]}x{size[1]}"
    if stated and stated != size:
        return f"it is for a picture of {stated[0]}x{stated[1]}, not {actual}"
    if not np.isfinite(points).all():
        return "a point is not a number"
    if len(points) and points.max() <= 1:
        return "the points look like fractions; give pixels"
    # A head that the edge cuts off may be marked just past it.
    slack = 0.02 * max(size)
    outside = ((points < -slack) | (points > np.add(size, slack))).any(1).sum()
    if outside > strays * len(points):
        return f"{outside} of {len(points)} points lie outside its {actual} pixels"
    return None
