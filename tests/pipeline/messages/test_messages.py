import json
import math
import re
from dataclasses import replace

import pytest
from pydantic import TypeAdapter

from pipeline.alerts.manager import AlertKey
from pipeline.messages.alert import AlertEvent
from pipeline.messages.count import CountMessage, CountReading
from pipeline.messages.group import GroupMessage
from pipeline.messages.status import StatusMessage
from tests.support import ROOT

RAISED = AlertEvent(id="1", event="raised", camera="gate", metric="density", threshold=4, at="now")


@pytest.mark.parametrize(
    ("kind", "heading"),
    [
        (CountMessage, "Counts"),
        (StatusMessage, "Status"),
        (GroupMessage, "Groups"),
        (AlertEvent, "Alerts"),
    ],
)
def test_the_manual_describes_every_field(kind, heading):
    section = (ROOT / "docs" / "redis.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")
    schema = TypeAdapter(kind).json_schema(mode="serialization")
    fields = {
        name for part in [schema, *schema.get("$defs", {}).values()] for name in part["properties"]
    }
    assert fields - set(re.findall(r"`(\w+)`", section[0])) <= {"schema"}


def test_numbers_are_rounded_and_those_that_json_lacks_are_null():
    reading = CountReading(
        count=3, smoothed_count=1 / 3, rise_per_min=math.nan, time_to_limit=math.inf
    )
    assert reading.to_json() == (
        '{"count": 3, "smoothed_count": 0.333333, "rise_per_min": null, "time_to_limit": null}'
    )


def test_an_alert_has_a_note_only_once_it_is_acknowledged():
    assert "note" not in RAISED.to_dict()
    assert replace(RAISED, event="acknowledged", note="").to_dict()["note"] == ""


def test_a_stored_alert_matches_its_rule_however_many_digits_the_level_has():
    stored = AlertEvent.from_json(replace(RAISED, threshold=10 / 3).to_json())
    assert AlertKey.of(stored) == AlertKey("gate", metric="density", threshold=10 / 3)


def test_fields_from_a_later_release_are_ignored():
    assert AlertEvent.from_json(json.dumps(RAISED.to_dict() | {"new": 1})) == RAISED


def test_a_path_that_is_not_utf_8_can_be_published():
    status = StatusMessage(
        camera="a",
        state="offline",
        reason="T\udcfcr.yaml:3",
        at="",
        since="",
        fps=0,
        overloaded=False,
        faults=["T\udcfcr/state"],
    )
    assert StatusMessage.from_json(status.to_json().encode().decode()) == status
