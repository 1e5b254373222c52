"""Draws a result on its picture, in place."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ehnet.images import Picture
from pipeline.analysis.health.monitor import REASONS
from pipeline.analysis.result import FrameResult
from pipeline.config.camera import Camera
from pipeline.messages.alert import AlertEvent
from pipeline.messages.count import ZoneReading

Colour = tuple[int, int, int]
POINT, WHITE, BLACK = (60, 255, 120), (255, 255, 255), (16, 16, 16)
CALM, WARNING, CRITICAL = (16, 96, 200), (190, 100, 0), (205, 20, 20)
ALERT_COLOURS = {"critical": CRITICAL, "warning": WARNING, "info": (115, 75, 200)}
FONT = cv2.FONT_HERSHEY_SIMPLEX
HEAT_DENSITIES = (1, 2, 3, 4, 5)
HEAT_COLOURS = ((40, 130, 255), (40, 210, 170), (255, 225, 40), (255, 130, 20), (240, 20, 20))


def draw_points(picture: Picture, points: np.ndarray, *, is_bold: bool = False) -> None:
    """Stamps all the dots at once, which takes a quarter of the time of drawing each circle.

    Bold dots can be seen across a room. They are made smaller where they would cover the crowd.
    """
    height, width = picture.shape[:2]
    x, y = points.astype(np.int32).T
    inner = max(1 + (max(width, height) > 600), round(max(width, height) / 480))
    if is_bold:
        room = np.sqrt(width * height / max(1, len(points)))
        inner = max(inner, round(min(2 + max(width, height) / 400, room / 8)))
    down, across = np.mgrid[-inner - 1 : inner + 2, -inner - 1 : inner + 2].astype(np.int32)
    reach = np.hypot(down, across) - 0.3
    for part, colour in (((inner <= reach) & (reach < inner + 1), BLACK), (reach < inner, POINT)):
        rows = (y[:, None] + down[part]).clip(0, height - 1)
        columns = (x[:, None] + across[part]).clip(0, width - 1)
        # Putting whole pixels is six times as quick as assigning their three colours.
        picture.view("V3").put(rows * width + columns, np.array(colour, np.uint8).view("V3"))


def draw_heat(picture: Picture, points: np.ndarray, density: np.ndarray) -> None:
    """Tints round each head by the people a square metre there: blue at 1, red at 5."""
    height, width = picture.shape[:2]
    if not (density > HEAT_DENSITIES[0]).any():
        return
    cell = max(width, height) / 96
    grid = np.zeros((int(height / cell) + 1, int(width / cell) + 1), np.float32)
    columns, rows = (points / cell).astype(int).T
    np.maximum.at(grid, (rows, columns), density)
    level = cv2.GaussianBlur(cv2.dilate(grid, np.ones((3, 3))), (0, 0), 0.9)
    tint = np.dstack(
        [np.interp(level, HEAT_DENSITIES, ramp) for ramp in np.transpose(HEAT_COLOURS)]
    )
    opacity = np.interp(level, (0.7, 2), (0, 0.45))[..., None]
    # The tint is smooth, so in a large picture a few rows share one row of it.
    step = max(1, height // 270)
    kept, added = (
        cv2.resize(layer.astype(np.uint8), (width, -(-height // step)))
        for layer in (np.repeat(255 * (1 - opacity), 3, 2), tint * opacity)
    )
    for first in range(step):
        rows = picture[first::step]
        cv2.multiply(rows, kept[: len(rows)], rows, 1 / 255)
        cv2.add(rows, added[: len(rows)], rows)


def draw_shapes(
    picture: Picture, result: FrameResult, camera: Camera, *, has_labels: bool = True
) -> None:
    """Draws the zones and lines, each with its reading."""
    size, thickness = picture.shape[1::-1], max(1, round(2 * _scale(picture)))
    zones, lines = (result.reading.zones, result.reading.lines) if result.reading else ({}, {})
    for name, zone in camera.zones.items():
        corners = np.multiply(zone.polygon, size).astype(np.int32)
        colour = _colour([alert for alert in result.alerts if alert.zone == name])
        cv2.polylines(picture, [corners], True, WHITE, thickness + 2, cv2.LINE_AA)
        cv2.polylines(picture, [corners], True, colour, thickness, cv2.LINE_AA)
        if has_labels:
            x, y = label_corner(corners)
            draw_label(picture, f"{name}: {_zone_text(zones.get(name))}", x, y, colour)
    for name, line in camera.lines.items():
        start, end = ends = np.multiply(line.points, size).astype(int)
        colour = _colour([alert for alert in result.alerts if alert.line == name])
        cv2.line(picture, start, end, WHITE, thickness + 2, cv2.LINE_AA)
        cv2.line(picture, start, end, colour, thickness, cv2.LINE_AA)
        middle, along = ends.mean(0), (end - start) / max(1, np.hypot(*(end - start)))
        tip = middle + 30 * _scale(picture) * np.array([-along[1], along[0]])
        cv2.arrowedLine(
            picture, middle.astype(int), tip.astype(int), colour, thickness, tipLength=0.4
        )
        if has_labels and (totals := lines.get(name)):
            text = f"{name}: {totals.in_} in, {totals.out} out"
            draw_label(picture, text, start[0], start[1], colour)


def label_corner(polygon: np.ndarray) -> np.ndarray:
    """The bottom left corner, under which a zone's label hides least of the zone."""
    return polygon[np.argmax(polygon[:, 1] - polygon[:, 0] / 100)]


