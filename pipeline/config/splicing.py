"""Makes a YAML text say something else, by replacing only the characters that have to change.

A YAML library's round trip writes the whole file anew, and loses the comments near whatever it
removes. Here no comment is lost: those inside a removed value stay where that value was.
"""

import re
from collections.abc import Iterable
from typing import Any

from pipeline.config.rendering import block, in_block, inline, needs_lines, word
from pipeline.config.spans import COMMENT, MERGE, Entry, Node, Spans, merged, parents_of

_NEWLINE = re.compile(r"\r\n?|\n")
_REMOVED = object()

NewEntry = tuple[str | None, Any]
"""A key, or None in a list, and its value."""
Pairing = tuple[dict[int, NewEntry], dict[int, list[NewEntry]]]
"""By the index of an old entry: what it becomes if it stays, and the new ones that go before it."""


class Renamed(str):
    """A key that takes the place of the key `was`."""

    was: str

    def __new__(cls, name: str, was: str) -> "Renamed":
        renamed = super().__new__(cls, name)
        renamed.was = was
        return renamed


class Items(list[Any]):
    """A list that knows, for each item, which item of the old list it was, if any."""

    def __init__(self, pairs: Iterable[tuple[int | None, Any]]) -> None:
        pairs = list(pairs)
        super().__init__(item for _, item in pairs)
        self.origins = [origin for origin, _ in pairs]


def spliced(spans: Spans, target: Any) -> str:
    """Returns the text with `target` as its value. The text must end in a line break.

    Where only one user of an anchor is to change, its users get values of their own.
    """
    splicer = _Splicer(spans)
    splicer.visit(spans.root, target)
    pieces, place = [], 0
    for start, end, text in sorted(splicer.splices, key=lambda splice: splice[:2]):
        pieces += [spans.text[place:start], text]
        place = end
    return "".join([*pieces, spans.text[place:]])


def newline_of(text: str) -> str:
    first = _NEWLINE.search(text)
    return first[0] if first else "\n"


