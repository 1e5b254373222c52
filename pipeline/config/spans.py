"""A YAML text as a tree that knows where each of its parts stands."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import events

from pipeline.config.document import is_null, new_yaml

MERGE = "<<"
COMMENT = re.compile(r"#[^\r\n]*")
_GAP = re.compile(r"(?:\s|#[^\r\n]*)*")
_COLON = re.compile(r"[ \t]*:?")
_REST_OF_LINE = re.compile(r"[^\r\n]*")


@dataclass(eq=False)
class Node:
    """A scalar, an alias, a list or a mapping, from its first character to its last."""

    start: int
    end: int
    value: Any
    """Text, lists and dictionaries, with aliases followed and `${NAME}` left as it is."""
    anchor: str | None = None
    alias: str | None = None
    entries: list["Entry"] = field(default_factory=list)
    is_block: bool = False


@dataclass(eq=False)
class Entry:
    """A key and its value, or an item of a list. A block list's item starts at its dash."""

    start: int
    key: Node | None
    node: Node

    @property
    def end(self) -> int:
        return self.node.end

    @property
    def name(self) -> str | None:
        return self.key.value if self.key else None


class Spans:
    """The parts of a text that `document.parse` has accepted."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._scalars: list[tuple[int, int]] = []
        self._anchors: dict[str, Node] = {}
        stream = new_yaml("base").parse(text)
        self.root = self._read(next(e for e in stream if isinstance(e, events.NodeEvent)), stream)

    def comments(self, start: int, end: int) -> list[str]:
        """Returns the comments between two places, neither of which is inside a scalar."""
        inside = self._scalars[bisect_left(self._scalars, (start, 0)) :]
        found = []
        for first, last in inside:
            if first >= end:
                break
            found += COMMENT.findall(self.text, start, first)
            start = last
        return found + COMMENT.findall(self.text, start, end)

    def line_start(self, place: int) -> int:
        while place and self.text[place - 1] not in "\r\n\ufeff":
            place -= 1
        return place

    def line_end(self, place: int) -> int:
        return self._past(_REST_OF_LINE, place)

    def column(self, place: int) -> int:
        return place - self.line_start(place)

    def starts_line(self, place: int) -> bool:
        return not self.text[self.line_start(place) : place].strip()

    def _past(self, pattern: re.Pattern[str], place: int) -> int:
        match = pattern.match(self.text, place)
        return match.end() if match else place

    def _read(self, event: Any, stream: Iterator[Any], key: Any = None, after: int = 0) -> Node:
        """`after` is where the value's colon or dash ends. An empty value is placed there."""
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, events.AliasEvent):
            return Node(start, end, self._anchors[event.anchor].value, alias=event.anchor)
        node = Node(start, end, None, event.anchor)
        if event.anchor:
            self._anchors[event.anchor] = node
        if isinstance(event, events.CollectionStartEvent):
            self._read_entries(node, event, stream)
        elif start == end:
            node.start = node.end = after
        else:
            node.value = None if is_null(event.value, event.style, key) else event.value
            node.end = start + len(self.text[start:end].rstrip())
            # A comment may follow the | or > that starts a scalar of several lines.
            first = self.line_end(start) if event.style in ("|", ">") else start
            self._scalars.append((first, node.end))
        return node

    def _read_entries(self, node: Node, opening: Any, stream: Iterator[Any]) -> None:
        is_mapping = isinstance(opening, events.MappingStartEvent)
        node.is_block = not opening.flow_style
        place = node.start + (len(node.anchor) + 1 if node.anchor else 0)
        while not isinstance(event := next(stream), events.CollectionEndEvent):
            if is_mapping:
                key = self._read(event, stream)
                key.value = getattr(event, "value", key.value)
                value = self._read(next(stream), stream, key.value, self._past(_COLON, key.end))
                node.entries.append(Entry(key.start, key, value))
            else:
                start = self._past(_GAP, place) if node.is_block else event.start_mark.index
                node.entries.append(Entry(start, None, self._read(event, stream, None, start + 1)))
            place = node.entries[-1].end
        is_closed = event.end_mark.index > event.start_mark.index
        node.end = event.end_mark.index if is_closed and not node.is_block else place
        if not is_mapping:
            node.value = [entry.node.value for entry in node.entries]
            return
        own = {entry.name: entry.node.value for entry in node.entries if entry.name != MERGE}
        node.value = merged([parent.value for parent in parents_of(node)]) | own


def parents_of(mapping: Node) -> list[Node]:
    """Returns what a mapping takes in with `<<`."""
    merges = (entry.node for entry in mapping.entries if entry.name == MERGE)
    return [
        parent
        for node in merges
        for parent in ([e.node for e in node.entries] if isinstance(node.value, list) else [node])
    ]


def merged(parents: list[dict[str, Any]]) -> dict[str, Any]:
    return {key: value for parent in reversed(parents) for key, value in parent.items()}
