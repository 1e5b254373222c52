from dataclasses import replace

from pipeline.alerts.reminders import ReminderClock
from pipeline.config.services import Notify
from pipeline.messages.alert import AlertEvent

CRUSH = AlertEvent(id="crush", event="raised", metric="count", severity="critical", at="")


def reminders(open_at, every_s):
    clock = ReminderClock()
    due = [(time, clock.due(time, open_at(time), every_s)) for time in range(2000)]
    return [(time, each.id, each.reminder) for time, some in due for each in some]


def test_by_default_a_critical_alert_is_repeated_every_five_minutes_until_it_is_acknowledged():
    warning = replace(CRUSH, id="busy", severity="warning")
    acknowledged = replace(CRUSH, event="acknowledged")
    every_s = Notify(url="json://127.0.0.1/").remind_every
    sent = reminders(lambda time: [warning, CRUSH if time < 1000 else acknowledged], every_s)
    assert sent == [(300, "crush", 1), (600, "crush", 2), (900, "crush", 3)]


def test_zero_turns_reminders_off():
    assert reminders(lambda _: [CRUSH], 0) == []
