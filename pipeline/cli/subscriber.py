"""The state of a site, as another program learns it from Redis."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from ehnet.errors import InputError
from pipeline.cli.table import Row, TableContents
from pipeline.config.services import EMBEDDED, redis_option
from pipeline.config.source import redact
from pipeline.messages.alert import AlertEvent
from pipeline.messages.base import Message
from pipeline.messages.count import CountMessage
from pipeline.messages.group import GroupMessage
from pipeline.messages.status import StatusMessage
from pipeline.sinks.redis_client import CLIENT_ERRORS, connect

log = logging.getLogger(__name__)

SCAN_EVERY_S = 1
PATIENCE_S = 5

Kind = TypeVar("Kind", bound=Message)


class Subscriber:
    """Follows a site through its Redis keys and alert stream, which also tell of the past."""

    def __init__(self, url: str, prefix: str) -> None:
        if url == EMBEDDED:
            raise InputError("--redis: give the address that the run printed")
        self.client: Any = connect(redis_option(url))
        self._prefix = prefix
        self.alerts: dict[str, AlertEvent] = {}
        """The last event of each open alert, by id."""
        self.halls: dict[str, GroupMessage] = {}
        """The newest message of each group of doors."""
        self._rows: dict[str, Row] = {}
        self._group_keys: list[str] = []
        self._last_entry, self._scanned_at = "0", -float("inf")
        self._has_warned = False
        try:
            self._read()
        except CLIENT_ERRORS as error:
            raise ConnectionError(f"Redis at {redact(url)}: {error}") from None

    def table(self) -> TableContents:
        rows = [self._rows[name] for name in sorted(self._rows)]
        rows += [Row.of_doors(self.halls[name]) for name in sorted(self.halls)]
        return rows, list(self.alerts.values())

    def request(self, key: str, value: str, is_wanted: Callable[[], bool] = lambda: True) -> bool:
        """Sets a key that a run deletes when it takes it. Returns False if none does in time.

        It stops waiting early once the request is no longer wanted.
        """
        # One that nobody takes expires after we give up, so that is not taken for an answer.
        self.client.set(key, value, ex=PATIENCE_S + 1)
        deadline = time.monotonic() + PATIENCE_S
        while is_wanted() and self.client.exists(key):
            if time.monotonic() > deadline:
                self.client.delete(key)
                return False
            time.sleep(0.1)
            self.refresh()
        return True

    def refresh(self) -> list[AlertEvent]:
        """Returns the alert events that are new."""
        try:
            return self._read()
        except CLIENT_ERRORS:
            self._rows = {name: _silent(name, "Redis does not answer") for name in self._rows}
            self.halls = {}
            return []

    def _read(self) -> list[AlertEvent]:
        names = set(self._rows)
        if time.monotonic() - self._scanned_at > SCAN_EVERY_S:
            self._scanned_at = time.monotonic()
            keys = self.client.scan_iter(f"{self._prefix}:status:*", 1000)
            names |= {key.split(":", 2)[2] for key in keys}
            self._group_keys = list(self.client.scan_iter(f"{self._prefix}:groups:*", 1000))
        group_texts = self.client.mget(self._group_keys) if self._group_keys else []
        totals = (self._parse(GroupMessage, text) for text in group_texts)
        self.halls = {each.group: each for each in totals if each and each.in_today is not None}
        keys = [f"{self._prefix}:{kind}:{name}" for name in names for kind in ("status", "latest")]
        texts = self.client.mget(keys) if keys else []
        rows = {}
        for name, status_text, count_text in zip(names, texts[::2], texts[1::2], strict=True):
            if status := self._parse(StatusMessage, status_text):
                rows[name] = Row.of(status, self._parse(CountMessage, count_text))
            elif name in self._rows and self._rows[name].state == "ended":
                rows[name] = replace(self._rows[name], latest=None)
            else:
                rows[name] = _silent(name, "crowdwatch has stopped publishing")
        entries = self.client.xrange(f"{self._prefix}:alerts", f"({self._last_entry}")
        parsed = [self._parse(AlertEvent, fields.get("json")) for _, fields in entries]
        events, alerts = [event for event in parsed if event], dict(self.alerts)
        for event in events:
            alerts[event.id] = event
            if not event.is_open:
                del alerts[event.id]
        self._last_entry = entries[-1][0] if entries else self._last_entry
        self._rows, self.alerts = rows, alerts
        return events

    def _parse(self, kind: type[Kind], text: str | None) -> Kind | None:
        try:
            return kind.from_json(text) if text else None
        except ValueError:
            if not self._has_warned:
                log.warning("Redis holds messages that this release cannot read, and leaves out")
            self._has_warned = True
            return None


def _silent(camera: str, reason: str) -> Row:
    return Row(camera, "no signal", reason)
