"""Finds out whether a site can work on a Redis, without writing or publishing anything."""

from collections.abc import Iterator

from redis.exceptions import AskError, ClusterCrossSlotError, ClusterDownError

from pipeline.config.site import Site
from pipeline.sinks.redis_client import CLIENT_ERRORS, connect


def find_obstacle(site: Site) -> str | None:
    """Returns why the site cannot work on its Redis, or None if it can."""
    step = ""
    with connect(site.redis) as client:
        try:
            connection = client.connection_pool.get_connection()
            for command in _commands(site):
                step = f"it refuses {command[0]}: "
                connection.send_command(*command)
                connection.read_response()
        except (AskError, ClusterCrossSlotError, ClusterDownError):
            return "it is in cluster mode, which crowdwatch does not support"
        except CLIENT_ERRORS as error:
            return f"{step}{error}"
    return None


def _commands(site: Site) -> Iterator[tuple[str, ...]]:
    """Redis checks each command as a transaction queues it, so they need not be run."""
    alerts, lease = f"{site.prefix}:alerts", f"{site.prefix}:lease:probe"
    statuses = [f"{site.prefix}:status:{name}" for name in site.cameras]
    groups = [f"{site.prefix}:groups:{name}" for name in site.groups]
    kinds = ("sent", "owner", "latest")
    keys = [lease, *statuses, *groups, *(f"{site.prefix}:{kind}:probe" for kind in kinds)]
    channels = [alerts, *statuses, *groups, *(f"{site.prefix}:counts:{n}" for n in site.cameras)]
    yield from [("XLEN", alerts), ("WATCH", lease), ("MULTI",), ("EXEC",), ("MULTI",)]
    yield "MGET", f"{site.prefix}:acknowledge:probe", *keys
    yield from (("SET", key, "") for key in keys)
    yield from (("PUBLISH", channel, "") for channel in channels)
    yield from [("XADD", alerts, "*", "json", ""), ("EXPIRE", lease, "1"), ("EXISTS", lease)]
    # Closing the connection discards the transaction.
    yield "DEL", lease
