"""Four live cameras under seeded faults: `python -m tools.soak [MINUTES] [SEED]`.

Each round, one camera's crowd crosses its alert level while something breaks. The round ends when
that has been mended and the alert event that is due has arrived. People are painted dots, so every
count is exact. Needs redis-server and mediamtx.
"""

import contextlib
import http.server
import json
import random
import signal
import sqlite3
import sys
import tempfile
import threading
import time
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from pipeline.simulation.rtsp import Publisher, RtspServer
from pipeline.storage.alert_log import STEPS
from pipeline.storage.database import query
from tests.support import blindings, dot_counter, dots, scenes, wait_until
from tests.support.running import RedisServer, Run

WARM_UP_SHARE = 1 / 6
RULE = {"above": 30, "for": 1, "clear_for": 2}
QUIET, CROWDED = 5, 50
BLINDINGS = {
    "lights out": blindings.lights_out(),
    "cloth": blindings.cloth(),
    "banner": blindings.banner(0.7),
    "lost focus": blindings.defocus(),
    "smoke": blindings.smoke(),
    "knock": blindings.knock(0.45, 0.3),
}


def film(path, people, change=lambda picture, _: picture):
    pictures = [dots.picture(dots.crowd(people, n / 10)) for n in range(20)]
    noisy = [blindings.sensor(change(picture, 1), n) for n, picture in enumerate(pictures)]
    options = {"g": "5", "preset": "ultrafast", "x264-params": "repeat-headers=1"}
    return scenes.encode(path, noisy, options=options)


class Webhook(http.server.ThreadingHTTPServer):
    """Collects the events that it accepts. It answers with `status`, after `delay_s`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            time.sleep(self.server.delay_s)
            if (status := self.server.status) == 200:
                self.server.events.append(json.loads(body["message"]))
            self.send_response_only(status)
            self.end_headers()

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.events, self.status, self.delay_s = [], 200, 0
        threading.Thread(target=self.serve_forever, daemon=True).start()


def changing(thing, name, value):
    return partial(setattr, thing, name, value), partial(setattr, thing, name, getattr(thing, name))


def pausing(process):
    return [partial(process.send_signal, number) for number in (signal.SIGSTOP, signal.SIGCONT)]


def identities(events):
    return [(event["id"], event["event"]) for event in events]


class Soak:
    """A running site, the ways to break it, and the alert events that it owes."""

    def __init__(self, folder, stack, rng):
        self.state, self.rng = folder / "state", rng
        self.clips = {n: film(folder / f"{n}.mp4", n) for n in (QUIET, CROWDED)}
        self.blind = {n: film(folder / f"{n}.mp4", CROWDED, b) for n, b in BLINDINGS.items()}
        self.redis, self.server, self.webhook = RedisServer(folder), RtspServer(folder), Webhook()
        self.publishers = {n: Publisher(self.clips[QUIET], self.server.url(n)) for n in "abcd"}
        cameras = {n: {"source": self.server.url(n), "alerts": [RULE]} for n in self.publishers}
        cameras["a"]["overlay"] = "out/a.mp4"
        channel = {"url": f"json://127.0.0.1:{self.webhook.server_port}/", "format": "json"}
        self.settings = {
            "redis": self.redis.url,
            "cameras": cameras,
            "notify": {"control": channel},
            "recordings": {"segment_s": 30, "max_gb": 0.02},
            "offline_alert_s": 5,
        }
        self.run = Run(folder, self.settings, dot_counter.COMMAND)
        for part in (self.redis, self.server, *self.publishers.values(), self.run):
            stack.callback(part.stop)
        self.due = []
        self.wiped = []
        """What the stream held each time that Redis was emptied."""

    def faults(self, name):
        """Each is a way to break something, and a way to mend it."""
        publisher, capture = self.publishers[name], self.rng.choice(self.run.children())
        return {
            "camera dies": (publisher.stop, publisher.start),
            "camera mute": changing(publisher, "muted", True),
            "server dies": (self.server.stop, self.server.start),
            "server stalls": pausing(self.server.process),
            "capture crashes": (capture.kill, lambda: None),
            "capture hangs": (
                capture.suspend,
                lambda: wait_until(lambda: not capture.is_running()),
            ),
            "Redis dies": (self.redis.stop, self.redis.start),
            "Redis stalls": pausing(self.redis.process),
            "Redis emptied": (self.empty_redis, lambda: None),
            "broken reload": [partial(self.reload, text) for text in ("cameras: [", self.settings)],
            "webhook slow": changing(self.webhook, "delay_s", 6),
            "webhook fails": changing(self.webhook, "status", 503),
            "alert log locked": self.locking("alerts.sqlite"),
            "history locked": self.locking("history.sqlite"),
        }

    def reload(self, content):
        self.run.write(content)
        self.run.process.send_signal(signal.SIGHUP)

    def locking(self, file):
        connection = sqlite3.connect(self.state / file)
        return partial(connection.execute, "BEGIN EXCLUSIVE"), connection.close

    def empty_redis(self):
        entries, _ = self.redis.client.pipeline().xrange("crowdwatch:alerts").flushall().execute()
        self.wiped.append([json.loads(fields["json"]) for _, fields in entries])
        still_open = self.open_alerts()
        wait_until(lambda: still_open <= {event["id"] for event in self.redis.alerts()})

    def events(self, metric=None):
        """Every event that has been in the stream, once and in order."""
        events = [event for stream in (*self.wiped, self.redis.alerts()) for event in stream]
        distinct = dict(zip(identities(events), events, strict=True)).values()
        return [event for event in distinct if metric in (None, event["metric"])]

    def open_alerts(self, metric=None):
        last = dict(identities(self.events(metric)))
        return {alert_id for alert_id, kind in last.items() if kind == "raised"}

    def is_crowded(self, name):
        return self.due.count((name, "raised")) > self.due.count((name, "cleared"))

    def cross_level(self, name):
        is_crowded = self.is_crowded(name)
        self.publishers[name].clip = self.clips[QUIET if is_crowded else CROWDED]
        self.due.append((name, "cleared" if is_crowded else "raised"))

    def settle(self):
        """Waits until the events that are due have come, and every camera is well."""
        wait_until(lambda: len(self.events("count")) >= len(self.due), 60)
        for name in self.publishers:
            self.redis.wait_for_counts(name, 8)
        wait_until(lambda: not self.open_alerts("health"))
        assert [(event["camera"], event["event"]) for event in self.events("count")] == self.due

    def strike(self, fault, name):
        spoil, mend = self.faults(name)[fault]
        self.cross_level(name)
        time.sleep(self.rng.uniform(0, 3))
        spoil()
        time.sleep(self.rng.uniform(1, 12))
        mend()

    def blind_a_crowd(self, blinding, name, meanwhile=lambda: None):
        """The crowd's alert must stay open until the view is back and the crowd has gone."""
        if not self.is_crowded(name):
            self.cross_level(name)
            self.settle()
        before = len(self.events())
        self.publishers[name].clip = self.blind[blinding]
        wait_until(lambda: len(self.events()) > before)
        meanwhile()
        time.sleep(2 * RULE["clear_for"])
        told = [(e["camera"], e["metric"], e["event"]) for e in self.events()[before:]]
        assert told[0] == (name, "health", "raised"), (blinding, told)
        assert (name, "count", "cleared") not in told, (blinding, told)
        self.cross_level(name)

    def restart(self, name):
        """Returns once that camera's fault has been found again."""
        # A webhook rightly gets an event again if the kill comes before its reply has been noted.
        wait_until(
            lambda: not query(self.state / "alerts.sqlite", STEPS, "SELECT id FROM undelivered")
        )
        self.run.kill()
        before = len(self.redis.heard(f"status:{name}"))
        self.run.start()
        wait_until(
            lambda: "degraded" in [s["state"] for s in self.redis.heard(f"status:{name}")[before:]]
        )

    def measure(self):
        recent = [m["latency_ms"] for name in self.publishers for m in self.redis.counts(name)[-6:]]
        process = psutil.Process(self.run.process.pid)
        # Shared pages are left out, since their share depends on what else the machine runs.
        memory = [each.memory_info() for each in (process, *self.run.children())]
        return sum(m.rss - m.shared for m in memory) / 1e6, process.num_fds(), np.median(recent)

    def check_deliveries(self):
        events = identities(self.events())
        wait_until(lambda: len(self.webhook.events) >= len(events), 60)
        statement = "SELECT id, event FROM events ORDER BY number"
        assert query(self.state / "alerts.sqlite", STEPS, statement) == events
        received, owed = Counter(identities(self.webhook.events)), Counter(events)
        assert received == owed, f"doubled: {received - owed}, lost: {owed - received}"
        for stream in (*self.wiped, self.redis.alerts()):
            assert len(set(identities(stream))) == len(stream)


