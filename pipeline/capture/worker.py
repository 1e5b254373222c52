"""The capture process. Its job comes over the socket, so no password is among its arguments."""

import contextlib
import os
import sys
from multiprocessing.connection import Connection

from pipeline.capture.link import Link
from pipeline.capture.live import LiveCamera
from pipeline.capture.recorded import play_file
from pipeline.config.source import redact
from pipeline.tether import die_with


def main(parent: int, socket_fd: int, memory_fd: int) -> None:
    die_with(parent)
    link = Link(Connection(socket_fd), memory_fd)
    if link.job.kind == "file":
        link.send(play_file(link))
        # Exiting with slots unread would reset the socket before the last message is taken.
        link.sleep(float("inf"))
    else:
        # With too many cameras, decoders at full priority would leave no time to count anything.
        os.nice(8)
        LiveCamera(link).follow()


if __name__ == "__main__":
    try:
        with contextlib.suppress(EOFError, ConnectionError):
            main(*map(int, sys.argv[1:]))
    except Exception as error:
        sys.exit(f"capture failed: {redact(repr(error))}")
