"""The simulated figures of docs/safety.md: rendered video, through the decoder and the model."""

import tempfile
import time
from pathlib import Path

import av
import numpy as np

import ehnet
from pipeline.simulation.camera import Camera, floor_rectangle, framing
from pipeline.simulation.clip import write_clip
from pipeline.simulation.crowd import Stream, standing, standing_places
from pipeline.simulation.painter import Painter
from pipeline.simulation.trial import Trial, exact_heads

RATE = 5
ZONE_M = (10, 5)
MOUNTS = [(4, 20), (6, 35), (10, 45), (12, 65), (15, 90)]
CAMERAS = [framing(*mount, ZONE_M, (1280, 720)) for mount in MOUNTS]
counter = ehnet.load()


def set_up(camera, centre, **zone):
    ground = floor_rectangle(camera, centre, ZONE_M)
    line = camera.project(np.array([[0, centre[1] - 2.5], [0, centre[1] + 2.5]]))[:, :2]
    return (
        {
            "ground": ground | {"camera_height_m": camera.height_m},
            "zones": {"zone": {"polygon": ground["image"], **zone}},
        },
        {"gate": {"points": (line / camera.size).tolist()}},
    )


def through_video(trial, painter, people_at, seconds):
    with tempfile.TemporaryDirectory() as folder:
        write_clip(Path(folder, "a.mp4"), painter, people_at, seconds, RATE)
        with av.open(f"{folder}/a.mp4") as clip:
            pictures = ((f.time, f.to_ndarray(format="rgb24")) for f in clip.decode(video=0))
            return [trial.see(at, picture, counter(picture)) for at, picture in pictures]


def density():
    print("| Camera | 1/m² | 2/m² | 4/m² | 6/m² |\n|---|---|---|---|---|")
    for camera, centre in CAMERAS:
        settings, _ = set_up(camera, centre)
        errors = []
        for per_m2 in (1, 2, 4, 6):
            rng = np.random.default_rng(per_m2)
            crowds = [
                standing_places(np.subtract(centre, 7), np.add(centre, 7), per_m2, rng)
                for _ in range(4)
            ]
            truth = np.mean(
                [(np.abs(c - centre) < np.divide(ZONE_M, 2)).all(1).sum() / 50 for c in crowds]
            )
            results = through_video(
                Trial(**settings),
                Painter(camera, 7),
                lambda t, c=crowds: standing(c[round(t * RATE)]),
                4 / RATE,
            )
            errors.append(np.mean([r.reading.zones["zone"].density for r in results]) / truth - 1)
        print(
            f"| {camera.height_m} m, {camera.tilt_deg}° |",
            " | ".join(f"{e:+.0%}" for e in errors),
            "|",
        )


def critical_alerts():
    for camera, centre in CAMERAS:
        trial, rng = Trial(**set_up(camera, centre, safety=True)[0]), np.random.default_rng(6)
        crowd = standing(standing_places(np.subtract(centre, 7), np.add(centre, 7), 6, rng))
        through_video(trial, Painter(camera, 7), lambda t, crowd=crowd: crowd, 3)
        raised = sorted(event.severity for event in trial.events if event.metric == "peak_density")
        print(f"{camera.height_m} m, {camera.tilt_deg}°: 6 people/m² raises {raised}")


def flow(seconds=16):
    print("| Camera | People/m² | In | Out | Speed |\n|---|---|---|---|---|")
    for camera, centre in CAMERAS:
        settings, lines = set_up(camera, centre, flow=True)
        for per_m2, speed in ((0.5, 1.4), (2, 0.9)):
            low, high = (-16, centre[1] - 1.8), (16, centre[1] + 1.8)
            stream = Stream(low, high, per_m2, 5, speed=speed, against=0.35)
            results = through_video(
                Trial(**settings, lines=lines), Painter(camera, 7), stream.at, seconds
            )
            xs = np.array([stream.at(result.pts).floor[:, 0] for result in results])
            # Someone has crossed once they are a quarter of a metre past the line.
            ahead = xs * np.sign(stream.velocity)
            was_before = np.maximum.accumulate(ahead < 0)
            has_crossed = (was_before & (ahead >= 0.25)).any(0)
            steps = np.sign(stream.velocity[has_crossed])
            totals = results[-1].reading.lines["gate"]
            measured = np.mean([result.reading.zones["zone"].speed for result in results[RATE:]])
            print(
                f"| {camera.height_m} m, {camera.tilt_deg}° | {per_m2} "
                f"| {totals.in_} of {(steps > 0).sum()} | {totals.out} of {(steps < 0).sum()} "
                f"| {measured / np.abs(stream.velocity).mean() - 1:+.0%} |"
            )


def cost():
    """Medians of one run, so that the ratios hold on a busy machine too."""
    camera, centre = Camera(15, 50, 62), (0, 12)
    settings, lines = set_up(camera, centre, safety=True)
    settings["zones"]["zone"]["polygon"] = floor_rectangle(camera, centre, (17, 12))["image"]
    painter, stream = Painter(camera, 7), Stream((-20, 5), (20, 22), 3, 5, speed=0.5)
    trials = {
        "density, health and alerts": Trial(**settings, alerts=[{"above": 2000}]),
        "with flow and a line": Trial(
            **settings, lines=lines, alerts=[{"zone": "zone", "metric": "speed", "above": 3}]
        ),
    }
    seconds = {name: [] for name in ("the model", *trials)}
    for n in range(40):
        people = stream.at(n / RATE)
        picture, heads = painter.paint(people), exact_heads(painter.heads(people)[:1000])
        started = time.perf_counter()
        counter(picture)
        seconds["the model"].append(time.perf_counter() - started)
        for name, trial in trials.items():
            started = time.perf_counter()
            trial.see(n / RATE, picture, heads)
            seconds[name].append(time.perf_counter() - started)
    for name, times in seconds.items():
        share = np.median(times) / np.median(seconds["the model"])
        print(f"{heads.count} heads, {name}: {1000 * np.median(times):.2f} ms, {share:.0%}")


if __name__ == "__main__":
    density()
    critical_alerts()
    flow()
    cost()
