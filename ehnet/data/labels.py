"""Reads a folder of pictures and labels in any known layout, and checks that they agree."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import ParseError

import numpy as np
from ruamel.yaml import YAMLError

from ehnet.anchors import Floats
from ehnet.data import benchmarks, yolo_labels
from ehnet.data.classes import Classes
from ehnet.data.csv_labels import read_csv
from ehnet.data.example import Example, Label
from ehnet.data.json_labels import read_json
from ehnet.data.xml_labels import read_xml
from ehnet.errors import InputError, describe
from ehnet.images import SUFFIXES, image_size, list_files, list_images

READERS = {".csv": read_csv, ".tsv": read_csv, ".json": read_json, ".xml": read_xml}
FORMATS = "CSV, COCO, CVAT, labelme, Label Studio, Pascal VOC, YOLO, or a public crowd set's .mat"
ANY = Classes()


def read_examples(folder: Path, *, nobody: bool = False, classes: Classes = ANY) -> list[Example]:
    """Every picture in and below `folder`. With `nobody`, all are empty and need no labels."""
    folder = benchmarks.locate(folder)
    images = list_images(folder)
    if not images:
        raise InputError(f"{folder}: {'no pictures' if folder.is_dir() else 'no such folder'}")
    if nobody:
        return [Example(image, np.zeros((0, 3), np.float32)) for image in images]
    published = {image: path for image in images if (path := benchmarks.find_label(image))}
    labels = {} if len(published) == len(images) else _own_labels(folder, images)
    if not published and not labels:
        raise InputError(f"{folder} has no labels in a form that can be read: {FORMATS}")
    kinds = {shape.kind for label in labels.values() for shape in label.shapes}
    if absent := classes.absent_from(kinds):
        known = ", ".join(map(repr, sorted(kinds - {""}))) or "none"
        raise InputError(f"{folder} has no class {absent[0]!r}; its classes are {known}")
    examples = []
    for image in images:
        if path := published.get(image):
            points = benchmarks.read_label(path)
            heads = np.pad(points, [(0, 0), (0, 1)], constant_values=np.nan)
            # Some published files have a few stray points, which everyone's figures include.
            size, strays = None, max(3, 0.3 * len(points))
        elif label := labels.get(image):
            path, size, strays = label.file, label.size, 0
            with _blaming(path):
                found = [head for shape in label.shapes if (head := classes.head_of(shape))]
            heads = np.array(found, np.float32).reshape(-1, 3)
        else:
            raise InputError(
                f"{image} has no label, though other pictures have. Label it, move it away or, "
                f"only if nobody is in it, give it an empty {image.stem}.csv"
            )
        if problem := _mismatch(heads, size, image_size(image), strays):
            raise InputError(f"{path} does not match {image}: {problem}")
        examples.append(Example(image, heads))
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
        with _blaming(path):
            found = READERS[path.suffix.lower()](path)
        for label in found:
            image = _find_image(label, by_stem)
            if image in labels:
                raise InputError(f"{image} is labelled twice: in {labels[image].file} and {path}")
            labels[image] = label
    # Any text file could be a note, so one is read only for a picture that has no other label.
    for image in images:
        if image not in labels and (text := yolo_labels.find_label(image)):
            with _blaming(text):
                labels[image] = yolo_labels.read_yolo(text, image)
    return labels


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Turns whatever is wrong with a label file into a message that names it."""
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except KeyError as error:
        raise InputError(f"{path}: an entry has no {error}") from None
    except (OSError, ValueError, TypeError, IndexError, ParseError, csv.Error, YAMLError) as error:
        raise InputError(f"{path}: {describe(error)}") from None


def _find_image(label: Label, by_stem: dict[str, list[Path]]) -> Path:
    named = PureWindowsPath(_plain(label.image_name))
    has_suffix = named.suffix in SUFFIXES
    stem = named.stem if has_suffix else named.name
    # Label Studio puts eight random digits before the name of a picture that is uploaded to it.
    matches = by_stem[stem] or by_stem[re.sub("^[0-9a-f]{8}-", "", stem)]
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
    heads: Floats, stated: tuple[int, int] | None, size: tuple[int, int], strays: float
) -> str | None:
    points, actual = heads[:, :2], f"{size[0]}x{size[1]}"
    if stated and stated != size:
        return f"it is for a picture of {stated[0]}x{stated[1]}, not {actual}"
    if not np.isfinite(points).all():
        return "a point is not a number"
    if (heads[:, 2] <= 0).any() or np.isinf(heads[:, 2]).any():
        return "a size is not a number above 0"
    if len(points) and points.max() <= 1:
        return "the points look like fractions; give pixels"
    # A head that the edge cuts off may be marked just past it.
    slack = 0.02 * max(size)
    outside = ((points < -slack) | (points > np.add(size, slack))).any(1).sum()
    if outside > strays:
        return f"{outside} of {len(points)} points lie outside its {actual} pixels"
    return None
