"""What a camera's analysis keeps across an outage, a reload and a move."""

from pipeline.analysis.analyzer import CameraAnalyzer
from pipeline.simulation.trial import Trial, exact_heads
from tests.support import scenes

LEFT, RIGHT = ([[x, 0], [x + 0.5, 0], [x + 0.5, 1], [x, 1]] for x in (0, 0.5))


def see(trial, time):
    heads = exact_heads(scenes.painter().heads(scenes.crowd(20, time)))
    return trial.see(time, scenes.picture(20, time), heads)


def test_a_long_outage_does_not_make_later_counts_stand_for_longer():
    trial = Trial()
    see(trial, 0)
    trial.analyzer.lose_sight()
    assert [see(trial, time).valid_s for time in (600, 600.2, 600.4)] == [2, 2, 2]


def test_a_reload_keeps_the_trends_of_the_zones_that_it_leaves_alone():
    trial = Trial(zones={"kept": {"polygon": LEFT}, "redrawn": {"polygon": LEFT}})
    for n in range(24):
        see(trial, n / 2)
    edited = Trial(zones={"kept": {"polygon": LEFT}, "redrawn": {"polygon": RIGHT}}, capacity=99)
    trial.analyzer = CameraAnalyzer(
        "trial", edited.analyzer.camera, trial.alert_manager, trial.analyzer
    )
    result = see(trial, 12)
    assert (result.reading.rise_per_min, result.reading.time_to_limit) == (0, None)
    assert result.reading.zones["kept"].rise_per_min is not None
    assert result.reading.zones["redrawn"].rise_per_min is None


def test_line_totals_go_on_from_those_handed_over():
    trial = Trial(lines={"door": {"points": [[0, 0.5], [1, 0.5]]}})
    trial.analyzer = CameraAnalyzer(
        "trial", trial.analyzer.camera, trial.alert_manager, line_totals={"door": (7, 3)}
    )
    door = see(trial, 0).reading.lines["door"]
    assert (door.in_, door.out) == (7, 3)
