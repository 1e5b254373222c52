"""The real-camera figures of docs/doors.md: `python -m tools.tracking_figures DATA [MODEL]`.

DATA holds `video/campus.mp4` with `campus_tracks.csv`. The clip runs through the whole pipeline at
the default settings, once without its floor marks and once with them.
"""

import json
import sys
import tempfile
from datetime import datetime
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import pipeline
from tools import campus_truth as truth

LINES = {"tuning": truth.TUNING_LINES, "held out": truth.HELD_OUT_LINES}
ZONES = {"tuning": truth.TUNING_ZONES, "held out": truth.HELD_OUT_ZONES}
FLOOR = [[0, 0.2], [1, 0.2], [1, 1], [0, 1]]


def named(sets):
    return {f"{name} {n}": shape for name, shapes in sets.items() for n, shape in enumerate(shapes)}


def run(clip, model, *, on_floor):
    zones = {name: {"polygon": zone, "dwell": True} for name, zone in named(ZONES).items()}
    camera = {
        "source": str(clip),
        "starts_at": "2009-01-01 12:00",
        "lines": {name: {"points": line} for name, line in named(LINES).items()},
        "zones": zones,
    }
    if on_floor:
        camera["ground"], zones["floor"] = truth.GROUND, {"polygon": FLOOR, "flow": True}
    messages = []
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "cameras.yaml")
        config.write_text(json.dumps({"model": model, "cameras": {"campus": camera}}))
        pipeline.run(config, on_count=messages.append, redis="embedded")
    return messages


def crossings(last, labels):
    for name, lines in LINES.items():
        readings = [last.lines[f"{name} {n}"] for n in range(len(lines))]
        counted = np.array([(line.in_, line.out) for line in readings])
        labelled = np.array([labels.crossings(line) for line in lines])
        errors, totals = np.abs(counted.sum(1) - labelled.sum(1)), labelled.sum(1)
        print(
            f"  {name} lines: summed error {errors.sum() / totals.sum():.1%} of {totals.sum()}, "
            f"or {np.abs(counted - labelled).sum() / totals.sum():.1%} with each direction apart; "
            f"{(errors <= np.maximum(1, totals / 10)).sum()} of {len(lines)} within 10% or one"
        )
        print("   ", ", ".join(f"{a}/{b}" for a, b in zip(counted.sum(1), totals, strict=True)))


def dwell(last, labels):
    for name, zone in named(ZONES).items():
        stays, measured = labels.stays_s(zone), last.zones[name].dwell_s
        print(
            f"  dwell in zone {name}: {measured:.1f} s against {np.mean(stays):.1f} s "
            f"in {len(stays)} visits, {measured / np.mean(stays) - 1:+.0%}"
        )


def count(messages, labels):
    labelled = np.bincount(labels.rows["frame"])[[message.frame for message in messages]]
    for key in ("count", "smoothed_count"):
        error = np.abs([getattr(message, key) for message in messages] - labelled).mean()
        print(f"  {key}: MAE {error:.2f}")


def speed(messages, labels):
    speeds, pairs = labels.speeds(), []
    for message in messages:
        if (measured := message.zones["floor"].speed) is not None:
            pairs.append((measured, speeds[labels.rows["frame"] == message.frame].mean()))
    measured, labelled = np.mean(pairs, 0)
    print(
        f"  mean speed: {measured:.2f} m/s against {labelled:.2f}, {measured / labelled - 1:+.0%}"
    )


def position(clip, model, labels):
    """Over the walkers who have a point in the top 30% of their box."""
    errors = []
    for frame in pipeline.count_video(clip, model=model, start=datetime(2009, 1, 1, 12)):
        rows = np.flatnonzero(labels.rows["frame"] == frame.frame)
        walkers, points = linear_sum_assignment(cdist(labels.heads[rows], frame.points).clip(0, 50))
        box, found = labels.rows[rows[walkers]], frame.points[points]
        across, down = (
            (found - np.c_[box["left"], box["top"]]) / np.c_[box["width"], box["height"]]
        ).T
        distance = np.hypot(*(labels.ground.standing(found) - labels.floor[rows[walkers]]).T)
        errors += distance[(across >= 0) & (across <= 1) & (down >= 0) & (down <= 0.3)].tolist()
    print(f"  position: median error {np.median(errors):.2f} m")


def main(data, model="fast"):
    clip = Path(data, "video/campus.mp4").resolve()
    model = str(Path(model).resolve()) if Path(model).is_file() else model
    for on_floor in (False, True):
        print("With floor marks" if on_floor else "Without floor marks")
        labels = truth.Labels(Path(data), on_floor=on_floor)
        messages = run(clip, model, on_floor=on_floor)
        crossings(messages[-1], labels)
        dwell(messages[-1], labels)
        count(messages, labels)
    speed(messages, labels)
    position(clip, model, labels)


if __name__ == "__main__":
    main(*sys.argv[1:])
