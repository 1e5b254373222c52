"""Measures how many frames one worker process can feed to an engine that costs nothing.

    python -m tools.worker_figures [CAMERAS]

The cameras are small files, of which every frame is analysed. Their decoders share the machine, so
the rate for each second of the worker's own CPU time is given too.
"""

import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import av
import numpy as np

from ehnet.counter import Counter
from ehnet.engines import Engine
from pipeline.alerts.manager import AlertManager
from pipeline.bench.clips import Footage, encode, looped, make_clip
from pipeline.concurrency.call_queue import CallQueue
from pipeline.config.loading import build_site
from pipeline.inference.model import ModelSpec
from pipeline.runtime.protocol import CameraAssignment, FrameReport, WorkerSettings
from pipeline.runtime.worker import Worker

SECONDS, RATE = 10, 5


class FreeEngine(Engine):
    """Finds the same eight heads in everything, with a GPU's threads and batches."""

    description, threshold, has_sizes = "nothing", 0.4, True
    concurrency, batch = 24, 8
    heads = np.array([(20 + 30 * n, 20 + 12 * n, 0.9, 30, 12) for n in range(8)], np.float32)

    def __call__(self, picture, *, is_part=False):
        return self.heads.copy()


def main(cameras: int = 200) -> None:
    with tempfile.TemporaryDirectory() as folder, closing(CallQueue()) as calls:
        clip, footage = Path(folder, "slow.mp4"), Footage(162, 8)
        with av.open(str(make_clip(footage, Path(folder)))) as source:
            pictures = (frame.to_ndarray(format="rgb24") for frame in source.decode(video=0))
            encode(pictures, footage, clip, RATE)
        clip = looped(clip, 20_000, RATE)
        settings = {"source": str(clip), "reuse": False}
        site = build_site({"cameras": {f"c{n}": settings for n in range(cameras)}}, Path())
        worker = Worker(WorkerSettings.of(site), AlertManager(lambda event: None), calls)
        with closing(worker):
            worker.load_model(ModelSpec.of(site, Counter(FreeEngine())))
            worker.start_cameras({n: CameraAssignment(c) for n, c in site.cameras.items()})
            waiting = set(site.cameras)
            while waiting:
                waiting -= {n for n, r in worker.step() if isinstance(r, FrameReport) and r.pts > 1}
            frames, started, cpu_s = 0, time.monotonic(), time.process_time()
            while (elapsed_s := time.monotonic() - started) < SECONDS:
                frames += sum(isinstance(report, FrameReport) for _, report in worker.step())
            cpu_s = time.process_time() - cpu_s
    print(f"{frames / elapsed_s:.0f} frames/s, and {frames / cpu_s:.0f} for each CPU second")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
