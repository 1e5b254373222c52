"""Notifications to real receivers on loopback that are slow, refuse or go away."""

import http.server
import json
import signal
import socketserver
import threading
import time
from dataclasses import replace

import pytest

from pipeline.config.services import Notify
from pipeline.messages.alert import AlertEvent
from pipeline.runtime.embedded_redis import free_port
from pipeline.sinks import notification
from pipeline.sinks.delivery_error import diagnose
from pipeline.sinks.notification import NotificationSink
from pipeline.storage.alert_log import AlertLog
from tests.support import wait_until
from tests.support.mosquitto import Mosquitto


def event_of(words):
    alert_id, kind = words.split()
    return AlertEvent(id=alert_id, event=kind, metric="count", threshold=1, at="now")


@pytest.fixture
def notify(tmp_path, cleanup):
    """Starts a channel whose log holds these events, such as "a raised", as undelivered."""

    def start(url, *story, open_alerts=dict, **settings):
        earlier = AlertLog(tmp_path)
        for words in story:
            earlier.record(event_of(words), ["notify:ops"])
        earlier.stop(5)
        log = AlertLog(tmp_path)
        sink = NotificationSink("ops", Notify(url=url, format="json", **settings), log, open_alerts)
        cleanup(log.stop, 5)
        cleanup(sink.stop, 5)
        return sink

    return start


