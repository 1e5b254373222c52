"""Keeps two runs out of one state folder, where each would end the other's alerts."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ehnet.errors import InputError


@contextmanager
def locked(state_dir: Path) -> Iterator[None]:
    with ExitStack() as stack:
        # Counting must start even if the folder is unusable. The outputs report that fault.
        with suppress(OSError):
            state_dir.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(state_dir, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"another crowdwatch is using the state_dir {state_dir}") from None
        yield
