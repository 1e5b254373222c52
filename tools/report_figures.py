"""Times reports of a month for 50 cameras: `python -m tools.report_figures [FOLDER]`.

One made-up day of one camera goes through the real writer, and is then copied to every day and
camera. Rows of single seconds are copied only for the first and last hour, since these reports
read no others. The site and its pages stay in FOLDER, if one is given. Then it runs a recording,
and one that is ten times as long, to compare their memory.
"""

import math
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import av
import numpy as np
import yaml

from pipeline.messages.alert import AlertEvent
from pipeline.messages.base import timestamp
from pipeline.storage.alert_log import AlertLog
from pipeline.storage.heat import Places
from pipeline.storage.history import HistoryWriter, Sample
from pipeline.storage.history_format import FILE, Series
from tests.support import dot_counter
from tests.support.doors import DOOR, walkers
from tests.support.running import COMMAND

CAMERAS, DAYS, DAY_S = 50, 31, 86400
START = int(datetime.fromisoformat("2026-12-01T00:00+01:00").timestamp())
NAMES = [f"gate{n + 1:02}" for n in range(CAMERAS)]


def one_day(camera):
    """A crowd that peaks in the evening, with an outage of 20 minutes."""
    rng, inside = np.random.default_rng(0), 0
    for second in (*range(9 * 3600), *range(9 * 3600 + 1200, DAY_S)):
        busy, leaving = (math.exp(-(((second / 3600 - hour) / 2) ** 2)) for hour in (19, 21))
        at, people = START + second, int(rng.poisson(2 + 40 * busy))
        entered, exited = int(rng.poisson(0.2 * busy)), int(rng.poisson(0.2 * leaving))
        inside = max(0, inside + entered - exited)
        crossings = {"entered": entered, "exited": exited}
        yield Sample(Series(camera), at, people + 5)
        crowd = (at, people, people / 20, people / 14)
        yield Sample(Series(camera, "queue"), *crowd, dwell_s=300 * busy, wait_s=420 * busy)
        yield Sample(Series(camera, line="door"), at, **crossings)
        yield Sample(Series(group="hall"), at, inside, **crossings, inside=inside)
        if second % 20 == 0:
            places = [*rng.normal((0.3, 0.7), 0.08, (people, 2)), *rng.random((5, 2))]
            yield Places(Series(camera), at, 16 / 9, places)


def write_history(state):
    writer = HistoryWriter(state, 2 * DAYS)
    for item in one_day(NAMES[0]):
        while len(writer.queue) > 100_000:
            time.sleep(0.1)
        writer.put(item)
    writer.stop(None)
    with closing(sqlite3.connect(state / FILE)) as file:
        while file.execute("SELECT 1 FROM unsummed").fetchall():
            HistoryWriter(state, 2 * DAYS).stop(None)
        copies = [(n, n) for (n,) in file.execute("SELECT number FROM series")]
        own = file.execute("SELECT number, zone, line FROM series WHERE grp = ''").fetchall()
        for name in NAMES[1:]:
            for number, zone, line in own:
                add = "INSERT INTO series VALUES (NULL, ?, ?, '', ?)"
                copies.append((number, file.execute(add, (name, zone, line)).lastrowid))
        for source, target in copies:
            for day in range(source == target, DAYS):
                copy_day(file, source, target, day)
        file.commit()


def copy_day(file, source, target, day):
    hour = {0: 0, DAYS - 1: 23}.get(day)
    for table in ("summaries", "stretches", "heat", *(["counts"] if hour is not None else [])):
        shift = {"series": "?2", "second": "second + ?3", "last": "last + ?3"}
        names = [row[1] for row in file.execute(f"PRAGMA table_info({table})")]
        columns = [shift.get(n, f"{n} - ?3" if n.endswith("_peak") else n) for n in names]
        first, length_s = (START + 3600 * hour, 3600) if table == "counts" else (START, DAY_S)
        spans = "span IN (60, 900) AND" if table == "summaries" else ""
        file.execute(
            f"INSERT INTO {table} SELECT {', '.join(columns)} FROM {table} "
            f"WHERE series = ?1 AND {spans} second >= ?4 AND second < ?4 + ?5",
            (source, target, day * DAY_S, first, length_s),
        )


