"""Four live cameras under seeded faults: `python -m tools.soak [MINUTES] [SEED]`.

Each round, one camera's crowd crosses its alert level while something breaks. The round ends when
that has been mended and the one alert event that is due has arrived. Needs redis-server and
mediamtx.
"""

import contextlib
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil

from pipeline.bench.ours import pss_mb
from pipeline.simulation.rtsp import Publisher, RtspServer
from pipeline.storage.database import query
from tests.support import scenes, wait_until
from tests.support.running import RedisServer, Run

ROUND_S = 28
WARM_UP_SHARE = 1 / 6
RULE = {"above": 30, "for": 1, "clear_for": 2}


def faults(run, redis, server, publisher, settings, rng):
    """Each is a way to break something, and a way to mend it."""

    def send(process, number):
        return lambda: process.send_signal(number)

    def reload(content):
        run.write(content)
        run.process.send_signal(signal.SIGHUP)

    capture = rng.choice(run.children())
    return {
        "camera dies": (publisher.stop, publisher.start),
        "camera mute": (
            lambda: setattr(publisher, "muted", True),
            lambda: setattr(publisher, "muted", False),
        ),
        "server dies": (server.stop, server.start),
        "server stalls": (
            send(server.process, signal.SIGSTOP),
            send(server.process, signal.SIGCONT),
        ),
        "capture crashes": (capture.kill, lambda: None),
        "capture hangs": (capture.suspend, lambda: wait_until(lambda: not capture.is_running())),
        "Redis dies": (redis.stop, redis.start),
        "Redis stalls": (send(redis.process, signal.SIGSTOP), send(redis.process, signal.SIGCONT)),
        "broken reload": (lambda: reload("cameras: ["), lambda: reload(settings)),
    }


def soak(folder, stack, minutes, rng):
    options = {"g": "10", "preset": "ultrafast", "x264-params": "repeat-headers=1"}
    pictures = {count: [scenes.picture(count, n / 10) for n in range(20)] for count in (5, 50)}
    clips = [scenes.encode(folder / f"{n}.mp4", p, options=options) for n, p in pictures.items()]
    redis, server = RedisServer(folder), RtspServer(folder)
    publishers = {name: Publisher(clips[0], server.url(name)) for name in "abcd"}
    cameras = {name: {"source": server.url(name), "alerts": [RULE]} for name in publishers}
    cameras["a"]["overlay"] = "out/a.mp4"
    recordings = {"segment_s": 30, "max_gb": 0.02}
    settings = {
        "redis": redis.url,
        "cameras": cameras,
        "recordings": recordings,
        "offline_alert_s": 5,
    }
    run = Run(folder, settings)
    for part in (redis, server, *publishers.values(), run):
        stack.callback(part.stop)

    due, done, samples, started = [], Counter(), [], time.monotonic()
    while (now := time.monotonic()) - started < 60 * minutes:
        for name in cameras:
            redis.wait_for_counts(name, 8)
        latency = np.median([m["latency_ms"] for name in cameras for m in redis.counts(name)[-6:]])
        samples.append(
            (pss_mb(run.process.pid), psutil.Process(run.process.pid).num_fds(), latency)
        )
        name = rng.choice(list(cameras))
        publisher = publishers[name]
        fault, (spoil, mend) = rng.choice(
            list(faults(run, redis, server, publisher, settings, rng).items())
        )
        is_quiet = publisher.clip == clips[0]
        publisher.clip = clips[is_quiet]
        due.append((name, "raised" if is_quiet else "cleared"))
        time.sleep(rng.uniform(0, 3))
        spoil()
        time.sleep(rng.uniform(1, 12))
        mend()
        done[fault] += 1
        wait_until(lambda: len(redis.alerts("count")) >= len(due))
        time.sleep(max(0, now + ROUND_S - time.monotonic()))

    events = redis.alerts()
    logged = query(
        folder / "state" / "alerts.sqlite", "SELECT id, event FROM events ORDER BY number"
    )
    counts = [m["count"] for name in cameras for m in redis.counts(name)]
    window = max(1, round(WARM_UP_SHARE * len(samples)))
    early, late = np.median(samples[window : 2 * window], 0), np.median(samples[-window:], 0)
    print(f"{done.total()} faults: {dict(done)}")
    print(f"{len(counts)} counts, the lowest {min(counts)}; {len(events)} alert events")
    for label, before, after in zip(("MB", "open files", "ms"), early, late, strict=True):
        print(f"{label}: {before:.1f} after warm-up, {after:.1f} at the end")
    assert [(e["camera"], e["event"]) for e in redis.alerts("count")] == due
    assert [(event["id"], event["event"]) for event in events] == logged
    assert min(counts) > 0
    assert late[0] < 1.05 * early[0]
    assert late[1] <= early[1] + 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        minutes, seed = [*sys.argv[1:], *["30", "0"][len(sys.argv) - 1 :]]
        soak(Path(folder), stack, float(minutes), random.Random(seed))
