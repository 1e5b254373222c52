"""Painted figures, and an engine with the real network's limits that otherwise finds them exactly.

A figure is a white disc with a dark bar below it. The engine misses one that is not upright, or
whose head is too small or too large.
"""

from pathlib import Path

import cv2
import numpy as np

from ehnet.engines import Engine
from pipeline.capture.frame import Frame
from pipeline.capture.pixels import Pixels
from pipeline.config.loading import build_site
from pipeline.inference.fitted_view import FittedView
from pipeline.inference.view_counter import run_jobs
from pipeline.simulation.trial import NEVER_OPENED

FLOOR, SEEN_PX = 110, (4.5, 75)


def paint(size, figures):
    """`figures` are rows of x, y and the head's height."""
    picture = np.full((size[1], size[0]), FLOOR, np.uint8)
    for x, y, height in (16 * (np.reshape(figures, (-1, 3)) - (0.5, 0.5, 0))).astype(int).tolist():
        corners = (x - height // 3, y + height // 2), (x + height // 3, y + 3 * height // 2)
        cv2.rectangle(picture, *corners, 20, -1, shift=4)
        cv2.circle(picture, (x, y), height // 2, 250, -1, shift=4)
    return np.dstack([picture] * 3)


class FigureEngine(Engine):
    description, threshold, has_sizes = "painted figures", 0.4, True
    concurrency, batch = 4, 1

    def __init__(self):
        self.pixels = 0

    def __call__(self, picture, *, is_part=False):
        self.pixels += picture[..., 0].size
        _, _, boxes, centres = cv2.connectedComponentsWithStats(np.uint8(picture[..., 1] > 185))
        (x, y), (width, height) = centres[1:].T + 0.5, boxes[1:, 2:4].T
        below = picture[(y + height).astype(int).clip(max=len(picture) - 1), x.astype(int), 1]
        is_round = np.abs(width - height) <= 1 + 0.2 * height
        is_head = is_round & (below < 80) & (height >= SEEN_PX[0]) & (height <= SEEN_PX[1])
        rows = np.column_stack([x, y, np.full(len(x), 0.9), 3 * height, height])
        return rows[is_head].astype(np.float32)


class Watcher:
    """One camera's fitted view, which is shown pictures one at a time."""

    def __init__(self, engine=None, known=None, head_sizes=lambda *_: None, **settings):
        cameras = {"a": {"source": NEVER_OPENED, **settings}}
        camera = build_site({"cameras": cameras}, Path()).cameras["a"]
        self.engine = engine or FigureEngine()
        self.view = FittedView(camera, self.engine.threshold, known, head_sizes)

    def see(self, time, picture):
        frame = Frame("a", 0, time, 0, 0, Pixels.of(np.ascontiguousarray(picture)))
        return run_jobs([self.view.start(frame)], self.engine.map)[0]()