def soak(site, minutes):
    names, deck, done, samples = list(site.publishers), [], Counter(), []
    site.settle()
    started = time.monotonic()
    while time.monotonic() - started < 60 * minutes:
        name = site.rng.choice(names)
        if not deck:
            deck = [*site.faults(name), *BLINDINGS]
            site.rng.shuffle(deck)
        done[fault := deck.pop()] += 1
        print(f"{time.monotonic() - started:.0f} s: {fault}", end="", flush=True)
        (site.blind_a_crowd if fault in BLINDINGS else site.strike)(fault, name)
        site.settle()
        samples.append(site.measure())
        print(f", then {samples[-1][0]:.1f} MB")
    # This comes last, since a restart would hide a leak.
    site.blind_a_crowd("cloth", "a", meanwhile=partial(site.restart, "a"))
    done["kill -9 under a cloth"] += 1
    site.settle()

    counts = [m["count"] for name in names for m in site.redis.counts(name) if not m["degraded"]]
    window = max(1, round(WARM_UP_SHARE * len(samples)))
    early, late = np.median(samples[window : 2 * window], 0), np.median(samples[-window:], 0)
    print(f"{done.total()} faults of {len(done)} kinds; {len(site.events())} alert events")
    print(f"{len(counts)} counts that were not degraded: {dict(Counter(counts))}")
    for label, before, after in zip(("private MB", "open files", "ms"), early, late, strict=True):
        print(f"{label}: {before:.1f} after warm-up, {after:.1f} at the end")
    site.check_deliveries()
    assert set(counts) == {QUIET, CROWDED}
    assert late[0] < 1.05 * early[0]
    assert late[1] <= early[1] + 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        minutes, seed = [*sys.argv[1:], *["30", "0"][len(sys.argv) - 1 :]]
        soak(Soak(Path(folder), stack, random.Random(seed)), float(minutes))
