"""The JSON that leaves the process. docs/redis.md describes it."""

import json
import math
import time
from datetime import UTC, datetime
from typing import Any

from pipeline.analysis.result import FrameResult

Message = dict[str, Any]

SCHEMA = 1
PREFIX = "crowdwatch"
ALERTS = f"{PREFIX}:alerts"


def timestamp(seconds: float | None = None) -> str:
    moment = datetime.fromtimestamp(time.time() if seconds is None else seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def message(**fields: Any) -> Message:
    return {"schema": SCHEMA, **_plain(fields)}


def readings(result: FrameResult) -> Message | None:
    """The part of a count message that is about people."""
    if result.whole is None:
        return None
    whole = {key: value for key, value in result.whole.items() if key != "density"}
    return _plain(
        whole | {"degraded": not result.trusted, "zones": result.zones, "lines": result.lines}
    )


def count_message(
    camera: str, frame: int, pts: float, captured_at: float, read_at: float, people: Message
) -> Message:
    times = {"captured_at": timestamp(captured_at), "latency_ms": latency_ms(read_at)}
    return {
        "schema": SCHEMA,
        "camera": camera,
        "frame": frame,
        "pts": round(pts, 6),
        **times,
        **people,
    }


def latency_ms(read_at: float) -> float:
    return round(1000 * (time.monotonic() - read_at), 1)


def encode(payload: Message) -> str:
    return json.dumps(payload, allow_nan=False)


def describe_alert(event: Message) -> str:
    """Such as `gate, stairs: density 4.3 (limit 4)`."""
    place = ", ".join(filter(None, (event.get(key) for key in ("camera", "group", "zone", "line"))))
    if event["metric"] == "health":
        return f"{place}: camera {event.get('fault')}"
    value = "" if event["value"] is None else f" {round(event['value'], 2):g}"
    return f"{place}: {event['metric'].replace('_', ' ')}{value} (limit {event['threshold']:g})"


def _plain(value: Any) -> Any:
    """Rounded, and with null for what JSON has no number for."""
    if isinstance(value, float):
        return round(float(value), 6) if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value
