import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.capture.timeline import MAX_DRIFT_S, Sampler, Timeline


@given(
    st.lists(st.tuples(st.none() | st.floats(-1e6, 1e6), st.floats(0.01, 20)), min_size=1),
    st.booleans(),
)
def test_time_starts_at_0_never_goes_back_and_live_keeps_to_the_clock(frames, live):
    timeline, now, seen = Timeline(live=live), 1000.0, []
    for stamp, pause in frames:
        now += pause
        timeline.advance(stamp, now)
        seen.append((timeline.pts, now))
    assert seen[0][0] == 0
    assert sorted(seen) == seen
    assert not live or all(abs(pts - (at - seen[0][1])) <= MAX_DRIFT_S + 1e-6 for pts, at in seen)


@pytest.mark.parametrize(
    ("source", "wanted", "due"),
    [(25, 5, 50), (29.97, 5, 50), (25, 10, 100), (2, 5, 20), (25, 0.2, 2)],
)
def test_the_sampled_rate_does_not_drift(source, wanted, due):
    sampler = Sampler(wanted)
    assert sum(sampler.is_due(n / source, 1 / source) for n in range(int(10 * source))) == due


def test_a_jittery_source_at_the_wanted_rate_loses_no_frame():
    sampler = Sampler(5)
    assert all(sampler.is_due(n / 5 + 0.02 * (n % 3 - 1) * bool(n), 0.2) for n in range(50))
