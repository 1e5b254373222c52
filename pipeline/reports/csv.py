"""History as CSV."""

import csv
from collections.abc import Callable, Iterable
from datetime import tzinfo
from functools import lru_cache, partial
from typing import Any, TextIO

from pipeline.config.local_time import local_text
from pipeline.reports.cells import as_text
from pipeline.reports.history import SeriesHistory
from pipeline.storage.history_reader import Row

COLUMNS = (
    *("time", "camera", "zone", "group", "count_mean", "count_max", "density", "peak_density"),
    *("line", "in", "out", "count_max_at", "density_max", "density_max_at", "peak_density_at"),
    *("dwell_s", "wait_s", "wait_max_s", "wait_max_at", "uncertain_s"),
)


def figures(row: Row, as_time: Callable[[int], str]) -> dict[str, Any]:
    """Returns a row's columns, apart from the names. The dashboard shows the same ones."""
    count, density, peak, wait = row.count_max, row.density_max, row.peak_density, row.wait_max
    return {
        "time": as_time(row.second),
        "count_mean": row.count_mean and round(row.count_mean, 3),
        "count_max": count and int(count.value),
        "density": row.density and round(row.density, 3),
        "peak_density": peak and peak.value,
        "in": row.entered,
        "out": row.exited,
        "count_max_at": count and as_time(count.second),
        "density_max": density and density.value,
        "density_max_at": density and as_time(density.second),
        "peak_density_at": peak and as_time(peak.second),
        "dwell_s": row.dwell_s and round(row.dwell_s, 1),
        "wait_s": row.wait_s and round(row.wait_s, 1),
        "wait_max_s": wait and round(wait.value, 1),
        "wait_max_at": wait and as_time(wait.second),
        "uncertain_s": row.uncertain_s,
    }


def write_csv(records: Iterable[SeriesHistory], timezone: tzinfo, stream: TextIO) -> None:
    """A gap is a row with empty values."""
    writer = csv.writer(stream)
    writer.writerow(COLUMNS)
    as_time = lru_cache(4096)(partial(local_text, timezone=timezone))
    for record in records:
        names = {key: as_text(name) for key, name in record.series._asdict().items()}
        for row in record.rows:
            writer.writerow(map((figures(row, as_time) | names).get, COLUMNS))