def write_alerts(state):
    """One a day for each camera."""
    log = AlertLog(state)
    for day in range(DAYS):
        for n, name in enumerate(NAMES):
            about = {"id": f"{day}-{n}", "camera": name, "metric": "count", "threshold": 55}
            about |= {"value": 58, "severity": "warning" if n % 10 else "critical"}
            for event, after_s in (("raised", 0), ("acknowledged", 20 + n), ("cleared", 900)):
                at = timestamp(START + day * DAY_S + 19 * 3600 + after_s)
                log.record(AlertEvent(event=event, at=at, **about), [])
    log.stop(None)


def write_site(folder):
    queue = {"polygon": [[0.1, 0.5], [0.5, 0.5], [0.5, 0.95], [0.1, 0.95]], "area_m2": 20}
    camera = {
        "source": "rtsp://192.0.2.10/",
        "zones": {"queue": queue},
        "lines": {"door": {"points": [[0.55, 0.4], [0.9, 0.4]]}},
        "alerts": [{"above": 55}],
    }
    hall = {"doors": [f"{NAMES[0]}/door"], "capacity": 1000}
    site = {"timezone": "Europe/Berlin", "cameras": dict.fromkeys(NAMES, camera)}
    (folder / "cameras.yaml").write_text(yaml.safe_dump(site | {"groups": {"hall": hall}}))
    write_history(folder / "state")
    write_alerts(folder / "state")


def measure_recording(folder, minutes):
    """Runs a recording of dots at a door, with the counter that finds dots, and reports on it."""
    (folder := folder / f"{minutes} min").mkdir(exist_ok=True)
    clip = repeated(walkers(folder / "walk.mp4", 4, -3), folder / "gate.mp4", 10 * minutes)
    gate = {"source": str(clip), "starts_at": "2026-12-31 22:40", "lines": DOOR}
    site = {"redis": "embedded", "cameras": {"gate": gate}}
    site["groups"] = {"hall": {"doors": ["gate/door"]}}
    (folder / "cameras.yaml").write_text(yaml.safe_dump(site))
    measure(folder, f"run of {minutes} min", program=[*dot_counter.COMMAND, "run"])
    measure(folder, "its report with page", "--html", folder / "page.html")


def repeated(clip, path, times):
    with av.open(path, "w") as output, av.open(clip) as source:
        video = source.streams.video[0]
        stream = output.add_stream_from_template(video)
        for n in range(times):
            source.seek(0)
            for packet in source.demux(video):
                if packet.dts is not None:
                    packet.pts += n * video.duration
                    packet.dts += n * video.duration
                    packet.stream = stream
                    output.mux(packet)
    return path


def measure(folder, title, *options, program=(*COMMAND, "report")):
    command = [*program, folder / "cameras.yaml", *options]
    started, before, peak_kb = time.monotonic(), os.times(), 0
    with (folder / f"{title}.csv").open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        # The peak that `wait4` gives would start from that of this process.
        status = Path(f"/proc/{process.pid}/status").read_text()
        peak_kb = next(map(int, re.findall(r"VmHWM:\s+(\d+)", status)), peak_kb)
        time.sleep(0.02)
    assert process.returncode == 0, command
    wall_s, cpu_s = time.monotonic() - started, sum(os.times()[2:4]) - sum(before[2:4])
    print(f"| {title} | {wall_s:.1f} s | {cpu_s:.1f} s | {peak_kb * 1.024e-3:.0f} MB |")


def main(folder):
    folder.mkdir(exist_ok=True)
    if not (folder / "cameras.yaml").exists():
        write_site(folder)
    print("| Report | Wall time | CPU time | Memory |\n|---|---|---|---|")
    measure(folder, "month")
    for title, end in (("day", "2026-12-02"), ("week", "2026-12-08"), ("month", "2027-01-01")):
        measure(folder, f"{title} with page", "--to", end, "--html", folder / f"{title}.html")
    for minutes in (1, 10):
        measure_recording(folder, minutes)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1] if sys.argv[1:] else temporary))
