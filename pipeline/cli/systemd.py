"""Tells systemd that we are up, and feeds its watchdog. See sd_notify(3)."""

import contextlib
import os
import socket
import time

EVERY_S = 1


class Watchdog:
    """Tells systemd that the main loop is turning, if systemd asked to be told."""

    def __init__(self) -> None:
        # It is removed from the environment, so that no child process can feed the watchdog.
        self._address = os.environ.pop("NOTIFY_SOCKET", "")
        self._fed_at = -float("inf")

    def feed(self) -> None:
        """The main loop calls this. A stuck disk or Redis is no reason to restart the counting."""
        if self._address and time.monotonic() - self._fed_at >= EVERY_S:
            self._fed_at = time.monotonic()
            address = f"\0{self._address[1:]}" if self._address[0] == "@" else self._address
            with (
                contextlib.suppress(OSError),
                socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line,
            ):
                line.sendto(b"READY=1\nWATCHDOG=1", socket.MSG_DONTWAIT, address)
