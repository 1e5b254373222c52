"""Writes a camera's shapes back into cameras.yaml, leaving the rest as its author typed it."""

import io
import re
from typing import Any

from ruamel.yaml import YAMLError
from ruamel.yaml.comments import CommentedSeq
from ruamel.yaml.util import load_yaml_guess_indent

from ehnet.errors import InputError
from pipeline.config.camera import Camera
from pipeline.config.document import new_yaml, parse

SHAPE_KEYS = ("ground", "zones", "lines", "ignore", "hide")


def shapes_of(camera: Camera) -> dict[str, Any]:
    return camera.model_dump(mode="json", include=set(SHAPE_KEYS), exclude_defaults=True)


def with_shapes(content: bytes, camera: str, old: dict[str, Any], new: dict[str, Any]) -> bytes:
    """Returns `content`, changed only in the values in which `new` differs from `old`."""
    if new.keys() - SHAPE_KEYS:
        raise InputError(f"only these can be edited here: {', '.join(SHAPE_KEYS)}")
    yaml, stream = new_yaml("rt"), io.StringIO()
    yaml.preserve_quotes, yaml.width = True, 4096
    try:
        text = content.decode("utf-8-sig").replace("\r\n", "\n")
        _, indent, offset = load_yaml_guess_indent(text, yaml=new_yaml("rt"))
        step = min(map(len, re.findall(r"^( +)[^\s#-]", text, re.MULTILINE)), default=2)
        is_flush = offset == 0
        yaml.indent(step, 2 if is_flush else max(indent or 0, step + 2), 0 if is_flush else step)
        document = yaml.load(text)
        _merge(_child(document["cameras"], camera), old, new)
        yaml.dump(document, stream)
    except (YAMLError, UnicodeDecodeError, KeyError):
        raise InputError(
            "this file cannot be rewritten safely; save it as plain UTF-8 YAML"
        ) from None
    edited = stream.getvalue().replace("\n", "\r\n" if b"\r\n" in content else "\n").encode()
    if _apart_from_shapes(edited, camera) != _apart_from_shapes(content, camera):
        raise InputError("saving would change other settings too, perhaps through a YAML anchor")
    return edited


def _merge(node: Any, old: dict[str, Any], new: dict[str, Any]) -> None:
    for key in old.keys() - new.keys():
        del node[_key(node, key)]
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            _merge(_child(node, key), old[key], value)
        elif value != old.get(key):
            node[_key(node, key)] = _styled(value)


def _key(node: Any, name: str) -> Any:
    """Returns the key for `name`. The round-trip reader takes a name such as 007 for a number."""
    numbers = (key for key in node if name.isdecimal() and key == int(name))
    return name if name in node else next(numbers, name)


def _child(node: Any, name: str) -> Any:
    return node[_key(node, name)]


def _styled(value: Any) -> Any:
    """Lists of points stay on one line, and text is not read back as a variable."""
    if isinstance(value, dict):
        return {key: _styled(item) for key, item in value.items()}
    if isinstance(value, list):
        sequence = CommentedSeq(map(_styled, value))
        sequence.fa.set_flow_style()
        return sequence
    return value.replace("${", "$${") if isinstance(value, str) else value


def _apart_from_shapes(content: bytes, camera: str) -> Any:
    values = parse(content, "cameras.yaml")[0]
    for key in SHAPE_KEYS:
        values["cameras"].get(camera, {}).pop(key, None)
    return values
