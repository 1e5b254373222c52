"""`crowdwatch run --cluster` with recorded results in place of video, to load the coordinator."""

import copy
import sys
import time
from dataclasses import replace
from functools import partial

import pipeline.cluster.pool
from pipeline.alerts.manager import AlertKey
from pipeline.cli import main
from pipeline.runtime.protocol import FrameReport
from pipeline.simulation import demo
from pipeline.simulation.camera import floor_rectangle
from pipeline.simulation.painter import Painter
from pipeline.simulation.trial import NEVER_OPENED, Trial, exact_heads

COMMAND = [sys.executable, "-m", __spec__.name]
ALERT_EVERY_S = 60
"""Each camera raises or clears an alert this often."""


def camera():
    settings = demo.camera_settings()
    settings["zones"]["exit"] = {"polygon": floor_rectangle(demo.CAMERA, (2, 9), (3, 3))["image"]}
    return settings | {"lines": {"door": {"points": [[0.2, 0.6], [0.8, 0.6]]}}}


def site(count):
    names = [f"c{n}" for n in range(count)]
    return {
        "web": {"port": 0},
        "cameras": {name: {"source": NEVER_OPENED, **camera()} for name in names},
        "groups": {f"g{n}": {"zones": names[n : n + 10]} for n in range(0, count, 10)},
    }


def record():
    """Four seconds of the demo's crowd, as a worker would report them."""
    trial, crowd, painter = Trial(**camera()), demo.crowd(), Painter(demo.CAMERA, seed=1)
    moments = [(n / 5, crowd.at(20 + n / 5)) for n in range(20)]
    return [
        trial.see(at, painter.paint(people), exact_heads(painter.heads(people))).reading
        for at, people in moments
    ]


class Replay:
    """Stands in for `Worker`, and reports the recording for each camera five times a second."""

    def __init__(self, recording, settings, alert_manager, calls):
        self._recording, self._alert_manager, self._calls = recording, alert_manager, calls
        self._names, self._sent, self._started = [], 0, 0
        self.video, self.live_view = self, None

    def load_model(self, spec):
        return "a recording"

    def configure(self, settings):
        pass

    def close(self):
        return []

    def start_cameras(self, assignments):
        self._names, self._started = list(assignments), time.monotonic()

    def step(self, is_backed_up):
        time.sleep(0.01)
        self._calls.run_pending()
        each_second = 5 * len(self._names)
        while self._sent < (time.monotonic() - self._started) * each_second:
            frame, number = divmod(self._sent, len(self._names))
            name, due_at = self._names[number], self._started + self._sent / each_second
            # A copy, since a batch of reports would otherwise pickle each reading only once.
            reading = self._recording[(frame + number) % len(self._recording)]
            reading = replace(reading, zones=_copied(reading.zones), lines=_copied(reading.lines))
            yield name, FrameReport(frame, frame / 5, due_at, 2, demo.CAMERA.size, reading)
            if (frame + number) % (5 * ALERT_EVERY_S) == 0:
                alerts = self._alert_manager
                key = AlertKey(name, zone="meeting point", metric="density", threshold=2.5)
                (alerts.clear if key in alerts.open else alerts.raise_)(key, 3, frame / 5)
            self._sent += 1


def _copied(parts):
    return {name: copy.copy(part) for name, part in parts.items()}


if __name__ == "__main__":
    pool = pipeline.cluster.pool
    pool.ClusterWorkerPool = partial(pool.ClusterWorkerPool, make_worker=partial(Replay, record()))
    main()
