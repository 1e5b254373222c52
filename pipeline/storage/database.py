"""Opening the SQLite files of the state folder.

A file's schema is a list of steps: step N is the script that turns format N into format N + 1. A
new file goes through all of them, so it is the same as one that was migrated.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from ehnet.errors import InputError

STORAGE_ERRORS = (OSError, sqlite3.Error)

Schema = Sequence[str]


def open_for_writing(path: Path, schema: Schema) -> sqlite3.Connection:
    """Creates or migrates the file. That is one transaction, so a crash leaves the old format."""
    path.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(path, timeout=2)
    try:
        if steps := schema[_version(connection, path, schema) :]:
            script = "\n".join(steps)
            connection.executescript(f"BEGIN; {script} PRAGMA user_version={len(schema)}; COMMIT")
    except Exception:
        connection.close()
        raise
    return connection


@contextmanager
def reading(
    path: Path, schema: Schema, *, ignore_locks: bool = False
) -> Iterator[tuple[sqlite3.Connection, int]]:
    """Yields a connection and the file's format, which is 0 if it was never written.

    It migrates nothing, because an older release may still be writing the file.
    """
    # The first reader after a crash rolls back the last write, so the file is not read-only.
    option = "immutable=1" if ignore_locks else ""
    address = f"{path.absolute().as_uri()}?{option}" if path.is_file() else ":memory:"
    with closing(sqlite3.connect(address, timeout=2, uri=True)) as connection:
        yield connection, _version(connection, path, schema)


def query(
    path: Path,
    schema: Schema,
    statement: str,
    parameters: tuple[object, ...] = (),
    *,
    since: int = 1,
    ignore_locks: bool = False,
) -> list[tuple]:
    """Returns the rows. A file has none unless it has reached the format `since`."""
    with reading(path, schema, ignore_locks=ignore_locks) as (connection, version):
        return connection.execute(statement, parameters).fetchall() if version >= since else []


def _version(connection: sqlite3.Connection, path: Path, schema: Schema) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > len(schema):
        raise InputError(f"{path} has format {version}, which needs a newer crowdwatch")
    return version
