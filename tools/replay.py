"""`crowdwatch run --cluster` with recorded results in place of video, to load the coordinator."""

import sys
import time
from functools import partial

import pipeline.cluster.pool
from pipeline.alerts.manager import AlertKey
from pipeline.cli import main
from pipeline.messages.base import readings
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
        readings(trial.see(at, painter.paint(people), exact_heads(painter.heads(people))))
        for at, people in moments
    ]


class Replay:
    """Stands in for `Worker`."""

    def __init__(self, recording, settings, alert_manager, calls, report):
        self._recording, self._alert_manager, self._calls, self._report = (
            recording,
            alert_manager,
            calls,
            report,
        )
        self._names, self._sent, self._started = [], 0, 0
        self.pictures, self.live_view = self, None

    def load(self, model):
        return "a recording"

    def configure(self, settings):
        pass

    def close(self):
        pass

    def start(self, assignments):
        self._names, self._started = list(assignments), time.monotonic()

    def step(self, is_backed_up):
        time.sleep(0.01)
        self._calls.serve()
        each_second = 5 * len(self._names)
        while self._sent < (time.monotonic() - self._started) * each_second:
            frame, number = divmod(self._sent, len(self._names))
            name, due_at = self._names[number], self._started + self._sent / each_second
            # Copies, or one pickle would hold the same recording only once.
            people = self._recording[(frame + number) % len(self._recording)]
            people = people | {key: _copied(people[key]) for key in ("zones", "lines")}
            self._report(name, FrameReport(frame, frame / 5, due_at, 2, demo.CAMERA.size, people))
            if (frame + number) % (5 * ALERT_EVERY_S) == 0:
                alert_key = AlertKey(name, zone="meeting point", metric="density", threshold=2.5)
                change = (
                    self._alert_manager.clear
                    if alert_key in self._alert_manager.open
                    else self._alert_manager.raise_
                )
                change(alert_key, 3, frame / 5)
            self._sent += 1


def _copied(parts):
    return {name: dict(part) for name, part in parts.items()}


if __name__ == "__main__":
    pool = pipeline.cluster.pool
    pool.ClusterWorkerPool = partial(pool.ClusterWorkerPool, make_worker=partial(Replay, record()))
    main()
