from dataclasses import replace

import numpy as np
import pytest

from pipeline.analysis.flow import measure_flow
from pipeline.simulation.camera import floor_rectangle
from pipeline.simulation.crowd import Stream
from pipeline.simulation.painter import Painter
from pipeline.simulation.trial import Trial
from tests.support import scenes


def test_pressure_is_density_times_variance_and_only_where_it_is_dense():
    rng = np.random.default_rng(0)
    places, jostling = rng.uniform(0, 8, (400, 2)), rng.normal(0, 0.1, (400, 2))
    assert measure_flow(places, jostling, np.full(400, 6)).pressure == pytest.approx(0.15, rel=0.2)
    assert measure_flow(places, jostling, np.full(400, 1)).pressure == 0
    together = measure_flow(places, np.tile([0, 1.0], (400, 1)), np.full(400, 6))
    assert together.to_dict() == {"speed": 1, "direction_deg": 90, "counterflow": 0, "pressure": 0}


def test_walkers_through_the_model(counter):
    camera = replace(scenes.CAMERA, size=(1280, 720))
    painter = Painter(camera, seed=3)
    ground = floor_rectangle(camera, (0, 7.5), (7, 5))
    line = [np.mean(ground["image"][n : n + 2], 0).tolist() for n in (0, 2)]
    zones = {"hall": {"polygon": ground["image"], "flow": True}}
    trial = Trial(ground=ground, zones=zones, lines={"gate": {"points": line}})
    stream = Stream((-12, 5.5), (12, 9.5), 1.5, seed=2, speed=1, against=0.3)
    pictures = (painter.paint(stream.at(n / 5)) for n in range(61))
    results = [trial.see(n / 5, picture, counter(picture)) for n, picture in enumerate(pictures)]
    start, end = stream.at(0).floor[:, 0], stream.at(0).floor[:, 0] + 12 * stream.velocity
    totals, flow = results[-1].reading.lines["gate"], results[-1].reading.zones["hall"]
    assert totals.in_ == pytest.approx(((start < 0) & (end > 0)).sum(), rel=0.1)
    assert totals.out == pytest.approx(((start > 0) & (end < 0)).sum(), abs=3)
    assert flow.speed == pytest.approx(np.abs(stream.velocity).mean(), rel=0.15)
    assert flow.counterflow == pytest.approx((stream.velocity < 0).mean(), abs=0.1)
