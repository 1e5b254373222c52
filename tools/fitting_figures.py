"""Times view fitting beside an earlier release, and gives the error next to each speed.

    python -m tools.fitting_figures DATA EARLIER_CODE FOLDER [PART...]

DATA holds `shanghaitech` and `video`. Clips are kept in FOLDER for the next run. The parts are
`scenes`, `campus`, `simulated`, `live` and `turned`; the default is all of them.
"""

import math
import os
import sys
from pathlib import Path

import av
import cv2
import numpy as np

import ehnet
import pipeline
from ehnet.data.example import Example
from ehnet.data.labels import read_examples
from ehnet.images import read_image
from pipeline.bench.clips import FRAMES, Footage, encode, looped, make_clip
from pipeline.bench.ours import measure
from pipeline.bench.suites import LIVE_FPS, Bench, heading, row
from pipeline.runtime.embedded_redis import embedded_redis
from pipeline.video.writer import VideoWriter
from tools.campus_truth import Labels

DATA, EARLIER, FOLDER = (Path(each).resolve() for each in sys.argv[1:4])
CODE = {"earlier": EARLIER, "now": Path(__file__).parents[1]}
CAMPUS = DATA / "video" / "campus.mp4"
SCENES = read_examples(DATA / "shanghaitech" / "part_B" / "test_data")
TIMED, JUDGED = SCENES[::53], {720: SCENES[::3], 1080: SCENES[::7], 2160: SCENES[::11]}
JUDGED_FRAMES, SECONDS, AT_ONCE = 4, 6, 16
PANNING = {"fps": "all", "ignore_faults": ["moved"]}


def drift(height: int, index: int) -> np.ndarray:
    """The map from a scene to a frame. The view circles, so that every pixel moves."""
    scale, angle = height * 16 / 9 / 984, 2 * math.pi * index / FRAMES
    left, top = 20 + 18 * math.sin(angle), 40 + 18 * math.cos(angle)
    return scale * np.array([[1, 0, -left], [0, 1, -top]])


def scene_clip(scene: Example, height: int, frames: int) -> Path:
    path, footage = FOLDER / f"{scene.image.stem} {height} {frames}.mp4", Footage(height)
    if not path.exists():
        still = read_image(scene.image)
        maps = (drift(height, index) for index in range(frames))
        pictures = (cv2.warpAffine(still, m, footage.size, flags=cv2.INTER_CUBIC) for m in maps)
        encode(pictures, footage, path)
    return path


def true_count(scene: Example, height: int, index: int) -> int:
    points = cv2.transform(scene.points[None], drift(height, index))[0]
    return int(((points >= 0) & (points < Footage(height).size)).all(1).sum())


def run(bench: Bench, code: str, clips: list[Path], seconds: float, **settings):
    os.environ["PYTHONPATH"] = str(CODE[code])
    cameras = {f"c{n}": {"source": str(clip), **settings} for n, clip in enumerate(clips)}
    return measure({"redis": bench.redis_url, "cameras": cameras}, seconds, settle_s=2)


def compared(name: str, speeds: list, errors: list[float]) -> str:
    (old, new), shown = speeds, (f"{error:.2f}" for error in errors)
    return row(name, old.fps, new.fps, f"{new.fps / old.fps:.2f}", old.cpu_ms, new.cpu_ms, *shown)


def scene_error(bench: Bench, code: str, height: int) -> float:
    errors, judged = [], JUDGED[height]
    for some in (judged[first : first + AT_ONCE] for first in range(0, len(judged), AT_ONCE)):
        clips = [scene_clip(scene, height, JUDGED_FRAMES) for scene in some]
        for scene, counts in zip(some, run(bench, code, clips, 600, **PANNING).counts, strict=True):
            errors += [each.count - true_count(scene, height, each.frame) for each in counts]
    return float(np.abs(errors).mean())


def scenes(bench: Bench):
    for height in JUDGED:
        clips = [looped(scene_clip(scene, height, FRAMES), 1000) for scene in TIMED]
        speeds = [run(bench, code, clips, SECONDS, **PANNING) for code in CODE]
        errors = [scene_error(bench, code, height) for code in CODE]
        yield compared(f"Part B at {height}p", speeds, errors)


