"""History as CSV."""

import csv
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TextIO

from pipeline.reports.history import SeriesHistory
from pipeline.storage.history import Row, Series


def write_csv(records: Iterable[SeriesHistory], stream: TextIO) -> None:
    """A gap is a row with empty values."""
    writer = csv.writer(stream)
    writer.writerow(["time", *Series._fields, *Row._fields[1:]])
    for record in records:
        names = [_as_text(name) for name in record.series]
        for second, *values in record.rows:
            rounded = ("" if value is None else round(value, 3) for value in values)
            writer.writerow(
                [f"{datetime.fromtimestamp(second or 0, UTC):%FT%TZ}", *names, *rounded]
            )


def _as_text(name: str) -> str:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
