"""YAML read as text, with the line of every key.

Every value stays text until its section gives it a type, so a password such as 012345 or `no`
arrives as it was typed.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ruamel import yaml
from ruamel.yaml.error import MarkedYAMLError

from ehnet.errors import InputError
from pipeline.config.base import KeyPath

MAX_BYTES = 2_000_000
MAX_VALUES = 300_000
MAX_DEPTH = 12
SECRET_KEYS = ("password", "username")
_REFERENCE = re.compile(r"\$(\$?)\{(\w+)\}")
QUOTE_IT = "put a value in quotes if it starts with a symbol or holds ': ' or ' #'"


@dataclass(frozen=True)
class Origin:
    """The file that settings came from and the line of each key, for error messages."""

    file: str = ""
    lines: dict[KeyPath, int] = field(default_factory=dict)

    def explain(self, path: KeyPath, cause: str) -> str:
        """Returns text such as `cameras.yaml:7: cameras.gate.fps: cause`."""
        known = (path[:length] for length in range(len(path), 0, -1))
        line = next((f":{self.lines[part]}" for part in known if part in self.lines), "")
        # A slip such as `password:abc` puts the secret into a key, so keys are cut at a colon.
        parts = (f"[{p}]" if isinstance(p, int) else f".{p.split(':')[0]}" for p in path)
        key = "".join(parts).lstrip(".") if self.file else ""
        return ": ".join(filter(None, [self.file + line, key, cause]))

    @contextmanager
    def blaming(self, *path: str) -> Iterator[None]:
        """Adds the file, line and key to an `InputError` that is raised inside the block."""
        try:
            yield
        except InputError as error:
            raise InputError(self.explain(path, str(error))) from None


def new_yaml(kind: str) -> yaml.YAML:
    """Returns a reader of ruamel's `kind`: `base` for plain text, or `rt` to edit a file."""
    reader = yaml.YAML(typ=kind, pure=True)
    # The warning would print the lines that hold the anchors, and any password on them.
    reader.composer.warn_double_anchors = False
    return reader


def is_null(text: str, style: str | None, key: object) -> bool:
    return not style and key not in SECRET_KEYS and text in ("", "~", "null")


def escaped(text: str) -> str:
    """Returns what to write so that `text` is read back, and no environment variable in it."""
    return re.sub(r"\$\{\w+\}", r"$\g<0>", text)


def parse(content: bytes, file: str) -> tuple[Any, Origin]:
    origin = Origin(file)
    if len(content) > MAX_BYTES:
        raise InputError(f"{file}: larger than the limit of {MAX_BYTES // 1_000_000} MB")
    try:
        root = new_yaml("base").compose(content)
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        # The parser quotes what it stumbled on, which may be part of a password.
        problem = re.sub(r"""\s*['"].*['"]""", "", error.problem or "")
        hint = "indent with spaces, not tabs" if r"'\t'" in str(error.problem) else QUOTE_IT
        if "\N{NO-BREAK SPACE}" in ((mark and mark.buffer) or ""):
            hint = "the file has no-break spaces, as text copied from a web page does; retype them"
        line = mark.line + 1 if mark else 1
        raise InputError(f"{file}:{line}: not valid YAML ({problem}); {hint}") from None
    except yaml.YAMLError:
        raise InputError(f"{file}: not UTF-8 or UTF-16 text; save it as UTF-8") from None
    except AssertionError:
        # This is how ruamel refuses a %YAML line with a version that it does not know.
        raise InputError(f"{file}:1: only YAML 1.1 and 1.2 can be read") from None
    except RecursionError:
        raise InputError(f"{file}: nested more than {MAX_DEPTH} deep") from None
    return (_Reader(origin).value(root, ()) if root else None), origin


class _Reader:
    """Turns YAML nodes into text, lists and dictionaries, and notes the line of each."""

    def __init__(self, origin: Origin) -> None:
        self.origin, self.values = origin, 0

    def value(self, node: yaml.Node, path: KeyPath, merges: int = 0) -> Any:
        self.values += 1
        self.origin.lines.setdefault(path, node.start_mark.line + 1)
        if self.values > MAX_VALUES or len(path) + merges > MAX_DEPTH:
            limit = f"{MAX_VALUES:,} values, nested {MAX_DEPTH} deep"
            raise self.error(path[:1], f"more than the limit of {limit}")
        if not str(node.tag).startswith("tag:yaml.org"):
            raise self.error(path, QUOTE_IT)
        if isinstance(node, yaml.MappingNode):
            return self.mapping(node, path, merges)
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, (*path, n), merges) for n, item in enumerate(node.value)]
        assert isinstance(node, yaml.ScalarNode)
        key = path[-1] if path else None
        if not node.style and key in SECRET_KEYS and not node.value:
            raise self.error(path, f"this is empty; {QUOTE_IT}")
        if is_null(node.value, node.style, key):
            return None
        return _REFERENCE.sub(lambda match: self.variable(match, path), node.value)

    def mapping(self, node: yaml.MappingNode, path: KeyPath, merges: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        inherited: list[yaml.Node] = []
        for key, item in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.error(path, QUOTE_IT)
            if key.value == "<<":
                inherited += item.value if isinstance(item, yaml.SequenceNode) else [item]
                continue
            here = (*path, key.value)
            first = self.origin.lines.setdefault(here, key.start_mark.line + 1)
            if key.value in own:
                self.origin.lines[here] = key.start_mark.line + 1
                raise self.error(here, f"duplicate key; it is also on line {first}")
            own[key.value] = self.value(item, here, merges)
        for parent in inherited:
            if not isinstance(parent, yaml.MappingNode):
                raise self.error(path, "<< needs keys and values")
            own = self.value(parent, path, merges + 1) | own
        return own

    def variable(self, match: re.Match[str], path: KeyPath) -> str:
        if match[1]:
            return match[0][1:]
        if match[2] not in os.environ:
            raise self.error(path, f"the environment variable {match[2]} is not set")
        return os.environ[match[2]]

    def error(self, path: KeyPath, cause: str) -> InputError:
        return InputError(self.origin.explain(path, cause))
