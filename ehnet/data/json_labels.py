"""Labels as JSON: COCO, labelme and Label Studio."""

import json
import math
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ehnet.data.example import Label, Shape
from ehnet.images import SUFFIXES


def read_json(path: Path) -> list[Label]:
    """The file's labels. JSON of any other kind has none."""
    content = json.loads(path.read_bytes())
    if isinstance(content, list):
        tasks = (_label_studio(path, task) for task in content if isinstance(task, dict))
        return [label for label in tasks if label]
    if isinstance(content, dict) and "images" in content:
        return _coco(path, content)
    if isinstance(content, dict) and "shapes" in content:
        size = _size(content, "imageWidth", "imageHeight")
        return [Label(path, path.stem, [_labelme(shape) for shape in content["shapes"]], size)]
    return []


def _coco(path: Path, content: dict[str, Any]) -> list[Label]:
    kinds = {str(kind["id"]): kind["name"] for kind in content.get("categories", [])}
    labels = {
        str(image["id"]): Label(path, image["file_name"], [], _size(image, "width", "height"))
        for image in content["images"]
    }
    if len(labels) < len(content["images"]):
        raise ValueError("two images have the same id")
    for note in content["annotations"]:
        if str(note["image_id"]) not in labels:
            raise ValueError(
                f"an annotation is for image id {note['image_id']}, which is not listed"
            )
        shapes, number = labels[str(note["image_id"])].shapes, str(note.get("category_id", 0))
        kind = kinds.get(number, number)
        keypoints = [float(value) for value in note.get("keypoints") or []]
        if len(keypoints) > 3:
            raise ValueError("an annotation has several keypoints; give one for each head")
        if keypoints and keypoints[2:] != [0]:
            shapes.append(Shape(kind, keypoints[0], keypoints[1]))
        elif not keypoints:
            left, top, width, height = map(float, note["bbox"])
            shapes.append(Shape(kind, left + width / 2, top + height / 2, width, height))
    return list(labels.values())


def _labelme(shape: dict[str, Any]) -> Shape:
    kind, points, form = shape["label"], shape["points"], shape.get("shape_type") or "polygon"
    x, y = map(float, points[0])
    if form == "point":
        return Shape(kind, x, y)
    if form == "circle":
        diameter = 2 * math.dist(*points)
        return Shape(kind, x, y, diameter, diameter)
    if form in ("rectangle", "polygon", "mask"):
        return Shape.around(kind, points)
    raise ValueError(f"a {form} does not mark a head; use points or rectangles")


def _label_studio(path: Path, task: dict[str, Any]) -> Label | None:
    """A task of the full export or of JSON-MIN. One that nobody has annotated has no label."""
    if "annotations" in task and "data" in task:
        done = [note for note in task["annotations"] if not note.get("was_cancelled")]
        if len(done) > 1:
            raise ValueError(f"task {task.get('id')} has {len(done)} annotations; keep one")
        if not done:
            return None
        fields, regions = task["data"], [result | result["value"] for result in done[0]["result"]]
    elif "annotation_id" in task:
        lists = (value for value in task.values() if isinstance(value, list))
        fields, regions = (
            task,
            [each for value in lists for each in value if isinstance(each, dict)],
        )
    else:
        return None
    # The picture's address may be a file name, a URL with a query, or end in `?d=folder/a.jpg`.
    parts = (part for value in fields.values() for part in unquote(str(value)).split("?")[::-1])
    name = next((p.removeprefix("d=") for p in parts if Path(p).suffix.lower() in SUFFIXES), None)
    if name is None:
        raise ValueError(f"task {task.get('id')} names no picture")
    regions = [region for region in regions if "original_width" in region]
    size = _size(regions[0], "original_width", "original_height") if regions else None
    return Label(path, name, [_label_studio_region(region) for region in regions], size)


def _label_studio_region(region: dict[str, Any]) -> Shape:
    """Its lengths are percentages of the picture's width and height."""
    across, down = region["original_width"] / 100, region["original_height"] / 100
    kind = next((names[0] for key, names in region.items() if key.endswith("labels") and names), "")
    if "points" in region:
        return Shape.around(kind or "0", [(x * across, y * down) for x, y in region["points"]])
    x, y = region["x"] * across, region["y"] * down
    if "radiusX" in region:
        return Shape(
            kind or "0", x, y, 2 * region["radiusX"] * across, 2 * region["radiusY"] * down
        )
    if "height" not in region:
        return Shape(kind, x, y)
    # A rectangle is given by its top left corner, and is turned clockwise about that corner.
    width, height = region["width"] * across, region["height"] * down
    middle = complex(width, height) / 2 * 1j ** (region.get("rotation", 0) / 90)
    return Shape(kind or "0", x + middle.real, y + middle.imag, width, height)


def _size(fields: dict[str, Any], width: str, height: str) -> tuple[int, int] | None:
    return (int(fields[width]), int(fields[height])) if fields.get(width) else None
