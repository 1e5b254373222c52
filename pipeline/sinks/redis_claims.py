"""Keeps two sites from publishing under the same names on one Redis."""

import logging
import socket
import time
from collections.abc import Iterable

import psutil

from ehnet.errors import InputError
from pipeline.config.site import Site
from pipeline.sinks.redis_client import CLIENT_ERRORS, connect

log = logging.getLogger(__name__)

CLAIM_LIFE_S = 6
RENEW_EVERY_S = 2

Subject = tuple[str, str]
"""A section of cameras.yaml, `cameras` or `groups`, and a name in it."""


def subjects_of(site: Site) -> list[Subject]:
    cameras = [("cameras", name) for name in site.cameras]
    return cameras + [("groups", name) for name in site.groups]


def explain_conflict(site: Site, taken: dict[Subject, str]) -> str:
    subject, owner = next(iter(taken.items()))
    cause = f"another site publishes under this name on the same Redis: {owner}"
    return site.origin.explain(subject, f"{cause}. Give each site its own prefix")


class Claims:
    """Holds a short-lived key in Redis for each camera and group that a site publishes."""

    def __init__(self, url: str, site: Site) -> None:
        self._client, self._prefix = connect(url), site.prefix
        # All databases of a server share its channels, so all sites make their claims in one.
        self._client.connection_pool.connection_kwargs["db"] = 0
        # The state folder is locked, so a claim with this owner can only be that of a dead run.
        # The boot time tells apart machines that were cloned with their name.
        machine = f"{socket.gethostname()} (booted at {psutil.boot_time():.0f})"
        self._owner = ascii(f"{site.state_dir} on {machine}")

    def taken(self, subjects: list[Subject]) -> dict[Subject, str]:
        """Returns those that another site holds, each with a description of that site."""
        owners = self._client.mget(self._keys(subjects)) if subjects else []
        pairs = zip(subjects, owners, strict=True)
        return {subject: str(owner) for subject, owner in pairs if owner not in (None, self._owner)}

    def renew(self, subjects: list[Subject]) -> dict[Subject, str]:
        """Claims all that it can, and returns those that are `taken`."""
        with self._client.pipeline(transaction=False) as batch:
            for key in self._keys(subjects):
                batch.set(key, self._owner, nx=True, ex=CLAIM_LIFE_S)
            batch.execute()
            taken = self.taken(subjects)
            for key in self._keys(subject for subject in subjects if subject not in taken):
                batch.expire(key, CLAIM_LIFE_S)
            batch.execute()
        return taken

    def release(self, subjects: list[Subject]) -> None:
        taken = self.taken(subjects)
        if keys := self._keys(subject for subject in subjects if subject not in taken):
            self._client.delete(*keys)

    def check(self, site: Site, subjects: list[Subject]) -> None:
        """Raises `InputError` if a site that is still running holds one of `subjects`.

        A Redis that does not answer passes, since counting must not wait for it.
        """
        try:
            if taken := self.taken(subjects):
                owner = next(iter(taken.values()))
                log.warning("waiting up to %d s to see whether %s still runs", CLAIM_LIFE_S, owner)
            deadline = time.monotonic() + CLAIM_LIFE_S + 0.5
            while taken and time.monotonic() < deadline:
                time.sleep(0.2)
                taken = self.taken(subjects)
        except CLIENT_ERRORS:
            return
        if taken:
            raise InputError(explain_conflict(site, taken))

    def close(self) -> None:
        self._client.close()

    def _keys(self, subjects: Iterable[Subject]) -> list[str]:
        return [f"{self._prefix}:owner:{section}:{name}" for section, name in subjects]
