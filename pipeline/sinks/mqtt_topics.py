"""The names of a site's MQTT topics, and its sensors as Home Assistant discovers them."""

import hashlib
import itertools
import json
import math
import re
from collections.abc import Iterator
from functools import partial
from urllib.parse import quote

from pipeline.config.site import Site

ONLINE, OFFLINE = "online", "offline"
EXPIRY_S = 30
PEOPLE = {
    "unit_of_measurement": "people",
    "state_class": "measurement",
    "icon": "mdi:account-group",
}
TOTAL = PEOPLE | {"state_class": "total_increasing", "icon": "mdi:door-open"}
WAIT = {"unit_of_measurement": "s", "state_class": "measurement", "device_class": "duration"}


def topic(prefix: str, *levels: str) -> str:
    """A name may hold characters that are separators or wildcards in a topic."""
    escaped = (re.sub("[%/+#]", lambda found: quote(found[0], safe=""), each) for each in levels)
    return "/".join((prefix, *escaped))


def availability_topics(site: Site) -> list[str]:
    """Returns the topic of each camera and group that says whether its count is known."""
    kinds = {"cameras": list(site.cameras), "groups": list(site.groups)}
    return [topic(site.prefix, "availability", kind, n) for kind in kinds for n in kinds[kind]]


def discovery_messages(site: Site) -> dict[str, str]:
    """Returns the payload for each discovery topic."""
    return dict(_sensors(site))


def _sensors(site: Site) -> Iterator[tuple[str, str]]:
    for name, camera in site.cameras.items():
        expiry_s = EXPIRY_S + math.floor(1 / (camera.rate or math.inf))
        sensor = partial(_sensor, site.prefix, "cameras", name, expiry_s)
        yield sensor("People", ["count"], PEOPLE)
        for zone, settings in camera.zones.items():
            yield sensor(f"People in {zone}", ["zones", zone, "count"], PEOPLE, zone)
            if settings.dwell:
                yield sensor(f"Wait in {zone}", ["zones", zone, "wait_s"], WAIT, zone, "wait")
        for line, way in itertools.product(camera.lines, ("in", "out")):
            keys = ["lines", line, f"{way}_today"]
            yield sensor(f"{way.title()} at {line} today", keys, TOTAL, line, way)
    for name, group in site.groups.items():
        sensor = partial(_sensor, site.prefix, "groups", name, EXPIRY_S)
        if not group.doors:
            yield sensor("People", ["count"], PEOPLE)
            continue
        doubt = {
            "json_attributes_topic": topic(site.prefix, "groups", name),
            "json_attributes_template": "{{ {'uncertain': value_json['uncertain']} | tojson }}",
        }
        yield sensor("People inside", ["count"], PEOPLE | doubt)
        for way in ("in", "out"):
            yield sensor(f"{way.title()} today", [f"{way}_today"], TOTAL, way)


def _sensor(
    prefix: str,
    kind: str,
    name: str,
    expiry_s: int,
    title: str,
    keys: list[str],
    settings: dict[str, str],
    *id_parts: str,
) -> tuple[str, str]:
    """`keys` lead to the value in a message, and `id_parts` tell a device's sensors apart."""
    unique_id = _identifier(prefix, kind, name, *id_parts)
    value = "".join(f"[{json.dumps(key, ensure_ascii=False)}]" for key in keys)
    config = {
        "name": title,
        "unique_id": unique_id,
        "state_topic": topic(prefix, "counts" if kind == "cameras" else kind, name),
        "value_template": f"{{{{ value_json{value} }}}}",
        **settings,
        "expire_after": expiry_s,
        "availability": [
            {"topic": topic(prefix, "availability")},
            {"topic": topic(prefix, "availability", kind, name)},
        ],
        "availability_mode": "all",
        "device": {"identifiers": [_identifier(prefix, kind, name)], "name": name},
        "origin": {"name": "crowdwatch"},
    }
    return f"homeassistant/sensor/{unique_id}/config", json.dumps(config)


def _identifier(*parts: str) -> str:
    """Home Assistant allows few characters in an id, so a hash keeps similar names apart."""
    digest = hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:8]
    return re.sub("[^a-zA-Z0-9_-]", "_", "_".join((*parts, digest)))
