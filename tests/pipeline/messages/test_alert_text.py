import pytest

from pipeline.messages.alert import AlertEvent


@pytest.mark.parametrize(
    ("metric", "value", "text"),
    [
        ("count", 19.5, "count 20 (limit 18)"),
        ("count", 18.5, "count 19 (limit 18)"),
        ("count", 0, "count 0 (limit 18)"),
        ("count", None, "count (limit 18)"),
        ("peak_density", 18.256, "peak density 18.26 (limit 18)"),
        ("wait_s", 612.4, "wait 612 s (limit 18 s)"),
    ],
)
def test_an_alert_speaks_of_whole_people_and_seconds(metric, value, text):
    event = AlertEvent(id="a", event="raised", metric=metric, value=value, threshold=18, at="")
    assert event.describe() == text
