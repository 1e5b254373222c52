import codecs
import copy
import json
import random
import re
from pathlib import Path

import pytest

from pipeline.config.editing import Verbatim, edited, rules_of, shapes_of
from pipeline.config.loading import parse_site
from pipeline.config.splicing import Renamed

TRIANGLE = [[0, 0], [0.5, 0], [0, 1]]
SITE = """\
# The north side.
cameras:
  007:   # the gate
    source: rtsp://h/s
    password: 012345
    username: 'u # not a comment'
    zones:
      # Surveyed in May.
      stairs:  # steep
        polygon: [[0, 0], [1, 0], [1, 1]]
        area_m2: ${AREA}  # by tape

      # The next one is the hall.
      hall:
        polygon: [[0, 0], [1, 1], [0, 1]]
    hide:
      - [[0, 0], [0.1, 0], [0, 0.1]]  # a window
    alerts:
      - zone: stairs
        above: ${AREA}  # agreed
    # overlay: out.mp4
"""


@pytest.fixture(autouse=True)
def _environment(monkeypatch):
    monkeypatch.setenv("AREA", "40")


def settings(content):
    cameras = parse_site(content, Path("cameras.yaml")).cameras
    return {
        name: shapes_of(camera) | ({"alerts": rules_of(camera)} if camera.alerts else {})
        for name, camera in cameras.items()
    }


def change(content, name, edit):
    old = settings(content)
    new = copy.deepcopy(old)
    edit(new[name])
    result = edited(content, {"cameras": {name: old[name]}}, {"cameras": {name: new[name]}})
    assert settings(result) == new
    return result


def rename(camera, was, name):
    camera["zones"][Renamed(name, was)] = camera["zones"].pop(was)
    for rule in camera.get("alerts", []):
        if rule.get("zone") == was:
            rule["zone"] = name


def delete_stairs(camera):
    del camera["zones"]["stairs"], camera["alerts"][0]["zone"]


