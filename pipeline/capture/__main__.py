"""The capture process. Its settings come over a socket, so its arguments hold no password."""

import contextlib
import os
import sys
import traceback
from multiprocessing.connection import Connection

from pipeline.capture.frame_writer import FrameWriter
from pipeline.capture.protocol import InternalError, SourceEnded
from pipeline.concurrency.child_process import die_with
from pipeline.config.source import redact


def main(parent: int, socket_fd: int, memory_fd: int) -> None:
    die_with(parent)
    writer = FrameWriter(Connection(socket_fd), memory_fd)
    try:
        _read(writer)
    except Exception:
        writer.send(InternalError(redact(traceback.format_exc().rstrip())))
    # Exiting with slots unread would reset the socket before the last message is taken.
    writer.sleep(float("inf"))


def _read(writer: FrameWriter) -> None:
    # Imported here, so that a broken PyAV is reported like any other internal error.
    from pipeline.capture.errors import SOURCE_ERRORS, explain
    from pipeline.capture.live import LiveReader
    from pipeline.capture.recorded import read_file

    if writer.config.kind != "file":
        # With too many cameras, decoders at full priority would leave no time to count anything.
        os.nice(8)
        LiveReader(writer).read_forever()
    try:
        if writer.config.is_folder:
            from pipeline.capture.folder import read_folder

            ended = read_folder(writer)
        else:
            ended = read_file(writer)
    except SOURCE_ERRORS as error:
        ended = SourceEnded(explain(error, live=False), failed=True)
    writer.send(ended)


if __name__ == "__main__":
    # The parent has closed the connection, and is about to end this process.
    with contextlib.suppress(EOFError, ConnectionError):
        main(*map(int, sys.argv[1:]))
