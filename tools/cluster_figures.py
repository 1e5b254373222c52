"""The figures of docs/cluster.md: `python -m tools.cluster_figures [PART…]`.

The parts are failover, cost, overload, scale and head. All run on this machine, in a network
namespace that has only loopback. Needs redis-server and mediamtx.
"""

import os
import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil

from pipeline.bench.clips import Footage, make_clip
from pipeline.bench.suites import heading, row
from pipeline.simulation.rtsp import Publisher, RtspServer
from pipeline.storage.database import query
from pipeline.storage.history_format import LIVE_STEPS
from tests.support import ROOT, scenes, wait_until
from tests.support.cluster import Cluster, is_isolated, isolated, processes, send
from tests.support.running import RedisServer, Run, call
from tools import replay

SECONDS = 16


class Rig:
    """A Redis, a cluster if `cpus` names its nodes, and runs on them."""

    def __init__(self, stack, *cpus):
        self.stack, self.folder = stack, Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.redis, self.cluster = RedisServer(self.folder), None
        stack.callback(self.redis.stop)
        if cpus:
            self.cluster = Cluster(cpus[0])
            stack.callback(self.cluster.stop)
            self.others = [self.cluster.add(count) for count in cpus[1:]]

    def cameras(self, clip, count, **settings):
        server = RtspServer(self.folder)
        self.stack.callback(server.stop)
        for n in range(count):
            self.stack.callback(Publisher(clip, server.url(f"c{n}")).stop)
        return {f"c{n}": {"source": server.url(f"c{n}"), **settings} for n in range(count)}

    def run(self, settings, **options):
        if self.cluster:
            options["arguments"] = ["--cluster", self.cluster.address]
            options["env"] = self.cluster.environment
        run = Run(self.folder, {"redis": self.redis.url, **settings}, **options)
        self.stack.callback(run.kill)
        return run

    def rates(self, names, settle_s):
        wait_until(lambda: all(self.redis.key(f"latest:{name}") for name in names), 120)
        time.sleep(settle_s)
        before = np.array([len(self.redis.counts(name)) for name in names])
        time.sleep(SECONDS / 2)
        return ([len(self.redis.counts(name)) for name in names] - before) / (SECONDS / 2)


def failover(_):
    yield heading("Of two nodes, one is", "longest gap in a camera's counts, s", "zeros", "events")
    for name, number in (("killed", signal.SIGKILL), ("frozen", signal.SIGSTOP)):
        with ExitStack() as stack:
            rig = Rig(stack, 1, 1)
            clip = scenes.clip(rig.folder / "crowd.mp4", lambda time: 50, seconds=2)
            cameras = rig.cameras(clip, 4, alerts=[{"above": 30}])
            rig.run({"cameras": cameras})
            wait_until(lambda rig=rig: len(rig.redis.alerts()) == 4, 60)
            send(rig.others[0], number)
            time.sleep(1)
            for camera in cameras:
                rig.redis.wait_for_counts(camera, 15)
            counts = [rig.redis.counts(camera) for camera in cameras]
            gap_s = max(np.diff([m["heard_at"] for m in each]).max() for each in counts)
            zeros = sum(m["count"] == 0 for each in counts for m in each)
            yield row(name, float(gap_s), zeros, len(rig.redis.alerts()))


def cost(clip):
    yield heading("Two 720p files, every frame", "frames/s")
    for name, cpus in [("No cluster", ()), ("One node", (2,)), ("Two nodes", (1, 1))] * 2:
        with ExitStack() as stack:
            rig = Rig(stack, *cpus)
            cameras = {name: {"source": str(clip), "fps": "all"} for name in "ab"}
            rig.run({"cameras": cameras})
            yield row(name, float(rig.rates(cameras, 2).sum()))


def overload(clip):
    yield heading("Two nodes, 720p RTSP, 25 frames/s asked", "slowest", "fastest", "say overloaded")
    with ExitStack() as stack:
        rig = Rig(stack, 1, 1)
        # A core each, as on separate machines. Sharing both, one node can starve the other.
        for node, core in zip(rig.cluster.nodes, os.sched_getaffinity(0), strict=False):
            for process in processes(node):
                process.cpu_affinity([core])
        cameras = rig.cameras(clip, 6, fps="all")
        rig.run({"cameras": cameras})
        rates = rig.rates(cameras, 20)
        told = sum(rig.redis.key(f"status:{name}")["overloaded"] for name in cameras)
        yield row(f"{len(cameras)} cameras", float(rates.min()), float(rates.max()), told)


def scale(_):
    columns = ("counts/s", "p95 ms", "in history", "alert events", "cores", "MB", "history MB/day")
    yield heading("Cameras, replayed", *columns)
    for count in (10, 100, 1000):
        with ExitStack() as stack:
            rig = Rig(stack, 0, 1)
            run = rig.run(replay.site(count), command=replay.COMMAND, cwd=ROOT)
            wait_until(lambda rig=rig, count=count: rig.redis.key(f"latest:c{count - 1}"), 120)
            time.sleep(5)
            coordinator = psutil.Process(run.process.pid)
            coordinator.cpu_percent()
            started = int(time.time())
            while time.time() < started + SECONDS + 1:
                for path in ("cameras", "groups", "alerts?only_open=true", "faults"):
                    assert call(run, f"/api/{path}")[0] == 200
                time.sleep(0.4)
            cores, memory = coordinator.cpu_percent() / 100, coordinator.memory_info().rss
            run.stop()
            counts = [m for channel, m in rig.redis.messages if ":counts:" in channel]
            timed = [m["latency_ms"] for m in counts if 0 <= m["heard_at"] - started - 1 < SECONDS]
            history = rig.folder / "state" / "history.sqlite"
            whole = "counts JOIN series ON series = number WHERE zone = '' AND grp = ''"
            ((stored, seconds),) = query(
                history, LIVE_STEPS, f"SELECT sum(frames), count(*) FROM {whole}"
            )
            yield row(
                *(f"{count:,}", round(len(timed) / SECONDS), round(np.percentile(timed, 95))),
                *(f"{stored / len(counts):.1%}", len(rig.redis.alerts()), f"{cores:.2f}"),
                round(memory / 1e6),
                round(history.stat().st_size / 1e6 * 86400 / (seconds / count)),
            )


def head(_):
    yield heading("The head node is killed", "counts go on for, s", "exit after, s", "exit status")
    with ExitStack() as stack:
        rig = Rig(stack, 0, 1)
        clip = scenes.clip(rig.folder / "crowd.mp4", lambda time: 50, seconds=2)
        run = rig.run({"cameras": rig.cameras(clip, 1)})
        rig.redis.wait_for_counts("c0")
        send(rig.cluster.head, signal.SIGKILL)
        killed = time.time()
        status = run.process.wait(300)
        last = rig.redis.counts("c0")[-1]["heard_at"]
        yield row("", last - killed, time.time() - killed, status)


if __name__ == "__main__":
    if not is_isolated():
        os.execvp("unshare", isolated(sys.executable, "-m", __spec__.name, *sys.argv[1:]))
    parts = {part.__name__: part for part in (failover, cost, overload, scale, head)}
    with tempfile.TemporaryDirectory() as clips:
        footage = make_clip(Footage(), Path(clips), 3000)
        for chosen in sys.argv[1:] or parts:
            for line in parts[chosen](footage):
                print(line, flush=True)
            print()
