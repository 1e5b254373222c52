"""Tells systemd that we are up, and feeds its watchdog. See sd_notify(3)."""

import contextlib
import os
import socket
import time

EVERY_S = 1


class Watchdog:
    """Does nothing unless systemd asked for it."""

    def __init__(self) -> None:
        # Taken out, so that no child process speaks for us.
        self._address = os.environ.pop("NOTIFY_SOCKET", "")
        self._fed_at = -float("inf")

    def feed(self) -> None:
        """For the main loop to call. A stuck disk or Redis is no reason to stop counting."""
        if self._address and time.monotonic() - self._fed_at >= EVERY_S:
            self._fed_at = time.monotonic()
            address = f"\0{self._address[1:]}" if self._address[0] == "@" else self._address
            with (
                contextlib.suppress(OSError),
                socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line,
            ):
                line.sendto(b"READY=1\nWATCHDOG=1", socket.MSG_DONTWAIT, address)
