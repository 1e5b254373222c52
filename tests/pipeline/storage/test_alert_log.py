import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from ehnet.errors import InputError
from pipeline.messages.alert import AlertEvent
from pipeline.storage import alert_log
from pipeline.storage.alert_log import AlertLog
from pipeline.storage.database import query
from tests.support import wait_until
from tools.save_state import STATES


def test_a_store_from_a_newer_release_is_refused_untouched(tmp_path):
    sqlite3.connect(tmp_path / "alerts.sqlite").execute("PRAGMA user_version=3").connection.close()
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


def test_a_locked_log_is_read_whole_and_written_when_it_is_free(tmp_path):
    raised = AlertEvent(id="a", event="raised", metric="count", at="")
    log = AlertLog(tmp_path)
    log.record(raised, ["redis"])
    log.stop(5)
    with closing(sqlite3.connect(tmp_path / "alerts.sqlite")) as other:
        other.execute("BEGIN EXCLUSIVE")
        log = AlertLog(tmp_path)
        assert log.left_open == log.undelivered("redis") == [raised]
        log.record(replace(raised, event="cleared"), [])
        assert wait_until(lambda: log.fault).endswith("database is locked")
    wait_until(lambda: log.fault is None)
    log.stop(5)
    assert [event.event for event in log.newest(1)] == ["raised", "cleared"]


def test_a_damaged_event_does_not_hide_the_others(tmp_path):
    events = [AlertEvent(id=name, event="raised", metric="count", at="") for name in "ab"]
    log = AlertLog(tmp_path)
    for event in events:
        log.record(event, [])
    log.stop(5)
    with closing(sqlite3.connect(tmp_path / "alerts.sqlite")) as other, other:
        other.execute("UPDATE events SET json = '{' WHERE id = 'a'")
    log = AlertLog(tmp_path)
    log.stop(5)
    assert log.left_open == events[1:]


def texts(story):
    return [note.text for note in story.notes]


def test_notes_add_up_in_memory_and_on_disk_and_go_with_their_alert(tmp_path, monkeypatch):
    raised = AlertEvent(id="a", event="raised", metric="count", at="2027")
    log = AlertLog(tmp_path)
    log.record(raised, [])
    for text in ("one", "two", "two", "one"):
        log.add_note("a", text)
    assert texts(log.open_stories["a"]) == ["one", "two", "one"]
    log.stop(5)

    log = AlertLog(tmp_path)
    assert texts(log.open_stories["a"]) == ["one", "two", "one"]
    log.record(replace(raised, event="cleared"), [])
    assert log.add_note("a", "afterwards").wait(20)
    assert log.open_stories == {}
    assert texts(log.story("a")) == ["one", "two", "one", "afterwards"]
    assert alert_log.notes_between(tmp_path, "2026", "2028") == {"a": list(log.story("a").notes)}

    monkeypatch.setattr(alert_log, "KEPT_EVENTS", 1)
    log.record(replace(raised, id="b"), [])
    log.stop(5)
    assert log.story("a") is None
    assert query(log.path, alert_log.STEPS, "SELECT * FROM notes") == []


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_log_of_format_1_keeps_every_row_and_takes_notes(release, tmp_path):
    path = shutil.copyfile(STATES / release / "state" / "alerts.sqlite", tmp_path / "alerts.sqlite")

    def contents():
        statements = ("SELECT * FROM events", "SELECT * FROM undelivered", "PRAGMA user_version")
        return [query(path, alert_log.STEPS, statement) for statement in statements]

    *rows, version = contents()
    assert (len(rows[0]), version) == (7, [(1,)])
    assert alert_log.notes_between(tmp_path, "2000", "2100") == {}
    log = AlertLog(tmp_path)
    alert_id = log.left_open[0].id
    log.add_note(alert_id, "after the upgrade")
    log.stop(5)
    assert contents() == [*rows, [(2,)]]
    assert texts(log.newest_stories(9)[alert_id]) == ["after the upgrade"]
