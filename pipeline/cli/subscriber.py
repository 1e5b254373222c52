"""The state of a site, as another program learns it from Redis."""

import json
import time
from typing import Any

import redis

from ehnet.errors import InputError
from pipeline.cli.table import Row, TableContents
from pipeline.config.services import EMBEDDED, redis_option
from pipeline.config.source import redact
from pipeline.messages.base import ALERTS, PREFIX, Message
from pipeline.sinks.redis import connect

SCAN_EVERY_S = 1


class Subscriber:
    """Reads the keys and the stream, which unlike the channels also tell of the past."""

    def __init__(self, url: str) -> None:
        if url == EMBEDDED:
            raise InputError("--redis: give the address that the run printed")
        self.client: Any = connect(redis_option(url))
        self.alerts: dict[str, Message] = {}
        self._rows: dict[str, Row] = {}
        self._last_entry, self._scanned_at = "0", -float("inf")
        try:
            self._read()
        except redis.RedisError as error:
            raise ConnectionError(f"Redis at {redact(url)}: {error}") from None

    def snapshot(self) -> TableContents:
        return [row for _, row in sorted(self._rows.items())], list(self.alerts.values())

    def refresh(self) -> list[Message]:
        """Returns the alert events that are new."""
        try:
            return self._read()
        except redis.RedisError:
            self._rows = {name: _silent(name, "Redis does not answer") for name in self._rows}
            return []

    def _read(self) -> list[Message]:
        names = set(self._rows)
        if time.monotonic() - self._scanned_at > SCAN_EVERY_S:
            self._scanned_at = time.monotonic()
            keys = self.client.scan_iter(f"{PREFIX}:status:*", 1000)
            names |= {key.split(":", 2)[2] for key in keys}
        keys = [f"{PREFIX}:{kind}:{name}" for name in names for kind in ("status", "latest")]
        values = [text and json.loads(text) for text in self.client.mget(keys)] if keys else []
        rows = {}
        for name, status, count in zip(names, values[::2], values[1::2], strict=True):
            if status:
                rows[name] = Row(status, count)
            elif name in self._rows and self._rows[name].status["state"] == "ended":
                rows[name] = Row(self._rows[name].status, None)
            else:
                rows[name] = _silent(name, "crowdwatch has stopped publishing")
        entries = self.client.xrange(ALERTS, f"({self._last_entry}")
        events, alerts = [json.loads(fields["json"]) for _, fields in entries], dict(self.alerts)
        for event in events:
            alerts[event["id"]] = event
            if event["event"] in ("cleared", "ended"):
                del alerts[event["id"]]
        self._last_entry = entries[-1][0] if entries else self._last_entry
        self._rows, self.alerts = rows, alerts
        return events


def _silent(camera: str, reason: str) -> Row:
    return Row({"camera": camera, "state": "no signal", "reason": reason}, None)
