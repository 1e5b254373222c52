"""Publishing to Redis. docs/redis.md lists the names."""

import json
import logging
import time
import uuid
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace

from pipeline.config.site import Site
from pipeline.config.source import redact
from pipeline.messages.alert import AlertEvent
from pipeline.messages.base import Message
from pipeline.messages.count import CountMessage
from pipeline.messages.group import GroupMessage
from pipeline.messages.status import StatusMessage
from pipeline.sinks.durable import DurableSink
from pipeline.sinks.redis_alerts import AlertStream
from pipeline.sinks.redis_claims import (
    RENEW_EVERY_S,
    Claims,
    Subject,
    explain_conflict,
    subjects_of,
)
from pipeline.sinks.redis_client import CLIENT_ERRORS, connect
from pipeline.sinks.redis_corrections import take_corrections
from pipeline.storage.alert_log import AlertLog

log = logging.getLogger(__name__)

POLL_EVERY_S = 0.5
FRESH_S = 2
KEY_LIFE_S = 10


def refuse_taken_names(url: str, site: Site, running: Site | None = None) -> None:
    """Raises `InputError` if another site publishes a name that `site` adds to `running`."""
    own = set(subjects_of(running) if running else ())
    with closing(Claims(url, site)) as claims:
        claims.check(site, [each for each in subjects_of(site) if each not in own])


@dataclass(frozen=True)
class _Update:
    """A message to store under `key` and to publish on `channel`."""

    subject: Subject
    key: str
    message: Message | None
    """None deletes the key."""
    channel: str = ""
    life_s: float = KEY_LIFE_S
    state: object = None
    """If this is set, the message is published only when it differs from the last one's."""
    queued_at: float = field(default_factory=time.monotonic)


class RedisSink(DurableSink[_Update]):
    """Sends each alert event to Redis once and in order, and other messages while they are fresh.

    It also looks there for acknowledgements, and calls `on_acknowledge` with the id and the note.
    For a view that an operator accepts, it calls `on_accept_view` with the camera and the note,
    and for a corrected occupancy `on_correct` with the group and the count.
    """

    survives = CLIENT_ERRORS

    def __init__(
        self,
        url: str,
        site: Site,
        alert_log: AlertLog,
        on_acknowledge: Callable[[str, str], None],
        on_accept_view: Callable[[str, str], None],
        on_correct: Callable[[str, int], None],
    ) -> None:
        super().__init__(f"Redis at {redact(url)}", 20_000, "redis", alert_log)
        self._client, self._on_acknowledge = connect(url), on_acknowledge
        self._on_accept_view, self._on_correct = on_accept_view, on_correct
        self.site, self._prefix = site, site.prefix
        self.conflict: str | None = None
        """Says which camera or group is not published, because another site has its name."""
        self._claims = Claims(url, site)
        self._taken: dict[Subject, str] = {}
        self._claimed_at = -float("inf")
        unsent = set(self.unsent_alerts)
        sent = [event for event in alert_log.open_events if event not in unsent]
        self._stream = AlertStream(self._client, site.prefix, sent)
        self._published_states: dict[str, object] = {}
        self._lease = f"{self._prefix}:lease:{uuid.uuid4().hex}"
        self._polled_at = 0.0
        self.start()

    def on_count(self, message: CountMessage) -> None:
        key, channel = (f"{self._prefix}:{kind}:{message.camera}" for kind in ("latest", "counts"))
        life_s = max(KEY_LIFE_S, message.valid_s)
        self.put(_Update(("cameras", message.camera), key, message, channel, life_s))

    def on_count_lost(self, camera: str) -> None:
        self.put(_Update(("cameras", camera), f"{self._prefix}:latest:{camera}", None))

    def on_status(self, message: StatusMessage) -> None:
        key = f"{self._prefix}:status:{message.camera}"
        state = replace(message, at="", fps=0)
        self.put(_Update(("cameras", message.camera), key, message, key, state=state))

    def on_group(self, message: GroupMessage) -> None:
        key = f"{self._prefix}:groups:{message.group}"
        self.put(_Update(("groups", message.group), key, message, key))

    def work(self) -> bool:
        updates = self.take()
        try:
            self._exchange_alerts()
            self._renew_claims()
            if updates := [update for update in updates if update.subject not in self._taken]:
                self._send_updates(updates)
        except self.survives:
            self._published_states.clear()
            self._claimed_at = -float("inf")
            raise
        return bool(updates)

    def finish(self) -> None:
        with self._client, closing(self._claims):
            self._claims.release(subjects_of(self.site))

    def send_alert(self, event: AlertEvent) -> None:
        self._stream.add(event)

    def _renew_claims(self) -> None:
        if time.monotonic() - self._claimed_at >= RENEW_EVERY_S:
            self._claimed_at, site = time.monotonic(), self.site
            self._taken = self._claims.renew(subjects_of(site))
            conflict = explain_conflict(site, self._taken) if self._taken else None
            if conflict and conflict != self.conflict:
                log.error("%s", conflict)
            self.conflict = conflict

    def _send_updates(self, updates: list[_Update]) -> None:
        # A stalled server would publish old counts when it wakes. The transaction watches a key
        # that has expired by then, so the server drops it instead.
        self._client.set(self._lease, 1, ex=FRESH_S)
        with self._client.pipeline() as transaction:
            transaction.watch(self._lease)
            transaction.multi()
            for update in updates:
                waited_s = time.monotonic() - update.queued_at
                if update.message is None:
                    transaction.delete(update.key)
                elif waited_s < FRESH_S:
                    text = _encode(update.message, waited_s)
                    transaction.set(update.key, text, px=round(1000 * update.life_s))
                    state = update.state
                    if state is None or self._published_states.get(update.key) != state:
                        self._published_states[update.key] = state
                        transaction.publish(update.channel, text)
            transaction.execute()

    def _exchange_alerts(self) -> None:
        """Lost events are restored before new ones are sent, which keeps each alert's in order."""
        if self.unsent_alerts or time.monotonic() - self._polled_at > POLL_EVERY_S:
            self._polled_at = time.monotonic()
            self._stream.restore()
            self.send_unsent_alerts()
            for alert_id, note in self._stream.acknowledgements():
                self._on_acknowledge(alert_id, note)
            for camera, note in self._stream.take_accepted_views():
                self._on_accept_view(camera, note)
            for group, inside in take_corrections(
                self._client, self._prefix, self._halls()
            ).items():
                self._on_correct(group, inside)

    def _halls(self) -> list[str]:
        """Returns the groups of doors whose names are this site's."""
        groups = self.site.groups
        return [
            name for name in groups if groups[name].doors and ("groups", name) not in self._taken
        ]


def _encode(message: Message, waited_s: float) -> str:
    """A count's latency runs until it is published, so its wait in the queue is added."""
    if isinstance(message, CountMessage):
        # This is quicker than `replace`, which would validate the whole message again.
        latency = {"latency_ms": round(message.latency_ms + 1000 * waited_s, 1)}
        return json.dumps(message.to_dict() | latency, allow_nan=False)
    return message.to_json()
