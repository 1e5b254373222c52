"""Times everything that is done to a frame after it has been counted.

    python -m tools.picture_figures STILL.jpg

The still is scaled to each size, and drifts so that the encoder has work. The figures are the
median CPU time of one thread, in milliseconds.
"""

import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from ehnet.images import read_image
from pipeline.capture.pixels import Pixels
from pipeline.simulation.trial import Trial, exact_heads
from pipeline.video.blur_mask import BlurMask
from pipeline.video.drawing import draw_overlay, draw_points
from pipeline.video.held_frame import HeldFrame
from pipeline.video.snapshot import Snapshot, to_jpeg
from pipeline.video.writer import VideoWriter

SIZES = {"360p": (640, 360), "720p": (1280, 720), "4K": (3840, 2160)}
FRAMES = 9


def measure(still, size, people, folder):
    times = defaultdict(list)

    @contextmanager
    def timed(step):
        began = time.thread_time()
        yield
        times[step].append(1000 * (time.thread_time() - began))

    places = np.random.default_rng(0).uniform(0, 0.999, (people, 2))
    heads = exact_heads((places * size).astype(np.float32))
    plain, blurring = (Trial(blur_heads=blur).analyzer.camera for blur in (False, True))
    result = Trial().see(0, cv2.resize(still, (640, 360)), heads.where(np.zeros(people, bool)))
    density = np.full(people, 3 if people > 100 else 0.5)
    result = replace(result, heads=heads, detected=heads, local_density=density)
    mask, scaled = BlurMask(), cv2.resize(still, size)
    with closing(VideoWriter(folder / "overlay.mp4", size, 5)) as writer:
        for number in range(FRAMES):
            pixels = Pixels.of(np.roll(scaled, 2 * number, 1))
            with timed("Keeping the frame"):
                frame = HeldFrame(pixels, result, plain)
            with timed("The blur mask"):
                masked = replace(result, blur_mask=mask.update(number / 5, pixels, heads))
            with timed("A snapshot for clips"):
                Snapshot.of(frame)
            private = HeldFrame(pixels, masked, blurring)
            with timed("The same, blurred"):
                Snapshot.of(private)
            for longest_px in (210, 1280):
                with timed(f"A dashboard picture, {longest_px} px"):
                    picture, small = frame.picture(longest_px)
                    draw_points(picture, small.heads.points, is_bold=True)
                    to_jpeg(picture)
            with timed("An overlay: blurring and RGB"):
                picture = private.picture()[0]
            picture = frame.picture()[0]
            with timed("An overlay: drawing"):
                draw_overlay(picture, result, plain)
            with timed("An overlay: H.264"):
                writer.write(picture, number / 5)
            del picture  # Otherwise a later step would be charged for freeing it.
    return {step: np.median(values) for step, values in times.items()}


def main():
    cv2.setNumThreads(1)
    still = read_image(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        columns = {
            f"{name}, {people:,}": measure(still, size, people, Path(folder))
            for name, size in SIZES.items()
            for people in (20, 2000)
        }
    print("| CPU ms, by size and heads |", " | ".join(columns), "|")
    print("|---" * (1 + len(columns)) + "|")
    for step in next(iter(columns.values())):
        print(f"| {step} |", " | ".join(f"{each[step]:.2f}" for each in columns.values()), "|")


if __name__ == "__main__":
    main()
