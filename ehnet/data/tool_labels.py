"""Points as labelling tools export them: COCO JSON and CVAT XML."""

import json
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from ehnet.data.example import Label


def read_coco(path: Path) -> list[Label]:
    content = json.loads(path.read_bytes())
    if not isinstance(content, dict) or "images" not in content:
        return []
    kinds = {str(kind["id"]): kind["name"] for kind in content.get("categories", [])}
    labels = {
        str(image["id"]): Label(path, image["file_name"], [], _size(image))
        for image in content["images"]
    }
    if len(labels) < len(content["images"]):
        raise ValueError("two images have the same id")
    for note in content["annotations"]:
        if str(note["image_id"]) not in labels:
            raise ValueError(
                f"an annotation is for image id {note['image_id']}, which is not listed"
            )
        points = labels[str(note["image_id"])].points
        keypoints = [float(value) for value in note.get("keypoints") or []]
        if len(keypoints) > 3:
            raise ValueError("an annotation has several keypoints; give one for each head")
        if keypoints and keypoints[2:] != [0]:
            points.append((keypoints[0], keypoints[1]))
        elif not keypoints:
            left, top, width, height = map(float, note["bbox"])
            kind = kinds.get(str(note.get("category_id")), "")
            points.append(_box_centre(kind, left, top, left + width, top + height))
    return list(labels.values())


def read_cvat(path: Path) -> list[Label]:
    root, labels = ElementTree.parse(path).getroot(), []
    if root.find("track") is not None:
        raise ValueError("this is CVAT for video; export as CVAT for images")
    for image in root.findall("image"):
        points = []
        for shape in image:
            if shape.tag == "points":
                pairs = (pair.split(",") for pair in shape.attrib["points"].split(";"))
                points += [(float(x), float(y)) for x, y in pairs]
            elif shape.tag == "box":
                corners = (float(shape.attrib[key]) for key in ("xtl", "ytl", "xbr", "ybr"))
                points.append(_box_centre(shape.get("label", ""), *corners))
            elif shape.tag != "tag":
                raise ValueError(f"a {shape.tag} does not mark a head; use points")
        labels.append(Label(path, image.attrib["name"], points, _size(image.attrib)))
    return labels


def _size(image: dict[str, Any]) -> tuple[int, int] | None:
    return (int(image["width"]), int(image["height"])) if image.get("width") else None


def _box_centre(
    kind: str, left: float, top: float, right: float, bottom: float
) -> tuple[float, float]:
    if max(right - left, bottom - top) > 2 and not re.search("head|face", kind, re.IGNORECASE):
        raise ValueError(f"a box labelled {kind!r} does not say where the head is; use points")
    return (left + right) / 2, (top + bottom) / 2
