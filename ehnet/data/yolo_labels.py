"""YOLO labels: a text file for each picture, with a class and a box in fractions on each line."""

from pathlib import Path

from ruamel.yaml import YAML

from ehnet.data.example import Label, Shape
from ehnet.images import image_size


def find_label(image: Path) -> Path | None:
    """The text file beside the picture, or in the `labels` folder that mirrors `images`."""
    beside = image.with_suffix(".txt")
    places = [beside, image.parent / "labels" / beside.name]
    for folder in beside.parents:
        if folder.name.lower() == "images":
            places.append(folder.with_name("labels") / beside.relative_to(folder))
    places += [place.with_suffix(".TXT") for place in places]
    return next((place for place in places if place.is_file()), None)


def read_yolo(path: Path, image: Path) -> Label:
    names, (width, height), shapes = _class_names(path), image_size(image), []
    for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
        if not (cells := line.split()):
            continue
        if len(cells) != 5 or not cells[0].isdigit():
            raise ValueError(f"line {number} is not a YOLO box: class, x, y, width and height")
        x, y, across, down = map(float, cells[1:])
        if max(x, y, across, down) > 1.5:
            raise ValueError(f"line {number} is in pixels; YOLO gives fractions of the picture")
        kind = names.get(int(cells[0]), cells[0])
        shapes.append(Shape(kind, x * width, y * height, across * width, down * height))
    return Label(path, image.name, shapes)


def _class_names(label: Path) -> dict[int, str]:
    """From the nearest list in the label's folder or the two above it."""
    for folder in label.resolve().parents[:3]:
        for path in (folder / "classes.txt", *folder.glob("*.names")):
            if path.is_file():
                return dict(enumerate(map(str.strip, path.read_text("utf-8-sig").splitlines())))
        for path in folder.glob("data*.y*ml"):
            content = YAML(typ="safe").load(path.read_bytes())
            if isinstance(content, dict) and (names := content.get("names")):
                pairs = names.items() if isinstance(names, dict) else enumerate(names)
                return {int(number): str(name) for number, name in pairs}
    return {}