def campus(bench: Bench):
    truth, clip = np.bincount(Labels(DATA, on_floor=False).rows["frame"]), FOLDER / "campus.mp4"
    clip.write_bytes(CAMPUS.read_bytes())
    runs = [
        run(bench, code, [looped(clip, 4 * len(truth), 10)], SECONDS, fps="all") for code in CODE
    ]
    whole = [run(bench, code, [CAMPUS], 600, fps="all").counts[0] for code in CODE]
    errors = [np.mean([abs(each.count - truth[each.frame]) for each in run]) for run in whole]
    yield compared("campus.mp4", runs, errors)


def simulated(bench: Bench):
    for footage in (Footage(360), Footage(720), Footage(2160)):
        runs = [run(bench, c, [make_clip(footage, FOLDER, 3000)], SECONDS, fps="all") for c in CODE]
        errors = [np.mean([abs(m.count - footage.heads) for m in each.counts[0]]) for each in runs]
        yield compared(f"Simulated {footage}", runs, errors)


def live(bench: Bench):
    """Adds cameras until one gets too few frames, or the 95th percentile passes 250 ms."""
    with av.open(str(CAMPUS)) as source:
        frames = (
            f.to_ndarray(width=1280, height=720, format="rgb24") for f in source.decode(video=0)
        )
        encode((next(frames) for _ in range(250)), Footage(), FOLDER / "campus 720.mp4")
    clips = {"Part B": scene_clip(TIMED[0], 720, FRAMES), "campus": FOLDER / "campus 720.mp4"}
    yield "\n" + heading("Live 720p cameras", *CODE)
    for name, clip in clips.items():
        most = []
        for code in CODE.values():
            os.environ["PYTHONPATH"], low, high = str(code), 6, 18
            while high - low > 1:
                result = bench.stream(clip, cameras := (low + high) // 2, ignore_faults=["moved"])
                keeps_up = result.p95_ms < 250 and min(result.rates) > 0.9 * LIVE_FPS
                low, high = (cameras, high) if keeps_up else (low, cameras)
            most.append(low)
        yield row(name, *most)


def write(pictures: list[np.ndarray], path: Path) -> None:
    writer = VideoWriter(path, pictures[0].shape[1::-1], LIVE_FPS, crf=20)
    for index, picture in enumerate(pictures):
        writer.write(picture, index / LIVE_FPS)
    writer.close()


def turned(bench: Bench):
    """Gives the mean count after 10 s, as a share of that of the picture as it is."""
    changes = {
        "as it is": lambda picture: picture,
        **{f"{90 * k}°": lambda picture, k=k: np.rot90(picture, k).copy() for k in (1, 2, 3)},
        "squeezed": lambda picture: cv2.resize(picture, None, fx=0.5, fy=1),
    }
    with av.open(str(CAMPUS)) as source:
        walkers = [f.to_ndarray(format="rgb24") for f in source.decode(video=0)][:600:2]
    videos = {"campus.mp4": lambda: walkers}
    for scene in TIMED:
        videos[scene.image.stem] = lambda scene=scene: [
            cv2.warpAffine(read_image(scene.image), drift(720, 5 * n), (1280, 720))
            for n in range(60)
        ]
    yield "\n" + heading("Mean count after 10 s", *changes)
    for name, pictures in videos.items():
        means = []
        for change, function in changes.items():
            if not (path := FOLDER / f"{name} {change}.mp4").exists():
                write([function(picture) for picture in pictures()], path)
            frames = pipeline.count_video(path, counter=bench.counter)
            means.append(np.mean([f.count or 0 for f in frames if f.pts >= 10]))
        yield row(name, float(means[0]), *(f"{mean / means[0]:.0%}" for mean in means[1:]))


def main() -> None:
    parts = {part.__name__: part for part in (scenes, campus, simulated, live, turned)}
    FOLDER.mkdir(exist_ok=True)
    with embedded_redis() as url:
        bench = Bench("fast", "cpu", url, FOLDER, SECONDS, ehnet.load("fast", "cpu"))
        columns = (
            "earlier frames/s",
            "now",
            "ratio",
            "earlier CPU ms",
            "now",
            "earlier MAE",
            "now",
        )
        print(heading("Every frame", *columns))
        for name in sys.argv[4:] or parts:
            for line in parts[name](bench):
                print(line, flush=True)


if __name__ == "__main__":
    main()
