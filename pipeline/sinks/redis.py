"""Publishes to Redis: alerts exactly once and in order, counts only while they are news."""

import time
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from pipeline.concurrency.output_thread import OutputThread
from pipeline.config.source import redact
from pipeline.messages.base import ALERTS, PREFIX, Message, encode, latency_ms
from pipeline.storage.alert_log import AlertLog, Entry

TARGET = "redis"
TIMEOUT_S = 2
FRESH_S = 2
KEY_LIFE_S = 10
SENT_MARK_LIFE_S = 30 * 86400
STREAM_LENGTH = 100_000


def connect(url: str, timeout_s: float = TIMEOUT_S) -> redis.Redis:
    """A client that fails at once, in place of retrying for seconds."""
    return redis.Redis.from_url(
        url,
        socket_timeout=timeout_s,
        socket_connect_timeout=timeout_s,
        retry=Retry(NoBackoff(), 0),
        decode_responses=True,
    )


def acknowledgement_key(alert_id: str) -> str:
    return f"{PREFIX}:acknowledge:{alert_id}"


@dataclass(frozen=True)
class _Update:
    key: str
    payload: Message | None
    """None deletes the key."""
    channel: str = ""
    queued_at: float = 0
    life_s: float = KEY_LIFE_S
    read_at: float | None = None
    news: object = None
    """If set, the channel hears only of updates in which this has changed."""


class RedisSink(OutputThread[_Update]):
    survives = (redis.RedisError, OSError)

    def __init__(self, url: str, alert_log: AlertLog, on_acknowledge: Callable[[str, str], None]):
        super().__init__(f"Redis at {redact(url)}", 20_000)
        self._client, self._log, self._on_acknowledge = connect(url), alert_log, on_acknowledge
        self.alerts: deque[Entry] = deque(alert_log.undelivered(TARGET))
        self.unacknowledged: list[str] = []
        self._announced: dict[str, object] = {}
        self._lease = f"{PREFIX}:lease:{uuid.uuid4().hex}"
        self._polled_at = 0.0
        self.start()

    def count(self, payload: Message, read_at: float, valid_s: float) -> None:
        key, channel = (f"{PREFIX}:{kind}:{payload['camera']}" for kind in ("latest", "counts"))
        life_s = max(KEY_LIFE_S, valid_s)
        self.put(_Update(key, payload, channel, time.monotonic(), life_s, read_at))

    def withdraw_count(self, camera: str) -> None:
        self.put(_Update(f"{PREFIX}:latest:{camera}", None, queued_at=time.monotonic()))

    def status(self, payload: Message) -> None:
        key = f"{PREFIX}:status:{payload['camera']}"
        news = [value for name, value in payload.items() if name not in ("at", "fps")]
        self.put(_Update(key, payload, key, time.monotonic(), news=news))

    def group(self, payload: Message) -> None:
        key = f"{PREFIX}:groups:{payload['group']}"
        self.put(_Update(key, payload, key, time.monotonic()))

    def alert(self, entry: Entry) -> None:
        self.alerts.append(entry)
        self._wake.set()

    def work(self) -> bool:
        updates = self.take()
        try:
            while self.alerts:
                self._send_alert(self.alerts[0])
                self._log.mark_delivered(self.alerts.popleft().event, TARGET)
            if updates:
                self._send_updates(updates)
            self._poll_acknowledgements()
        except self.survives:
            self._announced.clear()
            raise
        return bool(updates)

    def finish(self) -> None:
        self._client.close()

    def _send_alert(self, entry: Entry) -> None:
        """The mark and the event go in together, so a send whose reply was lost is not repeated."""
        entry.written.wait(1)
        mark, text = (
            f"{PREFIX}:sent:{entry.event['id']}:{entry.event['event']}",
            encode(entry.event),
        )
        with self._client.pipeline() as transaction:
            transaction.watch(mark)
            if not transaction.exists(mark):
                transaction.multi()
                transaction.xadd(ALERTS, {"json": text}, maxlen=STREAM_LENGTH)
                transaction.publish(ALERTS, text)
                transaction.set(mark, 1, ex=SENT_MARK_LIFE_S)
                transaction.execute()

    def _send_updates(self, updates: list[_Update]) -> None:
        # A stalled server runs what it was sent whenever it wakes. By then the lease has expired,
        # which makes it drop the transaction.
        self._client.set(self._lease, 1, ex=FRESH_S)
        with self._client.pipeline() as transaction:
            transaction.watch(self._lease)
            transaction.multi()
            for update in updates:
                if update.payload is None:
                    transaction.delete(update.key)
                elif time.monotonic() - update.queued_at < FRESH_S:
                    late = {"latency_ms": latency_ms(update.read_at)} if update.read_at else {}
                    text = encode(update.payload | late)
                    transaction.set(update.key, text, px=round(1000 * update.life_s))
                    if update.news is None or self._announced.get(update.key) != update.news:
                        self._announced[update.key] = update.news
                        transaction.publish(update.channel, text)
            transaction.execute()

    def _poll_acknowledgements(self) -> None:
        ids = self.unacknowledged
        if ids and time.monotonic() - self._polled_at > 0.5:
            self._polled_at = time.monotonic()
            notes = self._client.mget([acknowledgement_key(alert_id) for alert_id in ids])
            for alert_id, note in zip(ids, notes, strict=True):
                if note is not None:
                    self._on_acknowledge(alert_id, str(note))
