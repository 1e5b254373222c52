"""What a wall of cameras costs: `python -m tools.wall_figures [CAMERAS] [FPS]`.

One run counts that many simulated RTSP cameras with the real model. A 1920 x 1080 wall in Chromium
is opened and closed by turns, on the same machine. The default rate overloads two cores, so that
whatever the wall takes is lost to counting. On a busy machine, trust only the CPU times.
"""

import signal
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from playwright.sync_api import sync_playwright
from prometheus_client.parser import text_string_to_metric_families

from pipeline.simulation.rtsp import Publisher, RtspServer
from tests.support import scenes, wait_until
from tests.support.browsing import QUIET, find_chromium
from tests.support.running import Run, call

ROUNDS, ROUND_S = 4, 15
SOURCE_RATE = 5
STARTED_TOGETHER = 4
FRAMES_METRIC = "crowdwatch_frames_analysed_total"
WATCH = """() => {
    window.seen = {old: [], lost: 0, stalls: [0]};
    let last = performance.now();
    setInterval(() => {
        seen.stalls.push(performance.now() - last - 250);
        last = performance.now();
        seen.old.push(document.querySelectorAll(".old").length);
        seen.lost += !document.getElementById("lost").hidden;
    }, 250);
}"""
OPEN_A_CAMERA = """() => new Promise((resolve) => {
    const from = performance.now();
    const check = () => document.querySelector(".page .view:not(.old)")
        ? resolve(performance.now() - from) : requestAnimationFrame(check);
    document.querySelector(".tile").click();
    check();
})"""


class Tally(NamedTuple):
    """Seconds, frames counted, and CPU seconds of the run, its dashboard and the browser."""

    seconds: float
    frames: float
    run_s: float
    dashboard_s: float
    browser_s: float


def cpu_s(processes):
    total = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:2])
    return total


def dashboard_cpu_s(process):
    """Counting runs at the priority that the process began with, and the dashboard does not."""
    usual = process.nice()
    counting = 0.0
    for thread in process.threads():
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(thread.id).nice() != min(19, usual + 5):
                counting += thread.user_time + thread.system_time
    return cpu_s([process]) - counting


def tally(run):
    families = text_string_to_metric_families(call(run, "/metrics")[1].decode())
    frames = sum(s.value for f in families for s in f.samples if s.name == FRAMES_METRIC)
    process = psutil.Process(run.process.pid)
    browser = [p for p in psutil.Process().children(recursive=True) if "chrom" in p.name()]
    used = cpu_s([process, *run.children()]), dashboard_cpu_s(process), cpu_s(browser)
    return Tally(time.monotonic(), frames, *used)


def one_round(run):
    before = tally(run)
    time.sleep(ROUND_S)
    return Tally(*(after - start for start, after in zip(before, tally(run), strict=True)))


def start_site(stack, folder, cameras, fps):
    pictures = [scenes.picture(50, n / SOURCE_RATE) for n in range(2 * SOURCE_RATE)]
    options = {"g": "5", "preset": "ultrafast", "x264-params": "repeat-headers=1"}
    clip = scenes.encode(folder / "crowd.mp4", pictures, options=options, rate=SOURCE_RATE)
    server = RtspServer(folder, None)
    stack.callback(server.stop)
    stack.callback(Publisher(clip, server.url("crowd")).stop)
    camera = {"source": server.url("crowd"), "fps": fps}

    def settings(count):
        site = {f"camera {n + 1}": dict(camera) for n in range(count)}
        return {"redis": "embedded", "web": {"port": 0}, "cameras": site}

    run = Run(folder, settings(1))
    stack.callback(run.kill)
    wait_until(lambda: "is online" in run.log, 120)
    # Starting all capture processes at once would choke a small machine for minutes.
    for count in [*range(STARTED_TOGETHER, cameras, STARTED_TOGETHER), cameras]:
        run.write(settings(count))
        run.process.send_signal(signal.SIGHUP)
        wait_until(lambda count=count: f"camera {count} is online" in run.log, 120)
    return run


def watched_round(run, browser, cameras):
    """Returns the round's tally, what the page saw, and the time that a camera's page took."""
    page = browser.new_page(viewport={"width": 1920, "height": 1080})
    page.goto(run.dashboard)
    page.locator(".tile img[src]").nth(cameras - 1).wait_for(state="attached", timeout=120_000)
    page.evaluate(WATCH)
    used = one_round(run)
    seen, opening_ms = page.evaluate("seen"), page.evaluate(OPEN_A_CAMERA)
    page.close()
    # The page's processes must be gone before the next round begins to add up CPU time.
    time.sleep(5)
    return used, seen, opening_ms


def main(cameras=64, fps=SOURCE_RATE):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        run = start_site(stack, folder, cameras, fps)
        chromium = stack.enter_context(sync_playwright()).chromium
        browser = chromium.launch(executable_path=find_chromium(), args=QUIET)
        time.sleep(ROUND_S)
        rounds = [(one_round(run), *watched_round(run, browser, cameras)) for _ in range(ROUNDS)]
    alone, watched, seen, opening_ms = zip(*rounds, strict=True)
    alone, watched = (Tally(*map(sum, zip(*each, strict=True))) for each in (alone, watched))
    print("| | frames/s | run's CPU ms a frame | dashboard, of a core | browser, of a core |")
    for name, each in (("Nobody watching", alone), ("With the wall", watched)):
        shares = (f"{used_s / each.seconds:.1%}" for used_s in (each.dashboard_s, each.browser_s))
        rates = f"{each.frames / each.seconds:.1f}", f"{1000 * each.run_s / each.frames:.1f}"
        print("|", " | ".join((name, *rates, *shares)), "|")
    slowed = 1 - (watched.frames / watched.seconds) / (alone.frames / alone.seconds)
    print(f"Counting is {slowed:.1%} slower, with the browser on the same cores.")
    old = statistics.mean(count for each in seen for count in each["old"]) / cameras
    lost = sum(each["lost"] for each in seen)
    print(f"Pictures marked as old: {old:.1%}. Looks at which the server was lost: {lost}.")
    print(f"The page's longest stall: {max(max(each['stalls']) for each in seen):.0f} ms.")
    print(f"A click opens a camera's picture in {statistics.median(opening_ms):.0f} ms.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
