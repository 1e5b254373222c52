"""Shows people on a simulated floor to a camera's analysis, through a detector with flaws."""

from functools import cache

import numpy as np

from ehnet.counter import Heads
from pipeline.analysis.health.tamper import Verdict
from pipeline.analysis.health.view import take_view
from pipeline.capture.frame import Frame
from pipeline.capture.pixels import Pixels
from pipeline.simulation.camera import Camera, floor_rectangle
from pipeline.simulation.painter import Painter
from pipeline.simulation.trial import Trial

HALL = Camera(height_m=6, tilt_deg=40, view_deg=80, size=(640, 360))
DOORWAY = Camera(height_m=2.8, tilt_deg=35, view_deg=90, size=(640, 360))
OVERHEAD = Camera(height_m=5, tilt_deg=90, view_deg=90, size=(640, 360))
CENTRES = {HALL: (0, 6), DOORWAY: (0, 3), OVERHEAD: (0, 0)}
HEAD_M, HEAD_SIZE_M = 1.6, 0.26


@cache
def _empty_floor(camera):
    pixels = Pixels.of(Painter(camera, 3).background)
    return pixels, take_view(pixels)


class Scene:
    """One camera. The picture is always the empty floor, so only the heads tell people apart."""

    def __init__(self, camera=HALL, *, on_floor=True, seed=0, jitter_m=0.02, missed=0.0):
        self.camera, self.on_floor, self.centre = camera, on_floor, CENTRES[camera]
        self._rng, self._jitter_m, self._missed = np.random.default_rng(seed), jitter_m, missed

    def drawn(self, *places):
        """The points of a line or zone at these metres from the middle of the view."""
        pixels = self.camera.project(np.add(places, self.centre), 0 if self.on_floor else HEAD_M)
        return (pixels[:, :2] / self.camera.size).clip(0, 1).tolist()

    def start(self, **settings):
        if self.on_floor:
            ground = floor_rectangle(self.camera, self.centre, (2, 2))
            settings["ground"] = ground | {"camera_height_m": self.camera.height_m}
        self.trial = Trial(**settings)
        # The health checks would rightly distrust heads that move over a picture that does not.
        self.trial.analyzer.health.check = lambda *_: Verdict(offset=(0, 0))
        return self

    def see(self, time, places, scores=0.9):
        """Heads that score under 0.3 are doubtful ones."""
        heads = self.camera.project(np.reshape(places, (-1, 2)) + self.centre, HEAD_M)
        points = heads[:, :2] + self._rng.normal(0, self._jitter_m, (len(heads), 2)) * heads[:, 2:]
        size_px = heads[:, 2] * HEAD_SIZE_M * self._rng.normal(1, 0.05, len(heads))
        is_found = ((points > 0) & (points < self.camera.size)).all(1)
        is_found &= self._rng.random(len(heads)) >= self._missed
        possible = Heads(points, np.full(len(heads), scores), size_px, size_px).where(is_found)
        pixels, view = _empty_floor(self.camera)
        frame = Frame("trial", 0, time, 0, 0, pixels)
        counted = possible.where(possible.scores > 0.3)
        return self.trial.analyzer.observe(frame, counted, view, possible).reading

    def watch(self, places_at, seconds, fps=5, start=0):
        times = start + np.arange(round(seconds * fps)) / fps
        return [self.see(time, places_at(time)) for time in times.tolist()]