EDITS = {
    "rename": (
        lambda camera: rename(camera, "stairs", "no"),
        {"stairs:  #": '"no":  #', "zone: stairs": 'zone: "no"'},
    ),
    "rename to a reference": (
        lambda camera: rename(camera, "stairs", "${HOME}"),
        {"stairs:  #": '"${HOME}":  #', "zone: stairs": 'zone: "$${HOME}"'},
    ),
    "delete": (
        delete_stairs,
        {
            "stairs:  # steep\n        polygon: [[0, 0], [1, 0], [1, 1]]\n": "# steep\n",
            "  area_m2: ${AREA}  # by tape": "# by tape",
            "zone: stairs\n        ": "",
        },
    ),
    "empty the area": (
        lambda camera: camera["zones"]["stairs"].pop("area_m2"),
        {"area_m2: ${AREA}  # by tape": "# by tape"},
    ),
    "move a corner": (
        lambda camera: camera["zones"]["stairs"]["polygon"].__setitem__(1, [0.75, 0]),
        {"[1, 0], [1, 1]": "[0.75, 0], [1, 1]"},
    ),
    "hide more": (
        lambda camera: camera["hide"].append(TRIANGLE),
        {"# a window\n": f"# a window\n      - {TRIANGLE}\n"},
    ),
    "add a rule": (
        lambda camera: camera["alerts"].append({"above": 5, "severity": "info"}),
        {"# agreed\n": "# agreed\n      - {above: 5, severity: info}\n"},
    ),
    "add a line": (
        lambda camera: camera.update(lines={"door": {"points": TRIANGLE[:2]}}),
        {"# agreed\n": f"# agreed\n    lines:\n      door:\n        points: {TRIANGLE[:2]}\n"},
    ),
}
SAVED_AS = {
    "plain": str.encode,
    "Windows": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "no last line break": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize(("edit", "differences"), EDITS.values(), ids=EDITS)
def test_an_edit_changes_exactly_these_characters(edit, differences, save):
    expected = SITE
    for before, after in differences.items():
        assert expected.count(before) == 1
        expected = expected.replace(before, after)
    assert change(save(SITE), "007", edit) == save(expected)


def test_a_new_camera_goes_after_the_comments_of_the_last_and_its_text_stays_text():
    camera = {"source": "rtsp://h/${AREA}", "username": "null", "password": "a: #'\"$${AREA}\u2028"}
    result = edited(SITE.encode(), {}, {"cameras": {"b": camera}, "model": Verbatim("fast")})
    assert result.decode().startswith(SITE)
    added = parse_site(result, Path("cameras.yaml")).cameras["b"]
    assert (added.source_text, added.username, added.password) == tuple(camera.values())


SHARED = """\
cameras:
  a: &usual
    source: rtsp://h/s
    zones: &zones
      z: {polygon: &corners [[0, 0], [1, 0], [1, 1]], area_m2: "${AREA}"}
  b:
    <<: *usual  # as a
  c: {source: rtsp://h/s, zones: *zones, hide: [*corners]}
  d: {source: rtsp://h/s, zones: {<<: *zones}}
"""


@pytest.mark.parametrize("name", "abcd")
@pytest.mark.parametrize(
    "edit",
    [
        lambda camera: rename(camera, "z", "y"),
        lambda camera: camera["zones"]["z"].update(polygon=TRIANGLE),
        lambda camera: camera.update(ignore=[TRIANGLE]),
        lambda camera: camera.pop("zones"),
    ],
)
def test_an_anchor_carries_no_edit_to_another_camera(name, edit):
    result = change(SHARED.encode(), name, edit).decode()
    assert "<<: *usual  # as a" in result
    assert "40" not in result


class Author:
    """Types settings in a random mix of YAML's styles, with comments wherever they can go."""

    def __init__(self, rng):
        self.rng, self.notes, self.step = rng, 0, rng.choice([2, 3, 4])

    def note(self):
        self.notes += 1
        return f" # note {self.notes}, [it's: {{odd" if self.rng.random() < 0.3 else ""

    def flow(self, value, indent):
        if not isinstance(value, dict | list):
            return json.dumps(value)
        if isinstance(value, dict):
            texts, ends = [f"{k}: {self.flow(v, indent + 1)}" for k, v in value.items()], "{}"
        else:
            texts, ends = [self.flow(item, indent + 1) for item in value], "[]"
        if self.rng.random() < 0.75:
            return ends[0] + ", ".join(texts) + ends[1]
        commas = [","] * (len(texts) - 1) + [self.rng.choice([",", ""])]
        pad = "\n" + " " * (indent + 1)
        body = "".join(pad + text + c + self.note() for text, c in zip(texts, commas, strict=False))
        return ends[0] + self.note() + body + pad + ends[1]

    def block(self, value, indent):
        lines = []
        for key, item in value.items() if isinstance(value, dict) else ((None, v) for v in value):
            head = " " * indent + ("-" if key is None else f"{key}:")
            if not (isinstance(item, dict | list) and item) or self.rng.random() < 0.3:
                text = item or "" if isinstance(item, str | None) else self.flow(item, indent)
                lines.append(f"{head} {text}{self.note()}")
            elif key is None:
                first, *rest = self.block(item, indent + 2)
                lines += [f"{head} {first.lstrip()}", *rest]
            else:
                is_flush = isinstance(item, list) and self.rng.random() < 0.5
                lines += [
                    head + self.note(),
                    *self.block(item, indent + self.step * (not is_flush)),
                ]
            lines += self.rng.choice([[], [], [""], [" " * self.rng.randrange(9) + self.note()]])
        return lines


def triangle(rng):
    return [[0, 0], [rng.randint(1, 99) / 100, 0], [0, rng.randint(1, 99) / 100]]


def random_camera(rng):
    zones = {f"z{n}": {"polygon": triangle(rng), "area_m2": "${AREA}"} for n in range(3)}
    parts = {
        "zones": dict(list(zones.items())[: rng.randrange(4)]),
        "hide": [triangle(rng) for _ in range(rng.randrange(3))],
        "alerts": [{"for": n + 3, "above": 50 + n, "clear_below": "${AREA}"} for n in range(3)],
        "ignore": rng.choice([None, []]),
        "source": "rtsp://h/s",
    }
    return dict(rng.sample(list(parts.items()), len(parts)))


def edit_at_random(camera, rng):
    """Returns how many references the edit itself takes away."""
    zones, hide, rules = (
        camera.setdefault(key, kind())
        for key, kind in (("zones", dict), ("hide", list), ("alerts", list))
    )
    removed = 0
    for name in list(zones):
        luck = rng.random()
        if luck < 0.25:
            removed += "area_m2" in zones.pop(name)
            continue
        if rng.random() < 0.3:
            removed += bool(zones[name].pop("area_m2", 0))
        if rng.random() < 0.3:
            zones[name] |= {"polygon": triangle(rng), "capacity": 9}
        if luck < 0.5:
            rename(camera, name, name + rng.choice([": #", " ü", "'", "x"]))
    for _ in range(rng.randrange(3)):
        zones[f"new {rng.random()}"] = {"polygon": triangle(rng)}
        camera.setdefault("ignore", []).append(triangle(rng))
    if hide and rng.random() < 0.5:
        hide.pop(rng.randrange(len(hide)))
    for _ in range(rng.randrange(3)):
        hide.insert(rng.randint(0, len(hide)), triangle(rng))
    if rules and rng.random() < 0.5:
        removed += "clear_below" in rules.pop(rng.randrange(len(rules)))
    else:
        rules.insert(rng.randint(0, len(rules)), {"above": rng.random()})
    if rules and rng.random() < 0.5:
        rule = rng.choice(rules)
        rule.pop("for", None)
        rule["severity"] = "info"
    for key in [key for key, value in camera.items() if not value]:
        del camera[key]
    return removed


@pytest.mark.parametrize("seed", range(40))
def test_every_comment_and_reference_survives_any_edits_of_a_file_in_any_style(seed):
    rng = random.Random(seed)
    site = {"cameras": {"a": random_camera(rng), "b": random_camera(rng)}}
    newline = rng.choice(["\n", "\r\n"])
    text = ("\n".join(Author(rng).block(site, 0)) + rng.choice(["", "\n"])).replace("\n", newline)
    for _ in range(3):
        removed = []
        result = change(
            text.encode(),
            rng.choice("ab"),
            lambda camera, removed=removed: removed.append(edit_at_random(camera, rng)),
        ).decode()
        assert re.findall(r"# note[^\r\n]*", result) == re.findall(r"# note[^\r\n]*", text)
        assert result.count("${AREA}") == text.count("${AREA}") - removed[0]
        assert set(re.findall(r"\r?\n", result)) <= {newline if "\n" in text else "\n"}
        text = result
