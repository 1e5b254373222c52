"""A period of history as CSV and as a chart."""

import csv
import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TextIO

from ehnet.errors import InputError
from pipeline.config.rules import Rule
from pipeline.config.site import Site
from pipeline.messages.base import Message, timestamp
from pipeline.storage.alert_log import events_between
from pipeline.storage.history import Row, Series, read_history

STEPS_S = (1, 2, 5, 10, 30, 60, 300, 600, 1800, 3600, 21600, 86400)
USUAL_ROWS, MAX_ROWS = 1500, 500_000
MAX_PANELS = 24


@dataclass(frozen=True)
class Span:
    """An alert, from when it was raised until it closed or the period ended."""

    event: Message
    start: float
    end: float


@dataclass(frozen=True)
class Record:
    series: Series
    step_s: int
    rows: list[Row]
    rules: list[Rule]
    alerts: list[Span]


def gather(site: Site, series: Series, start: int, end: int, step_s: int | None = None) -> Record:
    camera, group = site.cameras.get(series.camera), site.groups.get(series.group)
    # A step shorter than the time between frames would show gaps that are not there.
    least_s = 1.5 / camera.rate if camera and camera.rate and camera.rate < 2 else 1
    wanted_s = max(least_s, (end - start) / USUAL_ROWS)
    step_s = step_s or next((step for step in STEPS_S if step >= wanted_s), math.ceil(wanted_s))
    if (end - start) / step_s > MAX_ROWS:
        raise InputError(f"that is over {MAX_ROWS:,} rows; give a longer step or a shorter period")
    rules = [r for r in camera.rules if (r.zone or "") == series.zone] if camera else []
    spans: dict[str, Span] = {}
    for event in events_between(site.state_dir, timestamp(start), timestamp(end)):
        about = Series(*(event[key] or "" for key in Series._fields))
        if about == series or (event["metric"] == "health" and about.camera == series.camera):
            at = datetime.fromisoformat(event["at"]).timestamp()
            first = spans.setdefault(event["id"], Span(event, max(at, start), end))
            if event["event"] in ("cleared", "ended"):
                spans[event["id"]] = Span(first.event, first.start, min(at, end))
    rows = read_history(site.state_dir, series, start, end, step_s)
    return Record(series, step_s, rows, group.alerts if group else rules, list(spans.values()))


def write_csv(records: Iterable[Record], stream: TextIO) -> None:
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


def draw_chart(records: list[Record], path: Path) -> None:
    import matplotlib.dates
    import numpy as np
    from matplotlib.figure import Figure

    figure = Figure((11, 0.6 + 2.2 * len(records)), layout="constrained")
    panels = figure.subplots(len(records), sharex=True, squeeze=False)[:, 0]
    for panel, record in zip(panels, records, strict=True):
        seconds, count, _, density, peak = np.array(record.rows, float).T
        times = np.append(seconds, seconds[-1] + record.step_s).astype("datetime64[s]")
        panel.stairs(count, times, baseline=None, label="people", linewidth=1.5)
        panel.fill_between(
            times,
            np.append(np.isnan(count), False),
            step="post",
            transform=panel.get_xaxis_transform(),
            color="0.87",
            linewidth=0,
            label="no data",
        )
        axes = {"count": panel}
        if not np.isnan(density).all():
            axes["density"] = axes["peak_density"] = right = panel.twinx()
            worst, name = (density, "mean") if np.isnan(peak).all() else (peak, "peak")
            right.stairs(worst, times, baseline=None, color="C1")
            right.set_ylabel(f"{name} people/m²", color="C1")
        for rule in record.rules:
            if rule.metric in axes:
                colour = "C0" if rule.metric == "count" else "C1"
                axes[rule.metric].axhline(rule.level, color=colour, linestyle=":")
        for n, span in enumerate(record.alerts):
            ends = np.array([span.start, span.end]).astype("datetime64[s]")
            panel.axvspan(*ends, color="red", alpha=0.15, linewidth=0, label=None if n else "alert")
        for each in set(axes.values()):
            each.set_ylim(0, 1.25 * each.get_ylim()[1])
        panel.set_title(record.series.title, loc="left", parse_math=False)
        panel.set_ylabel("people", color="C0")
        panel.legend(loc="upper left", ncols=3, frameon=False)
    axis = panels[-1].xaxis
    axis.set_major_formatter(matplotlib.dates.ConciseDateFormatter(axis.get_major_locator()))
    axis.set_label_text("UTC")
    figure.savefig(path)
