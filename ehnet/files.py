"""Writing a file so that no reader, and no crash, ever sees half of it."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a hidden path to write to, which takes the place of `path` if the block succeeds."""
    partial = path.with_name(f".{path.stem}.partial{path.suffix}")
    try:
        if path.exists():
            # The old file may hold passwords, so nobody else may read the new one meanwhile.
            partial.touch(0o600)
        yield partial
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        with contextlib.suppress(FileNotFoundError):
            shutil.copymode(path, partial)
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)