@pytest.fixture
def receiver(http_server):
    """Starts a webhook that replies with `status_for(words)`, and returns its URL and requests."""

    def start(status_for):
        requests = []

        class Receiver(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                event = json.loads(body["message"])
                requests.append(f"{event['id']} {event['event']}")
                self.send_response(status_for(requests[-1]))
                self.end_headers()

        return f"json://127.0.0.1:{http_server(Receiver).server_port}/t0ken", requests

    return start


def test_a_webhook_that_takes_over_four_seconds_gets_each_event_once(notify, receiver):
    url, requests = receiver(lambda _: time.sleep(4.5) or 200)
    sink = notify(url, "a raised", "a cleared")
    wait_until(lambda: not sink.unsent_alerts)
    assert (requests, sink.fault) == (["a raised", "a cleared"], None)


def test_a_refused_event_is_given_up_and_shown_until_another_arrives(notify, receiver, caplog):
    url, requests = receiver(lambda words: 400 if words == "a raised" else 200)
    sink = notify(url, "a raised")
    fault = "the notification 'ops': sending failed for good: it answered HTTP 400 Bad Request"
    assert wait_until(lambda: sink.fault) == fault
    sink.on_alert(event_of("a cleared"))
    wait_until(lambda: sink.fault is None)
    assert requests == ["a raised", "a cleared"]
    assert f"{fault} [raised a]" in caplog.messages


@pytest.mark.parametrize("status", [429, 503])
def test_a_short_outage_keeps_the_order(notify, receiver, status):
    statuses = iter([status, status])
    url, requests = receiver(lambda _: next(statuses, 200))
    sink = notify(url, "a raised", "b raised", "a cleared")
    wait_until(lambda: not sink.unsent_alerts)
    assert requests == ["a raised"] * 3 + ["b raised", "a cleared"]


def test_an_event_that_keeps_failing_lets_other_alerts_pass_and_is_given_up_at_last(
    notify, receiver, monkeypatch
):
    monkeypatch.setattr(notification, "MAX_TRIES", 4)
    url, requests = receiver(lambda words: 500 if words == "a raised" else 200)
    sink = notify(url, "a raised", "a cleared", "b raised")
    wait_until(lambda: not sink.unsent_alerts)
    assert requests == ["a raised"] * 3 + ["b raised", "a raised", "a cleared"]


def test_a_webhook_that_never_answers_is_named(notify, receiver, cleanup):
    released = threading.Event()
    url, _ = receiver(lambda _: released.wait() and 200)
    sink = notify(f"{url}?rto=0.2", "a raised")
    cleanup(released.set)
    assert wait_until(lambda: sink.fault).endswith("tried again: it did not answer in time")


def test_a_backlog_goes_to_the_mended_url_and_is_no_stall(notify, receiver):
    sink = notify(f"json://127.0.0.1:{free_port()}/t0ken", *(f"{n} raised" for n in range(12)))
    assert wait_until(lambda: sink.fault).endswith("tried again: connection refused")
    stalls = []
    url, requests = receiver(lambda _: stalls.append(sink.is_stuck) or time.sleep(0.5) or 200)
    sink.stuck_after_s, sink.settings = 4, Notify(url=url, format="json")
    wait_until(lambda: sink.fault is None)
    assert requests == [f"{n} raised" for n in range(12)]
    assert stalls == [False] * 12


@pytest.fixture
def mail_server(cleanup):
    """An SMTP server. `replies` holds what it says to each recipient before it accepts them."""
    delivered, replies = [], {}

    class Session(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 ready\r\n")
            for line in self.rfile:
                code = 250
                if line.lower().startswith(b"rcpt"):
                    name = line.decode().partition("<")[2].partition("@")[0]
                    code = (replies.get(name) or [250]).pop(0)
                elif line.lower().startswith(b"data"):
                    self.wfile.write(b"354 go on\r\n")
                    text = b"".join(iter(self.rfile.readline, b".\r\n")).decode()
                    delivered.append((name, "cleared" if "cleared" in text else "raised"))
                self.wfile.write(b"%d so\r\n" % code)

    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Session)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    cleanup(server.server_close)
    cleanup(server.shutdown)
    return server.server_address[1], replies, delivered


def test_recipients_who_refuse_or_defer_neither_block_nor_double_the_mail_of_others(
    notify, mail_server, caplog
):
    port, replies, delivered = mail_server
    replies.update(gone=[550, 550], later=[450])
    to = ",".join(f"{name}@example.org" for name in ("gone", "good", "later"))
    sink = notify(f"mailto://127.0.0.1:{port}?from=cw@example.org&to={to}", "a raised", "a cleared")
    wait_until(lambda: not sink.unsent_alerts)
    assert delivered == [(who, what) for who in ("good", "later") for what in ("raised", "cleared")]
    assert caplog.text.count("sending to recipient 1 failed for good: it answered SMTP 550") == 2


def test_mqtt_gets_json_and_an_event_that_the_broker_lost_is_sent_again(notify, tmp_path, cleanup):
    broker = Mosquitto(tmp_path)
    cleanup(broker.stop)
    threads = threading.active_count()
    broker.process.send_signal(signal.SIGSTOP)
    sink = notify(f"mqtt://127.0.0.1:{broker.port}/site/alerts", "a raised", "a cleared")
    assert wait_until(lambda: sink.fault).endswith("the broker did not confirm it; check the login")
    sink.stop(30)
    assert len(sink.unsent_alerts) == 2
    broker.stop()
    broker.start()
    sink = notify(sink.settings.url)
    wait_until(lambda: len(broker.messages) >= 2 and not sink.unsent_alerts)
    assert [(topic, AlertEvent.from_json(text)) for topic, text in broker.messages] == [
        ("site/alerts", event_of(words)) for words in ("a raised", "a cleared")
    ]
    # What is left are the two logs and the second sink, and no connection's thread.
    wait_until(lambda: threading.active_count() <= threads + 3)


def test_reminders_do_not_pile_up_while_a_channel_is_down(notify, webhook):
    port, raised = free_port(), replace(event_of("a raised"), severity="critical")
    url = f"json://127.0.0.1:{port}/"
    sink = notify(url, open_alerts=lambda: {"a": raised}, remind_every=0.1)
    wait_until(lambda: [event.reminder > 3 for event in sink.unsent_alerts.copy()] == [True])
    received = webhook(port)
    first = json.loads(wait_until(lambda: received)[0][1])
    assert first.pop("reminder") > 3
    assert first == raised.to_dict()


def test_an_unknown_cause_is_quoted_without_the_words_of_the_url():
    entries = [("WARNING", "No room Xy%7A or xyz for s3cret."), ("DEBUG", "Payload: error=404")]
    error = diagnose(entries, "chat://s3cret@host/Xy%7A")
    assert (str(error), error.outlook.name) == ("No room …%… or … for ….", "FAILED")
