"""Renews docs/dashboard.jpg: `python -m tools.dashboard_picture`.

Four simulated cameras are counted by the real model, and the wall is photographed in Chromium.
"""

import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from pipeline.simulation import demo
from pipeline.simulation.camera import Camera, floor_rectangle
from pipeline.simulation.clip import write_clip
from pipeline.simulation.crowd import Gathering, Stream
from pipeline.simulation.painter import Painter
from tests.support import ROOT
from tests.support.browsing import QUIET, find_chromium
from tests.support.running import Run

SECONDS, RATE = 40, 4
LOW = Camera(height_m=7, tilt_deg=40, view_deg=60, size=(640, 360))
FLOOR = floor_rectangle(LOW, (0, 7.5), (7, 5))
DOOR = {"lines": {"door": {"points": [[0.5, 0.95], [0.5, 0.1]]}}}


def scenes():
    """Yields each camera's name, its optics, its crowd by time, and its settings."""
    meeting, waiting = demo.crowd(), Gathering(70, (0, 7.5), 60, seed=3)
    yield "square", demo.CAMERA, lambda t: meeting.at(26 + t / 4), demo.camera_settings()
    platform = {"ground": FLOOR, "zones": {"platform": {"polygon": FLOOR["image"]}}}
    yield "platform", LOW, lambda t: waiting.at(22 + t / 4), platform
    yield "concourse", LOW, Stream((-12, 3), (12, 14), 0.5, seed=4, speed=1).at, {}
    yield "main doors", LOW, Stream((-12, 4), (12, 10), 0.2, seed=5, speed=1).at, DOOR


with ExitStack() as stack:
    folder, cameras = Path(stack.enter_context(tempfile.TemporaryDirectory())), {}
    for seed, (name, optics, people_at, settings) in enumerate(scenes(), 1):
        write_clip(folder / f"{name}.mp4", Painter(optics, seed=seed), people_at, SECONDS, RATE)
        source = {"source": f"{name}.mp4", "realtime": True, "caption": "SIMULATED CROWD"}
        cameras[name] = source | {"fps": RATE if "lines" in settings else 1} | settings
    browser = stack.enter_context(sync_playwright()).chromium.launch(
        executable_path=find_chromium(), args=QUIET
    )
    groups = {"station": {"zones": ["platform", "concourse", "main doors"], "capacity": 400}}
    run = Run(
        folder, {"redis": "embedded", "web": {"port": 0}, "cameras": cameras, "groups": groups}
    )
    stack.callback(run.kill)
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.goto(run.dashboard)
    page.locator(".brand").click()
    page.locator(".alert").first.wait_for(timeout=60_000)
    time.sleep(SECONDS / 3)
    page.screenshot(path=ROOT / "docs" / "dashboard.jpg", quality=82)
    expect(page.locator(".cover:visible")).to_have_count(0)
