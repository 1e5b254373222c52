"""Labels as XML: CVAT for images and Pascal VOC."""

from pathlib import Path
from xml.etree.ElementTree import Element, parse

from ehnet.data.example import Label, Shape


def read_xml(path: Path) -> list[Label]:
    """The file's labels. XML of any other kind has none."""
    root = parse(path).getroot()
    if root.tag == "annotation":
        return [_pascal_voc(path, root)]
    if root.find("track") is not None:
        raise ValueError("this is CVAT for video; export as CVAT for images")
    return [_cvat(path, image) for image in root.findall("image")]


def _cvat(path: Path, image: Element) -> Label:
    shapes = []
    for shape in image:
        kind = shape.get("label", "")
        if shape.tag == "points":
            pairs = (pair.split(",") for pair in shape.attrib["points"].split(";"))
            shapes += [Shape(kind, float(x), float(y)) for x, y in pairs]
        elif shape.tag == "box":
            left, top, right, bottom = (
                float(shape.attrib[k]) for k in ("xtl", "ytl", "xbr", "ybr")
            )
            shapes.append(Shape.around(kind or "0", [(left, top), (right, bottom)]))
        elif shape.tag != "tag":
            raise ValueError(f"a {shape.tag} does not mark a head; use points")
    return Label(path, image.attrib["name"], shapes, _size(image.get("width"), image.get("height")))


def _pascal_voc(path: Path, root: Element) -> Label:
    shapes = []
    for thing in root.findall("object"):
        sides = {side.tag: float(side.text or "") for side in thing.findall("bndbox/*")}
        corners = [(sides["xmin"], sides["ymin"]), (sides["xmax"], sides["ymax"])]
        shapes.append(Shape.around(thing.findtext("name", "").strip() or "0", corners))
    # Tools pair a picture with its file by name. The `filename` inside is often out of date.
    size = _size(root.findtext("size/width"), root.findtext("size/height"))
    return Label(path, path.stem, shapes, size)


def _size(width: str | None, height: str | None) -> tuple[int, int] | None:
    size = round(float(width or 0)), round(float(height or 0))
    return size if all(size) else None
