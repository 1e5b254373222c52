"""Connecting to Redis."""

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

TIMEOUT_S = 2
CLIENT_ERRORS = (Exception,)
"""redis-py takes an address's options and a server's replies on trust, and so raises any kind."""


def connect(url: str, timeout_s: float = TIMEOUT_S) -> redis.Redis:
    """Returns a client that fails at once, where redis-py's default would retry for seconds."""
    return redis.Redis.from_url(
        url,
        socket_timeout=timeout_s,
        socket_connect_timeout=timeout_s,
        retry=Retry(NoBackoff(), 0),
        decode_responses=True,
        encoding_errors="replace",
    )
