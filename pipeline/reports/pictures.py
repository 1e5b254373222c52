"""The geometry of the report page's charts, and its heat maps."""

import base64
import math
from dataclasses import dataclass
from datetime import datetime, tzinfo

import cv2
import numpy as np

from pipeline.config.camera import Camera
from pipeline.reports.history import SeriesHistory
from pipeline.reports.steps import DAY_S, HOUR_S, step_edges
from pipeline.storage.heat import HeatMap
from pipeline.storage.summaries import joined

TICK_STEPS_S = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, HOUR_S, 3 * HOUR_S, 6 * HOUR_S, DAY_S)
MOST_TICKS = 8
HEAT_ZOOM = 4
HEAT_COLOURS = ((246, 247, 249), (254, 224, 139), (244, 109, 67), (150, 10, 40))
"""From nobody to the most. They get darker all the way, so that they also print in grey."""


def scale_top(highest: float) -> int:
    """Returns a round, even number that is not below `highest`."""
    unit = 10 ** math.floor(math.log10(max(highest, 2)))
    tops = (round(step * unit) for step in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10))
    return next(top for top in tops if top >= highest and top % 2 == 0)


@dataclass(frozen=True)
class Curve:
    """The most people in each step. Places are percentages of the plot, from its top left."""

    top: int
    path: str
    gaps: list[tuple[float, float]]
    alerts: list[tuple[float, float]]
    ticks: list[tuple[float, str]]
    levels: list[tuple[float, float]]
    """Where each alert level lies, and its value."""

    @classmethod
    def of(cls, history: SeriesHistory, timezone: tzinfo) -> "Curve":
        start, end = history.rows[0].second, history.end
        levels = sorted({r.level for r in history.rules if r.metric == "count" and r.level})
        peaks = [row.count_max for row in history.rows]
        top = scale_top(max([0, *levels, *(peak.value for peak in peaks if peak)]))

        def x(at: float) -> float:
            return round(100 * (at - start) / (end - start), 2)

        path, gaps, edges = "", [], [x(edge) for edge in history.edges]
        for n, peak in enumerate(peaks):
            if not peak:
                gaps.append((edges[n], edges[n + 1]))
                continue
            path += "" if n and peaks[n - 1] else f"M{edges[n]} 100"
            path += f"V{100 - 100 * peak.value / top:.1f}H{edges[n + 1]}"
            path += "" if n + 1 < len(peaks) and peaks[n + 1] else "V100"
        crowded = sorted((x(a.start), x(a.end)) for a in history.alerts if not a.event.fault)
        return cls(
            top,
            path,
            list(joined(gaps, 0)),
            list(joined(crowded, 0)),
            [(x(at), label) for at, label in _ticks(start, end, timezone)],
            [(round(100 - 100 * level / top, 2), level) for level in levels],
        )


def _ticks(start: int, end: int, timezone: tzinfo) -> list[tuple[int, str]]:
    least_s = (end - start) / MOST_TICKS
    whole_weeks = 7 * DAY_S * math.ceil(least_s / (7 * DAY_S))
    step_s = next((step for step in TICK_STEPS_S if step >= least_s), whole_weeks)
    pattern = "%d %b" if step_s >= DAY_S else "%H:%M" if step_s >= 60 else "%H:%M:%S"
    edges = (at for at in step_edges(start, end, step_s, timezone) if start <= at < end)
    return [(at, datetime.fromtimestamp(at, timezone).strftime(pattern)) for at in edges]


def heat_image(heat: HeatMap, camera: Camera | None) -> str:
    """Returns a data: address. Like any other picture, it shows nothing of the hidden areas."""
    size = HEAT_ZOOM * np.array(heat.cells.shape[::-1])
    hidden = np.zeros(size[::-1], np.uint8)
    for polygon in camera.hide if camera else ():
        cv2.fillPoly(hidden, [np.rint(np.array(polygon) * size).astype(np.int32)], 1)
    # A cell that touches a hidden area goes too, or the blur would spread it over the edge.
    touched = hidden.reshape(-1, HEAT_ZOOM, heat.cells.shape[1], HEAT_ZOOM).any((1, 3))
    cells = cv2.resize(np.where(touched, 0, heat.cells), tuple(size.tolist()))
    cells = np.where(hidden, 0, cv2.GaussianBlur(cells, (0, 0), 0.6 * HEAT_ZOOM))
    # The root keeps a busy walkway visible beside a spot where someone stood all day.
    shade = np.sqrt(cells.clip(0) / (cells.max() or 1))
    stops = np.linspace(0, 1, len(HEAT_COLOURS))
    picture = np.dstack(
        [np.interp(shade, stops, channel) for channel in np.transpose(HEAT_COLOURS)]
    )
    jpeg = cv2.imencode(".jpg", picture[..., ::-1].round().astype(np.uint8))[1]
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