class _Splicer:
    """Walks the text in order, and collects the replacements that lead to the target."""

    def __init__(self, spans: Spans) -> None:
        self.spans, self.text = spans, spans.text
        self.splices: list[tuple[int, int, str]] = []
        self._newline = newline_of(self.text)
        self._step = min(map(len, re.findall(r"[\r\n]( +)[^\s#-]", self.text)), default=2)
        self._anchors: dict[str, Any] = {}
        """What each anchor that has been passed will stand for, if it stays."""

    def visit(self, node: Node, target: Any) -> bool:
        """Edits the node where it stands. Returns False, and does nothing, if that cannot be."""
        if node.alias:
            return bool(self._anchors.get(node.alias, _REMOVED) == target)
        if node.entries and isinstance(target, type(node.value)) and target:
            pair = self._pair_keys if isinstance(target, dict) else self._pair_items
            kept, added = pair(node, target)
            # A lone pair in a flow list, as in `[above: 4]`, has no braces to add to.
            is_bare = not node.is_block and node.end == node.entries[-1].end
            if (is_bare and node.value != target) or not (kept or node.is_block):
                return False
            self._edit_entries(node, kept, added)
        elif node.value != target:
            return False
        if node.anchor:
            self._anchors[node.anchor] = target
        return True

    def _pair_items(self, node: Node, target: Any) -> Pairing:
        count = len(node.entries)
        origins = getattr(target, "origins", [n if n < count else None for n in range(len(target))])
        kept: dict[int, NewEntry] = {}
        added: dict[int, list[NewEntry]] = {}
        waiting: list[NewEntry] = []
        for origin, item in zip(origins, target, strict=True):
            if origin is None:
                waiting.append((None, item))
            else:
                kept[origin], added[origin], waiting = (None, item), waiting, []
        return kept, added | {count: waiting}

    def _pair_keys(self, node: Node, target: Any) -> Pairing:
        indices = {entry.name: index for index, entry in enumerate(node.entries)}
        renamed = {key.was for key in target if isinstance(key, Renamed)}
        parents: list[Any] = [
            self._anchors.get(p.alias) if p.alias else p.value for p in parents_of(node)
        ]
        kept: dict[int, NewEntry] = {}
        inherited: dict[str, Any] = {}
        if parents and all(parents):
            gone = {key: value for key, value in merged(parents).items() if key not in target}
            # An inherited key cannot be taken away. A section takes an empty value as not given,
            # but among names, such as those of zones, the rest must be written out.
            if not (gone and all(isinstance(value, dict) for value in target.values())):
                inherited, kept[indices[MERGE]] = merged(parents), (MERGE, None)
                target = target | dict.fromkeys(gone)
        added: list[NewEntry] = []
        for key, value in target.items():
            was = key.was if isinstance(key, Renamed) else None if key in renamed else key
            if was in indices:
                kept[indices[was]] = (key, value)
            elif inherited.get(key, _REMOVED) != value:
                added.append((key, value))
        return kept, {len(node.entries): added}

    def _edit_entries(
        self, node: Node, kept: dict[int, NewEntry], added: dict[int, list[NewEntry]]
    ) -> None:
        for index, entry in enumerate(node.entries):
            if index in kept:
                self._add(node, index, added.get(index, []), kept)
                self._change(entry, *kept[index], is_block=node.is_block)
            elif node.is_block:
                self._remove_lines(node, index, kept)
            elif index < max(kept):
                self._replace_in_flow(entry.start, node.entries[index + 1].start, "")
            else:
                self._replace_in_flow(node.entries[index - 1].end, entry.end, "")
        self._add(node, len(node.entries), added.get(len(node.entries), []), kept)

    def _change(self, entry: Entry, key: str | None, value: Any, *, is_block: bool) -> None:
        node = entry.node
        if key == MERGE:
            # `<<: &usual {…}` defines an anchor that others may go on using.
            self._anchors |= {node.anchor: node.value} if node.anchor else {}
            return
        if not self.visit(node, value):
            is_on_one_line = node.start < node.end <= self.spans.line_end(entry.start)
            if is_block and (needs_lines(value) or not is_on_one_line):
                self._rewrite_lines(entry, block(key, value, self._step))
                return
            text = in_block(value) if is_block else inline(value)
            if node.anchor:
                self._anchors[node.anchor], text = value, f"&{node.anchor} {text}"
            self._replace_in_flow(
                node.start, node.end, text if node.start < node.end else f" {text}"
            )
        if entry.key and key is not None and key != entry.name:
            self.splices.append((entry.key.start, entry.key.end, word(key)))

    def _add(self, node: Node, before: int, new: list[NewEntry], kept: dict[int, NewEntry]) -> None:
        if not new:
            return
        column = self.spans.column(node.entries[0].start)
        if not node.is_block:
            self._add_in_flow(node, before, new, node.entries[max(kept)])
            return
        lines = [line for key, value in new for line in block(key, value, self._step)]
        if before:
            place = self._line_after(node.entries[before - 1].end, column)
            self.splices.append((place, place, self._lines(lines, column)))
        else:
            place = node.entries[0].start
            self.splices.append((place, place, self._lines(lines, column)[column:] + " " * column))

    def _add_in_flow(self, node: Node, before: int, new: list[NewEntry], last: Entry) -> None:
        texts = [inline(v) if key is None else f"{word(key)}: {inline(v)}" for key, v in new]
        indent = self._newline + " " * self.spans.column(last.start)
        gap = indent if self.spans.starts_line(last.start) else " "
        if before < len(node.entries):
            place = node.entries[before].start
            self.splices.append((place, place, "".join(f"{text},{gap}" for text in texts)))
            return
        # The new entries go after the last one's comment, and the comma before it.
        end = node.entries[-1].end
        tail = self.text[end : node.end - 1].rstrip()
        if "," not in COMMENT.sub("", tail):
            self.splices.append((end, end, ","))
        lead, place = indent if "#" in tail else gap, end + len(tail)
        self.splices.append((place, place, lead + f",{gap}".join(texts)))

    def _replace_in_flow(self, start: int, end: int, text: str) -> None:
        indent = self._newline + " " * max(self._step, self.spans.column(start))
        comments = "".join(f" {comment}{indent}" for comment in self.spans.comments(start, end))
        self.splices.append((start, end, comments + text))

    def _rewrite_lines(self, entry: Entry, lines: list[str]) -> None:
        column, end = self.spans.column(entry.start), self.spans.line_end(entry.end)
        comments = self.spans.comments(entry.start, end)
        lines = ["  ".join([lines[0], *comments[:1]]), *comments[1:], *lines[1:]]
        self.splices.append((entry.start, end, self._lines(lines, column).strip()))

    def _remove_lines(self, node: Node, index: int, kept: dict[int, NewEntry]) -> None:
        entry = node.entries[index]
        column, end = self.spans.column(entry.start), self.spans.line_end(entry.end)
        lines = self._lines(self.spans.comments(entry.start, end), column)
        if self.spans.starts_line(entry.start):
            self.splices.append((entry.start - column, self._next_line(end), lines))
        elif index + 1 in kept and not self.spans.comments(entry.start, node.entries[1].start):
            # It follows a dash, so the next key moves up.
            self.splices.append((entry.start, node.entries[1].start, ""))
        else:
            self.splices.append((entry.start, end, lines.strip()))

    def _line_after(self, place: int, column: int) -> int:
        """Comments that are indented further than `column` belong to the entry above them."""
        deeper = re.compile(rf"(?: {{{column + 1},}}#[^\r\n]*(?:{_NEWLINE.pattern}))*")
        match = deeper.match(self.text, self._next_line(self.spans.line_end(place)))
        assert match
        return match.end()

    def _next_line(self, line_end: int) -> int:
        return line_end + (2 if self.text.startswith("\r\n", line_end) else 1)

    def _lines(self, lines: list[str], column: int) -> str:
        return "".join(" " * column + line + self._newline for line in lines)
