"""Settings and their mistakes in the words of the pages, in place of those of cameras.yaml."""

import re
from typing import Any

from pipeline.config.base import KeyPath, Problem

METRICS = {
    "count": ("People", ""),
    "density": ("Mean density", "people/m²"),
    "peak_density": ("Peak density", "people/m²"),
    "obscured_m2": ("Floor hidden by the crowd", "m²"),
    "rise_per_min": ("Rise", "people a minute"),
    "time_to_limit": ("Time until the limit", "s"),
    "speed": ("Walking speed", "m/s"),
    "counterflow": ("Counterflow", "of the people"),
    "pressure": ("Crowd pressure", "/s²"),
    "dwell_s": ("Time that people stay", "s"),
    "wait_s": ("Wait", "s"),
    "in_per_min": ("People going in", "a minute"),
    "out_per_min": ("People going out", "a minute"),
}
"""Each metric's name and unit."""
FIELDS = {
    "area_m2": "area",
    "safety": "safety alerts",
    "flow": "speed and flow",
    "dwell": "waits",
    "camera_height_m": "camera height",
    "head_height_m": "head height",
    "metric": "measure",
    "above": "level",
    "below": "level",
    "clear_below": "clearing level",
    "clear_above": "clearing level",
    "for": "time to rise",
    "clear_for": "time to clear",
    "during": "hours",
    "source": "address",
    "fps": "frames a second",
}
PHRASES = {
    r"give it area_m2, or the camera a ground section": "give it one, or floor marks, under Set up",
    r"the camera's ground section": "floor marks",
    r"add camera_height_m": "type the camera's height",
    r"the polygon crosses itself.*": "its outline crosses itself; drag its corners into order",
    r"the polygon has no area": "its corners lie in a line",
    r"give either above or below": "it needs a level",
    r"than (?:above|below) \(": "than the level (",
    r"an earlier alert has the same metric": "another rule has the same measure",
    r"\ba (\w+) alert needs": "this measure needs",
    r"a count or density alert": "a rule on people or density",
}


def describe_rule(rule: dict[str, Any]) -> str:
    """Returns text such as `Critical: mean density in "stairs" above 4 people/m²`."""
    name, unit = METRICS[rule.get("metric", "count")]
    place = f' in "{rule["zone"]}"' if rule.get("zone") else ""
    place = f' at "{rule["line"]}"' if rule.get("line") else place
    side = "above" if rule.get("above") is not None else "below"
    text = f"{name.lower()}{place} {side} {rule[side]:g} {unit}".rstrip()
    hours = f", {' and '.join(rule['during'])}" if rule.get("during") else ""
    return f"{rule.get('severity', 'warning').capitalize()}: {text}{hours}"


def explain(problems: list[Problem], name: str, camera: dict[str, Any]) -> str:
    """Returns a sentence for each problem. `camera` has the settings that the page was shown."""
    lines = []
    for problem in problems:
        path, cause = problem.path, str(problem)
        for pattern, phrase in PHRASES.items():
            cause = re.sub(pattern, phrase, cause)
        if path[:2] == ("cameras", name):
            parts = _in_camera(path[2:], camera) or ["the camera"]
        else:
            parts = [f'{str(path[0]).removesuffix("s")} "{path[1]}"'] if path[1:] else ["the site"]
        place = ", ".join(parts)
        lines.append(f"{place[0].upper()}{place[1:]}: {cause}.")
    # A name may hold half of a surrogate pair, which no reply could carry.
    return "\n".join(dict.fromkeys(lines)).encode(errors="replace").decode()


def _in_camera(path: KeyPath, camera: dict[str, Any]) -> list[str]:
    match path:
        case ("zones" | "lines" as kind, name, *rest):
            return [f'{kind[:-1]} "{name}"' if name else f"a {kind[:-1]}'s name", *_fields(rest)]
        case ("hide" | "ignore" as kind, int(index), *_):
            return [f"{'hidden' if kind == 'hide' else 'ignored'} area {index + 1}"]
        case ("ground", "image" | "metres", int(index), *_):
            return [f"floor mark {index + 1}"]
        case ("ground", *rest):
            return _fields(rest) or ["floor marks"]
        case ("alerts", int(index), *rest):
            rule = camera["alerts"][index]
            shape = isinstance(rule, dict) and (rule.get("zone") or rule.get("line"))
            return [f"alert rule {index + 1}" + (f' on "{shape}"' if shape else ""), *_fields(rest)]
    return _fields(list(path))


def _fields(path: list[str | int]) -> list[str]:
    keys = (key for key in path[:1] if key not in ("polygon", "points", "image", "metres"))
    return [FIELDS.get(str(key), str(key)) for key in keys]
