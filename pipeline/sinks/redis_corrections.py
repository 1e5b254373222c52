"""Corrections of the people inside a group of doors, which come back through Redis."""

import logging

import redis

from pipeline.messages.group import MAX_INSIDE

log = logging.getLogger(__name__)


def correction_key(prefix: str, group: str) -> str:
    return f"{prefix}:occupancy:{group}"


def take_corrections(client: redis.Redis, prefix: str, groups: list[str]) -> dict[str, int]:
    """Returns the count that waits in Redis for each of these groups, and deletes it there."""
    if not groups:
        return {}
    keys = [correction_key(prefix, group) for group in groups]
    with client.pipeline() as transaction:
        transaction.mget(keys)
        transaction.delete(*keys)
        texts, _ = transaction.execute()
    corrections = {}
    for group, text in zip(groups, texts, strict=True):
        if text is None:
            continue
        if len(text) < 20 and text.strip().isdecimal() and int(text) <= MAX_INSIDE:
            corrections[group] = int(text)
        else:
            log.warning("group %s: a correction must be a whole number up to %d", group, MAX_INSIDE)
    return corrections
