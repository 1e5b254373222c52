"""Plays a scene to a camera's analysis through a noisy sensor that prints a clock."""

from copy import deepcopy

from pipeline.alerts.manager import AlertManager
from pipeline.analysis.analyzer import CameraAnalyzer
from pipeline.simulation.trial import Trial
from tests.support.blindings import sensor, with_clock


class Watch(Trial):
    """A trial that keeps its own time. `find_heads` takes a picture, as the model does."""

    def __init__(self, find_heads, rate=5, **settings):
        super().__init__(**settings)
        self.find_heads, self.rate, self.frames = find_heads, rate, 0

    @classmethod
    def with_open_alert(cls, find_heads, scene, **settings):
        """Watches for 3 s, with an alert that clears soon after a third of the people are gone."""
        people = find_heads(sensor(scene(0), 0)).count
        rule = {"above": 0.8 * people, "for": 0.4, "clear_for": 1}
        watch = cls(find_heads, alerts=[rule], **settings)
        watch.play(scene, 3)
        assert watch.story == [("raised", "count")]
        return watch

    @property
    def time(self):
        return self.frames / self.rate

    @property
    def story(self):
        return [(event.event, event.fault or event.metric) for event in self.events]

    def play(self, scene, seconds, change=None, over_s=0):
        """Returns the results. `change` takes `over_s` seconds to happen."""
        results = []
        for step in range(1, round(seconds * self.rate) + 1):
            picture = scene(self.time)
            if change:
                picture = change(picture, min(1, step / self.rate / over_s) if over_s else 1)
            picture = with_clock(sensor(picture, self.frames), self.time)
            results.append(self.see(self.time, picture, self.find_heads(picture)))
            self.frames += 1
        return results

    def restart(self, *, keeps_view=True):
        """Keeps only the open alerts and the known view, as the state folder does."""
        known = deepcopy(self.analyzer.health.known_view) if keeps_view else None
        self.alert_manager = AlertManager(self.events.append, self.alert_manager.open.values())
        self.analyzer = CameraAnalyzer(
            "trial", self.analyzer.camera, self.alert_manager, known_view=known
        )
