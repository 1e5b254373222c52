"""The sections for Redis, recordings, the dashboard and notifications."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from ehnet.errors import InputError
from pipeline.config.base import Positive, Problem, Seconds, Section
from pipeline.config.source import Address, is_loopback
from pipeline.messages.alert import Severity

EMBEDDED = "embedded"


def redis_url(text: str) -> str:
    """The address with its password escaped as redis-py needs it."""
    if text == EMBEDDED or text.startswith("unix:///"):
        return _with_known_options(text)
    address = Address.parse(text, ("redis", "rediss"))
    if not (address.tail.partition("?")[0].strip("/") or "0").isdecimal():
        raise ValueError("what follows the host must be a database number, such as /0")
    return _with_known_options(address.url())


def _with_known_options(url: str) -> str:
    """redis-py would notice a wrong option only when it first connects."""
    if "?" in url:
        import redis

        try:
            redis.ConnectionPool.from_url(url).make_connection()
        except (TypeError, ValueError, AttributeError, redis.RedisError):
            # The error is not quoted, since an option may be a password.
            cause = "redis-py does not accept the options after the ?; for TLS, use rediss://"
            raise ValueError(cause) from None
    return url


def redis_option(text: str) -> str:
    try:
        return redis_url(text)
    except ValueError as error:
        raise InputError(f"--redis: {error}") from None


def _plain(prefix: str) -> str:
    """Anything else could be a separator or a wildcard, in Redis or in MQTT."""
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", prefix):
        raise ValueError("a prefix has 1 to 64 letters, digits, dots, dashes and underscores")
    return prefix


RedisUrl = Annotated[str, AfterValidator(redis_url)]
Prefix = Annotated[str, AfterValidator(_plain)]


class Recordings(Section):
    """How long overlay segments are, and how much of them and of the clips is kept."""

    segment_s: Annotated[float, Field(ge=1)] = 300
    max_gb: Positive = 10
    max_days: Positive = 7


class Web(Section):
    """Where the dashboard listens, and its password."""

    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8080
    password: Annotated[str, Field(min_length=1)] | None = Field(None, repr=False)

    @model_validator(mode="after")
    def _is_private(self) -> Self:
        if not self.password and not is_loopback(self.host):
            raise Problem("any address but loopback needs web.password", "host")
        return self


def _known_to_apprise(url: str) -> str:
    import apprise

    # Its log can quote the URL, with the token in it. Only the notifications may read it.
    apprise.logger.propagate = False
    apprise.logger.setLevel("DEBUG")
    if not apprise.Apprise.instantiate(url):
        raise ValueError("Apprise does not accept this URL; a webhook is json://host:port/path")
    return url


class Notify(Section):
    """One channel that alert events are sent to."""

    url: Annotated[str, AfterValidator(_known_to_apprise)] = Field(repr=False)
    min_severity: Severity = "info"
    format: Literal["text", "json"] = "text"
    remind_every: Seconds = 300
