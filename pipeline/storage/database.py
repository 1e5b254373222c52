"""Opening the SQLite files of the state folder."""

import sqlite3
from pathlib import Path

from ehnet.errors import InputError

FORMAT_VERSION = 1
STORAGE_ERRORS = (OSError, sqlite3.Error)


def open_for_writing(path: Path, schema: str) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(path, timeout=2)
    try:
        if _version(connection, path) == 0:
            connection.executescript(
                f"BEGIN; {schema} PRAGMA user_version={FORMAT_VERSION}; COMMIT"
            )
    except Exception:
        connection.close()
        raise
    return connection


def query(
    path: Path, statement: str, parameters: tuple[object, ...] = (), *, ignore_locks: bool = False
) -> list[tuple]:
    """Returns the rows. A file that was never written has none."""
    if not path.is_file():
        return []
    # The first reader after a crash rolls back the last write, so the file is not read-only.
    option = "immutable=1" if ignore_locks else ""
    connection = sqlite3.connect(f"{path.absolute().as_uri()}?{option}", timeout=2, uri=True)
    try:
        has_tables = _version(connection, path) > 0
        return connection.execute(statement, parameters).fetchall() if has_tables else []
    finally:
        connection.close()


def _version(connection: sqlite3.Connection, path: Path) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, which needs a newer crowdwatch")
    return version
