"""History as a chart, with a panel for each series."""

from pathlib import Path

from pipeline.reports.history import SeriesHistory

MAX_PANELS = 24


def draw_chart(records: list[SeriesHistory], path: Path) -> None:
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
