"""The names of a site's MQTT topics, and its sensors as Home Assistant discovers them."""

import hashlib
import json
import math
import re
from collections.abc import Iterator
from urllib.parse import quote

from pipeline.config.site import Site

ONLINE, OFFLINE = "online", "offline"
EXPIRY_S = 30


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
        for zone in (None, *camera.zones):
            yield _sensor(site.prefix, "cameras", name, zone, expiry_s)
    for name in site.groups:
        yield _sensor(site.prefix, "groups", name, None, EXPIRY_S)


def _sensor(prefix: str, kind: str, name: str, zone: str | None, expiry_s: int) -> tuple[str, str]:
    unique_id = _identifier(prefix, kind, name, *([zone] if zone else []))
    reading = f"['zones'][{json.dumps(zone, ensure_ascii=False)}]" if zone else ""
    config = {
        "name": f"People in {zone}" if zone else "People",
        "unique_id": unique_id,
        "state_topic": topic(prefix, "counts" if kind == "cameras" else kind, name),
        "value_template": f"{{{{ value_json{reading}['count'] }}}}",
        "unit_of_measurement": "people",
        "state_class": "measurement",
        "icon": "mdi:account-group",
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
