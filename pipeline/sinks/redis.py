"""Publishing to Redis. docs/redis.md lists the names."""

import json
import logging
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from pipeline.config.site import Site
from pipeline.config.source import redact
from pipeline.messages.alert import AlertEvent
from pipeline.messages.base import Message
from pipeline.messages.count import CountMessage
from pipeline.messages.group import GroupMessage
from pipeline.messages.status import StatusMessage
from pipeline.sinks.durable import DurableSink
from pipeline.sinks.redis_claims import (
    RENEW_EVERY_S,
    Claims,
    Subject,
    explain_conflict,
    subjects_of,
)
from pipeline.storage.alert_log import AlertLog

log = logging.getLogger(__name__)

TIMEOUT_S = 2
FRESH_S = 2
KEY_LIFE_S = 10
SENT_MARK_LIFE_S = 30 * 86400
STREAM_LENGTH = 100_000


def connect(url: str, timeout_s: float = TIMEOUT_S) -> redis.Redis:
    """Returns a client that fails at once, where redis-py's default would retry for seconds."""
    return redis.Redis.from_url(
        url,
        socket_timeout=timeout_s,
        socket_connect_timeout=timeout_s,
        retry=Retry(NoBackoff(), 0),
        decode_responses=True,
    )


def refuse_taken_names(url: str, site: Site, running: Site | None = None) -> None:
    """Raises `InputError` if another site publishes a name that `site` adds to `running`."""
    own = set(subjects_of(running) if running else ())
    with connect(url) as client:
        Claims(client, site).check(site, [each for each in subjects_of(site) if each not in own])


def acknowledgement_key(prefix: str, alert_id: str) -> str:
    return f"{prefix}:acknowledge:{alert_id}"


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
    """

    survives = (redis.RedisError, OSError)

    def __init__(
        self, url: str, site: Site, alert_log: AlertLog, on_acknowledge: Callable[[str, str], None]
    ) -> None:
        super().__init__(f"Redis at {redact(url)}", 20_000, "redis", alert_log)
        self._client, self._on_acknowledge = connect(url), on_acknowledge
        self.site, self._prefix = site, site.prefix
        self.conflict: str | None = None
        """Says which camera or group is not published, because another site has its name."""
        self._claims = Claims(self._client, site)
        self._taken: dict[Subject, str] = {}
        self._claimed_at = -float("inf")
        self._unacknowledged = [e.id for e in alert_log.left_open if e.event == "raised"]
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

    def on_alert(self, event: AlertEvent) -> None:
        # The list is replaced and never changed, because the sink's thread reads it.
        others = [alert_id for alert_id in self._unacknowledged if alert_id != event.id]
        self._unacknowledged = [*others, event.id] if event.event == "raised" else others
        super().on_alert(event)

    def work(self) -> bool:
        updates = self.take()
        try:
            self.send_unsent_alerts()
            self._renew_claims()
            if updates := [update for update in updates if update.subject not in self._taken]:
                self._send_updates(updates)
            self._poll_acknowledgements()
        except self.survives:
            self._published_states.clear()
            self._claimed_at = -float("inf")
            raise
        return bool(updates)

    def finish(self) -> None:
        with self._client:
            self._claims.release(subjects_of(self.site))

    def send_alert(self, event: AlertEvent) -> None:
        """Sets a mark along with the event, so that a send whose reply was lost is not repeated."""
        mark, text = f"{self._prefix}:sent:{event.id}:{event.event}", event.to_json()
        alerts = f"{self._prefix}:alerts"
        with self._client.pipeline() as transaction:
            transaction.watch(mark)
            if not transaction.exists(mark):
                transaction.multi()
                transaction.xadd(alerts, {"json": text}, maxlen=STREAM_LENGTH)
                transaction.publish(alerts, text)
                transaction.set(mark, 1, ex=SENT_MARK_LIFE_S)
                transaction.execute()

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

    def _poll_acknowledgements(self) -> None:
        ids = self._unacknowledged
        if ids and time.monotonic() - self._polled_at > 0.5:
            self._polled_at = time.monotonic()
            notes = self._client.mget([acknowledgement_key(self._prefix, each) for each in ids])
            for alert_id, note in zip(ids, notes, strict=True):
                if note is not None:
                    self._on_acknowledge(alert_id, str(note))


def _encode(message: Message, waited_s: float) -> str:
    """A count's latency runs until it is published, so its wait in the queue is added."""
    if isinstance(message, CountMessage):
        # This is quicker than `replace`, which would validate the whole message again.
        latency = {"latency_ms": round(message.latency_ms + 1000 * waited_s, 1)}
        return json.dumps(message.to_dict() | latency, allow_nan=False)
    return message.to_json()
