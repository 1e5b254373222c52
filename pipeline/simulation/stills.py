"""Labelled stills to mix into training: `python -m pipeline.simulation.stills FOLDER`."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

from pipeline.simulation.camera import Camera
from pipeline.simulation.crowd import People, standing_places
from pipeline.simulation.painter import Painter

# The demo and the tests use small seeds, so that none of their scenes is trained on.
FIRST_SEED = 1000


def write_stills(folder: Path, count: int = 600) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        rng = np.random.default_rng(seed)
        tilt_deg = min(90, rng.uniform(15, 105))
        camera = Camera(
            rng.uniform(3.5, rng.choice([8, 22])), tilt_deg, rng.uniform(28, 75), (768, 512)
        )
        middle = camera.floor_at(np.array(camera.size) / 2)
        half = rng.uniform(2, 7, 2) * max(1, camera.height_m / 10)
        floor = standing_places(middle - half, middle + half, rng.uniform(1, 6), rng)
        floor = floor[rng.random(len(floor)) < rng.choice([0.05, 0.2, 0.5, 1])]
        people = People(np.arange(len(floor)), floor, rng.normal(0, 0.13, floor.shape))
        painter = Painter(camera, seed)
        Image.fromarray(painter.paint(people)).save(folder / f"{seed}.jpg", quality=90)
        labels = folder / f"{seed}.csv"
        heads = painter.visible_heads(people)
        np.savetxt(labels, heads, "%.1f", ",", header="x,y,size", comments="")


if __name__ == "__main__":
    write_stills(Path(sys.argv[1]))
