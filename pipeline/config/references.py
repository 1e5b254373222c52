"""Keeps rules and groups in step with the zones and lines that they name."""

from dataclasses import dataclass, field
from typing import Any

from pipeline.config.splicing import Renamed

Renames = dict[str, dict[str, str]]
"""For `zones` and for `lines`, the new name by the old one."""
RULE_KEYS = {"zones": "zone", "lines": "line"}
GROUP_KEYS = {"zones": "zones", "lines": "doors"}


@dataclass
class Followed:
    """A camera's rules and the site's groups after a change of its shapes, and what they lost."""

    rules: list[dict[str, Any]] = field(default_factory=list)
    groups: dict[str, Any] = field(default_factory=dict)
    lost_rules: list[dict[str, Any]] = field(default_factory=list)
    lost_members: list[tuple[str, str]] = field(default_factory=list)
    """A group's name, and the name of the zone or line. A group that loses all is not kept."""


def successors(old: dict[str, Any], new: dict[str, Any], stated: Renames) -> Renames:
    """Returns the new name of each zone and line that is still there.

    Where `stated` is silent, a shape keeps its name, or else goes to a new name in the same place.
    """
    result = {}
    for kind, points in (("zones", "polygon"), ("lines", "points")):
        before, after = old.get(kind, {}), new.get(kind)
        after = after if isinstance(after, dict) else {}
        names = {a: b for a, b in stated.get(kind, {}).items() if a in before and b in after}
        for name in [name for name in before if name not in names]:
            free = [other for other in after if other not in names.values()]
            moved = (
                other
                for other in free
                if other not in before
                and isinstance(after[other], dict)
                and after[other].get(points) == before[name][points]
            )
            if successor := name if name in free else next(moved, None):
                names[name] = successor
        result[kind] = names
    return result


def with_renamed_keys(shapes: dict[str, Any], names: Renames) -> dict[str, Any]:
    marked = dict(shapes)
    for kind in names.keys() & shapes.keys():
        keys = {new: Renamed(new, old) for old, new in names[kind].items()}
        marked[kind] = {keys.get(name, name): shape for name, shape in shapes[kind].items()}
    return marked


def follow(
    camera: str, rules: list[dict[str, Any]], groups: dict[str, Any], names: Renames
) -> Followed:
    """`names` is from `successors`, and `groups` is that section as it was read."""
    followed = Followed()
    for rule in rules:
        named = {key: names[kind].get(rule[key]) for kind, key in RULE_KEYS.items() if key in rule}
        if all(named.values()):
            followed.rules.append(rule | named)
        else:
            followed.lost_rules.append(rule)
    for name, group in groups.items():
        changed = dict(group)
        for kind, key in GROUP_KEYS.items():
            if not group.get(key):
                continue
            changed[key] = []
            for member in group[key]:
                owner, _, shape = member.partition("/")
                if owner != camera or not shape:
                    changed[key].append(member)
                elif shape in names[kind]:
                    changed[key].append(f"{camera}/{names[kind][shape]}")
                else:
                    followed.lost_members.append((name, shape))
        if any(changed.get(key) for key in GROUP_KEYS.values()):
            followed.groups[name] = changed
    return followed
