"""Changes settings in cameras.yaml, and leaves the rest as its author typed it."""

import codecs
import json
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from ruamel.yaml import YAMLError

from ehnet.errors import InputError
from pipeline.config.camera import Camera
from pipeline.config.document import escaped
from pipeline.config.spans import Spans
from pipeline.config.splicing import Items, Renamed, newline_of, spliced

SHAPE_KEYS = ("ground", "zones", "lines", "ignore", "hide")
_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


@dataclass(frozen=True)
class Verbatim:
    """Text to write as it is, so that a `${NAME}` in it is a reference."""

    text: str


def shapes_of(camera: Camera) -> dict[str, Any]:
    return camera.model_dump(mode="json", include=set(SHAPE_KEYS), exclude_defaults=True)


def rules_of(camera: Camera) -> list[dict[str, Any]]:
    return [r.model_dump(mode="json", by_alias=True, exclude_defaults=True) for r in camera.alerts]


def written_values(content: bytes) -> dict[str, Any]:
    """Returns a file's settings as text, with `${NAME}` left as it is."""
    values: dict[str, Any] = Spans(content.decode(_encoding(content))).root.value
    return values


def edited(content: bytes, old: dict[str, Any], new: dict[str, Any]) -> bytes:
    """Returns `content`, changed only where `new` differs from `old`.

    Both hold some part of the settings, from the top of the file down, as they are once validated.
    A key of `new` may be `Renamed`.
    """
    encoding = _encoding(content)
    text = content.decode(encoding)
    ending = "" if text.endswith(("\n", "\r")) else newline_of(text)
    spans = Spans(text + ending)
    target = _changed(spans.root.value, old, new)
    result = spliced(spans, target)
    if not _says(result, target):
        raise InputError("the YAML here is too unusual to change safely; edit the file instead")
    return result.removesuffix(ending).encode(encoding)


def _encoding(content: bytes) -> str:
    """These codecs leave a byte-order mark in the text, so it is written back."""
    return _UTF_16.get(content[:2], "utf-8")


def _changed(written: Any, old: Any, new: Any) -> Any:
    """Returns what to write for `new`, keeping each part of `written` whose value stays."""
    if isinstance(new, dict) and isinstance(written, dict):
        return _changed_mapping(written, old if isinstance(old, dict) else {}, new)
    if old == new:
        return written
    if isinstance(old, list) and isinstance(written, str):
        written = [written]  # A rule's hours may be one text in place of a list.
    if isinstance(new, list) and isinstance(written, list) and len(old or ()) == len(written):
        return Items(
            (None, _as_text(item)) if was is None else (was, _changed(written[was], old[was], item))
            for was, item in zip(_origins(old or [], new), new, strict=True)
        )
    return _as_text(new)


def _changed_mapping(written: dict[str, Any], old: dict[str, Any], new: dict[str, Any]) -> Any:
    result = {key: value for key, value in written.items() if key not in old and key not in new}
    renamed = {key.was for key in new if isinstance(key, Renamed)}
    for key, value in new.items():
        was = key.was if isinstance(key, Renamed) else key
        is_kept = was in written and (isinstance(key, Renamed) or key not in renamed)
        result[key] = _changed(written[was], old.get(was), value) if is_kept else _as_text(value)
    return result


def _as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return Items((None, _as_text(item)) for item in value)
    if isinstance(value, Verbatim):
        return value.text
    return escaped(value) if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def _origins(old: list[Any], new: list[Any]) -> list[int | None]:
    """For each new item, the index of the old item that it is, or that it was made from."""
    before, after = ([frozenset(_leaves(item)) for item in items] for items in (old, new))
    origins: list[int | None] = [None] * len(new)
    for _, *ends in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        olds, news = range(*ends[:2]), range(*ends[2:])
        # Each item of the shorter run takes the most alike that leaves enough for the rest.
        while olds and news:
            spare = len(olds) - len(news)
            choices = [(n, 0) if spare > 0 else (0, n) for n in range(abs(spare) + 1)]
            i, j = max(choices, key=lambda at: len(before[olds[at[0]]] & after[news[at[1]]]))
            origins[news[j]] = olds[i]
            olds, news = olds[i + 1 :], news[j + 1 :]
    return origins


def _leaves(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[Any, ...]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*path, key))
    else:
        yield (*path, value)


def _says(text: str, target: Any) -> bool:
    try:
        return bool(_without_empty(Spans(text).root.value) == _without_empty(target))
    except (YAMLError, KeyError):
        return False


def _without_empty(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_empty(item) for key, item in value.items() if item is not None}
    return list(map(_without_empty, value)) if isinstance(value, list) else value
