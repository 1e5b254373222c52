"""Runs a camera's analysis on pictures in memory, for tests and measurements."""

from pathlib import Path
from typing import Any

import numpy as np

from ehnet.counter import Heads
from ehnet.images import Picture
from pipeline.alerts.manager import AlertManager
from pipeline.analysis.analyzer import CameraAnalyzer
from pipeline.analysis.health.view import View, take_view
from pipeline.analysis.result import FrameResult
from pipeline.capture.frame import Frame
from pipeline.capture.pixels import Pixels
from pipeline.config.loading import build_site
from pipeline.messages.alert import AlertEvent

NEVER_OPENED = "rtsp://127.0.0.1/trial"


def exact_heads(points: np.ndarray, spacing_px: float = 40) -> Heads:
    ones = np.ones(len(points), np.float32)
    spacing = ones * np.float32(spacing_px)
    return Heads(points.astype(np.float32).reshape(-1, 2), ones, spacing, spacing / 2)


class Trial:
    """One camera's analyzer with no capture and no outputs. Alert events collect in `events`."""

    def __init__(self, **settings: Any) -> None:
        """`settings` are a camera's keys in cameras.yaml."""
        site = build_site({"cameras": {"trial": {"source": NEVER_OPENED, **settings}}}, Path())
        self.events: list[AlertEvent] = []
        self.alert_manager = AlertManager(self.events.append)
        self.analyzer = CameraAnalyzer("trial", site.cameras["trial"], self.alert_manager)

    def see(
        self,
        time: float,
        picture: Picture,
        heads: Heads,
        view: View | None = None,
        possible: Heads | None = None,
    ) -> FrameResult:
        frame = Frame("trial", 0, time, 0, 0, Pixels.of(picture))
        return self.analyzer.observe(frame, heads, view or take_view(frame.pixels), possible)