def draw_overlay(picture: Picture, result: FrameResult, camera: Camera) -> None:
    if result.reading:
        if result.local_density is not None:
            draw_heat(picture, result.heads.points, result.local_density)
        draw_points(picture, result.heads.points)
    draw_shapes(picture, result, camera)
    count = f"{result.reading.count} people" if result.reading else "NO COUNT"
    rows = [(f"{result.camera}: {count}", BLACK)]
    rows += [(REASONS[result.fault], WARNING)] if result.fault else []
    for alert in result.alerts:
        if alert.metric != "health":
            what = replace(alert, camera=None, value=None).describe()
            rows.append((f"{alert.severity.upper()}  {what}", _colour([alert])))
    y = 0
    for text, colour in rows:
        y = draw_label(picture, text, 0, y, colour, 1.4 if y == 0 else 1.1)
    if camera.caption:
        draw_label(picture, camera.caption, picture.shape[1], 0, BLACK, 1.1)


def draw_label(
    picture: Picture, text: str, x: int, y: int, colour: Colour = BLACK, size: float = 1
) -> int:
    """Draws text with its top left at x, y, or as near as fits. Returns the y of its bottom."""
    scale = 0.6 * size * _scale(picture)
    (width, height), _ = cv2.getTextSize(text, FONT, scale, 1)
    margin = round(10 * scale)
    width, height = width + 2 * margin, height + 2 * margin
    x, y = max(0, min(x, picture.shape[1] - width)), max(0, min(y, picture.shape[0] - height))
    cv2.rectangle(picture, (x, y), (x + width, y + height), colour, -1)
    cv2.putText(
        picture, text, (x + margin, y + height - margin), FONT, scale, WHITE, 1, cv2.LINE_AA
    )
    return y + height


def _scale(picture: Picture) -> float:
    return max(0.7, picture.shape[1] / 1100)


def _colour(alerts: list[AlertEvent]) -> Colour:
    severities = {alert.severity for alert in alerts}
    return next((colour for key, colour in ALERT_COLOURS.items() if key in severities), CALM)


def _zone_text(reading: ZoneReading | None) -> str:
    if reading is None:
        return "no count"
    text = str(reading.count)
    if reading.density is not None:
        text += f", {reading.density:.1f}/m2, level {reading.level}"
    if reading.peak_density is not None:
        text += f", peak {reading.peak_density:.1f}"
    return text


def save_with_points(
    picture: Picture, points: np.ndarray, title: str, path: Path, truth: np.ndarray | None = None
) -> None:
    """Saves a still with the found heads as dots and, if given, the labelled ones as rings."""
    picture = picture.copy()
    for centre in [] if truth is None else truth.astype(int).tolist():
        cv2.circle(picture, centre, 5, CRITICAL, 1, cv2.LINE_AA)
    draw_points(picture, points)
    draw_label(picture, title, 0, 0, BLACK, 1.4)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path, quality=90)
