import sqlite3

import pytest

from ehnet.errors import InputError
from pipeline.messages.alert import AlertEvent
from pipeline.storage import alert_log
from pipeline.storage.alert_log import AlertLog


def test_a_store_from_a_newer_release_is_refused_untouched(tmp_path):
    sqlite3.connect(tmp_path / "alerts.sqlite").execute("PRAGMA user_version=2").connection.close()
    with pytest.raises(InputError, match="needs a newer crowdwatch"):
        AlertLog(tmp_path)


def test_the_log_drops_only_alerts_that_are_old_closed_and_delivered(tmp_path, monkeypatch):
    monkeypatch.setattr(alert_log, "KEPT_EVENTS", 2)
    log = AlertLog(tmp_path)
    story = ["open raised", "owed raised", "owed cleared", "old raised", "old cleared"]
    for name, event in map(str.split, [*story, "new raised", "new cleared"]):
        log.record(
            AlertEvent(id=name, event=event, metric="count", at=""),
            ["redis"] if name == "owed" else [],
        )
    log.stop(5)
    assert [event.id for event in log.newest(9)] == ["open", "owed", "owed", "new", "new"]
