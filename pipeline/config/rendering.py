"""New values as YAML text, in the style of the files that people write by hand."""

import json
import re
from typing import Any

_WORD = re.compile(r"[^\W\d][\w./-]*(?: [\w./-]+)*")
_NUMBER_OR_TRUTH = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?|true|false")
_REFERENCE = re.compile(r"\$\{\w+\}[\w./-]*")
_MEANINGFUL_WORDS = ("null", "true", "false", "yes", "no", "on", "off")


def word(text: str) -> str:
    """Returns text that every YAML reader takes for this text."""
    if _WORD.fullmatch(text) and text.lower() not in _MEANINGFUL_WORDS:
        return text
    # JSON's strings are YAML's too, except that YAML wants more characters escaped.
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in quoted)


def inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{word(k)}: {inline(item)}" for k, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(inline, value)) + "]"
    if value is None:
        return "null"
    return value if _NUMBER_OR_TRUTH.fullmatch(value) else word(value)


def in_block(value: Any) -> str:
    """Outside brackets, a reference such as ${NAME} needs no quotes."""
    return value if isinstance(value, str) and _REFERENCE.fullmatch(value) else inline(value)


def needs_lines(value: Any) -> bool:
    """Whether a value reads better on lines of its own. A list of points stays on one."""
    if isinstance(value, list):
        return any(
            isinstance(item, dict)
            or (isinstance(item, list) and item and isinstance(item[0], list))
            for item in value
        )
    return isinstance(value, dict) and bool(value)


def block(key: str | None, value: Any, step: int) -> list[str]:
    """Returns the lines of a mapping's entry or, with no key, of a list's item."""
    if key is None:
        return [f"- {inline(value)}"]
    if not needs_lines(value):
        return [f"{word(key)}: {in_block(value)}"]
    entries = value.items() if isinstance(value, dict) else ((None, item) for item in value)
    lines = (line for name, item in entries for line in block(name, item, step))
    return [f"{word(key)}:", *(" " * step + line for line in lines)]
