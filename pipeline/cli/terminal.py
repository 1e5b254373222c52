"""Logs and progress, on standard error."""

import logging
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

PLAIN_PROGRESS_S = 10


def printable(text: str) -> str:
    """Names from files and from Redis must not steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)


class _Handler(logging.Handler):
    """Writes each log record to standard error, with the time and without control characters."""

    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        # Looked up each time, because a live table takes over sys.stderr to print above itself.
        stream: TextIO = sys.stderr
        try:
            stream.write(f"{time.strftime('%H:%M:%S')} {level}{printable(record.getMessage())}\n")
        except OSError:
            return  # A full disk or a closed terminal must not stop the counting.


def set_up_logging() -> None:
    for name in ("ehnet", "pipeline"):
        logging.getLogger(name).handlers = [_Handler()]
        logging.getLogger(name).setLevel(logging.INFO)
        logging.getLogger(name).propagate = False


@contextmanager
def progress(title: str) -> Iterator[Callable[[float, str], None]]:
    """Yields a function that takes the share done and a remark."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress, TextColumn

        columns = (
            *Progress.get_default_columns(),
            TextColumn("{task.fields[remark]}", markup=False),
        )
        with Progress(
            *columns,
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
        ) as bar:
            task = bar.add_task(title, total=1, remark="")
            yield lambda share, remark: bar.update(task, completed=share, remark=remark)
        return
    shown_at = time.monotonic()

    def show(share: float, remark: str) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at >= PLAIN_PROGRESS_S:
            shown_at = time.monotonic()
            logging.getLogger(__name__).info("%s: %.0f%% %s", title, 100 * share, remark)

    yield show
