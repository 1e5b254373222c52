"""The model card's figures for ordinary cameras: `python tools/camera_figures.py DATA [MODEL]`.

DATA holds the sets of configs/fast_cameras.yaml, and `video/campus.mp4` with `campus_tracks.csv`.
"""

import itertools
import sys
from pathlib import Path

import av
import cv2
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist

import ehnet
from ehnet.data.labels import read_examples
from ehnet.images import read_image
from ehnet.training.recipe import load_recipe
from ehnet.training.split import split_dataset

SIZES_PX = [0, 8, 16, 32, 64, np.inf]

data, counter = Path(sys.argv[1]), ehnet.load(*sys.argv[2:3])
datasets = {d.path: d for d in load_recipe(Path("configs/fast_cameras.yaml")).data}


def is_found(may_pair):
    """For each row, whether it gets a column of its own."""
    return maximum_bipartite_matching(csr_array(may_pair), "column") >= 0


def campus():
    """A walker is found if a point lies in the top 30% of their box, even if they are hidden."""
    boxes = np.genfromtxt(data / "video/campus_tracks.csv", delimiter=",", names=True)
    hits = found = error = 0
    with av.open(str(data / "video/campus.mp4")) as clip:
        for number, frame in enumerate(clip.decode(video=0)):
            x, y = counter(frame.to_ndarray(format="rgb24")).points.T
            box = boxes[boxes["frame"] == number][:, None]
            across, down = (x - box["left"]) / box["width"], (y - box["top"]) / box["height"]
            hits += is_found((across >= 0) & (across <= 1) & (down >= 0) & (down <= 0.3)).sum()
            found, error = found + len(x), error + abs(len(x) - len(box))
    print(
        f"campus: recall {hits / len(boxes):.1%}, precision {hits / found:.1%}, "
        f"MAE {error / (number + 1):.2f}"
    )


def held_out(name):
    """A head is found if a point lies within 0.6 of its height, or 8 px."""
    dataset, rows = datasets[name], []
    stretch = (np.mean(dataset.stretch), 1)
    for example in split_dataset(dataset, data).validation:
        points = counter(cv2.resize(read_image(example.image), None, None, *stretch)).points
        size = example.heads[:, 2]
        is_near = cdist(example.points * stretch, points) < (0.6 * size).clip(8)[:, None]
        rows += zip(size, is_found(is_near), strict=True)
    size, found = np.array(rows).T
    for low, high in itertools.pairwise(SIZES_PX):
        if len(chosen := found[(size >= low) & (size < high)]):
            print(f"{name}, heads of {low} to {high} px: {chosen.mean():.0%} of {len(chosen)}")


def nobody():
    unused = read_examples(data / "empty", nobody=True)[datasets["empty"].first :]
    things = split_dataset(datasets["things"], data).validation
    for name, examples in (("empty", unused), ("things", things)):
        counts = [heads.count for heads in counter([example.image for example in examples])]
        print(f"{name}: mean {np.mean(counts):.2f} and worst {max(counts)}, of {len(counts)}")


campus()
held_out("people")
held_out("workers")
nobody()
