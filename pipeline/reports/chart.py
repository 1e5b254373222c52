"""History as a chart, with a panel for each series."""

from datetime import datetime, tzinfo
from pathlib import Path

import matplotlib.dates
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from pipeline.reports.history import SeriesHistory

MAX_PANELS = 24


def draw_chart(records: list[SeriesHistory], timezone: tzinfo, path: Path) -> None:
    figure = Figure((11, 0.6 + 2.2 * len(records)), layout="constrained")
    panels = figure.subplots(len(records), sharex=True, squeeze=False)[:, 0]
    for panel, record in zip(panels, records, strict=True):
        _draw_panel(panel, record)
    axis = panels[-1].xaxis
    axis.set_major_locator(locator := matplotlib.dates.AutoDateLocator(timezone))
    axis.set_major_formatter(matplotlib.dates.ConciseDateFormatter(locator, timezone))
    ends = (records[0].rows[0].second, records[0].end)
    zones = dict.fromkeys(f"{datetime.fromtimestamp(at, timezone):%Z (%z)}" for at in ends)
    axis.set_label_text(", then ".join(zones))
    figure.savefig(path)


def _draw_panel(panel: Axes, record: SeriesHistory) -> None:
    rows, times = record.rows, _times(record.edges)
    curves: dict[str, list[float | None]]
    if record.series.line:
        curves = {"in": [row.entered for row in rows], "out": [row.exited for row in rows]}
    else:
        curves = {"most people": [row.count_max and row.count_max.value for row in rows]}
    for (label, values), colour in zip(curves.items(), ("C0", "C2"), strict=False):
        heights = np.array(values, float)
        panel.stairs(heights, times, baseline=None, label=label, color=colour, linewidth=1.5)
    panel.fill_between(
        times,
        np.append([not row.seconds for row in rows], False),
        step="post",
        transform=panel.get_xaxis_transform(),
        color="0.87",
        linewidth=0,
        label="no data",
    )
    axes = {"count": panel}
    if any(row.density_max for row in rows):
        axes["density"] = axes["peak_density"] = right = panel.twinx()
        has_peak = any(row.peak_density for row in rows)
        worst = [row.peak_density if has_peak else row.density_max for row in rows]
        heights = np.array([peak and peak.value for peak in worst], float)
        right.stairs(heights, times, baseline=None, color="C1")
        right.set_ylabel(f"{'peak ' if has_peak else ''}people/m²", color="C1")
    for rule in record.rules:
        if rule.metric in axes:
            colour = "C0" if rule.metric == "count" else "C1"
            axes[rule.metric].axhline(rule.level, color=colour, linestyle=":")
    for n, span in enumerate(record.alerts):
        ends = _times([span.start, span.end])
        panel.axvspan(*ends, color="red", alpha=0.15, linewidth=0, label=None if n else "alert")
    for each in set(axes.values()):
        each.set_ylim(0, 1.25 * each.get_ylim()[1])
    panel.set_title(record.series.title, loc="left", parse_math=False)
    panel.set_ylabel("people", color="C0")
    panel.legend(loc="upper left", ncols=4, frameon=False)


def _times(seconds: ArrayLike) -> np.ndarray:
    return np.multiply(seconds, 1000).astype("datetime64[ms]")
