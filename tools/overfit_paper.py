"""Shows on a CPU that `paper` learns: `python tools/overfit_paper.py [STEPS] [IMAGENET]`.

It trains configs/paper.yaml on the same four crops over and over, and scores it on them.
"""

import sys
from pathlib import Path

import numpy as np
import torch

from ehnet.counter import Counter
from ehnet.engines.reference import ReferenceEngine
from ehnet.model.network import EHNet
from ehnet.training.learner import Learner
from ehnet.training.metrics import score
from ehnet.training.pretrained import load_imagenet
from ehnet.training.recipe import load_recipe
from ehnet.training.split import pool_crops, split_dataset

steps = int(sys.argv[1]) if sys.argv[1:] else 600
recipe, rng = load_recipe(Path("configs/paper.yaml")), np.random.default_rng(0)
source = pool_crops([split_dataset(recipe.data[0], Path("data"))], recipe)
drawn = (source.draw(128, rng) for _ in range(100))
crops = [crop for crop in drawn if 10 <= len(crop.heads) <= 60][:4]

torch.manual_seed(0)
network = EHNet(recipe.architecture)
imagenet = sys.argv[2] if sys.argv[2:] else network.architecture.encoder
load_imagenet(network.encoder, imagenet, torch.tensor(np.stack([c.picture for c in crops])))
learner = Learner(network, recipe, torch.device("cpu"))
print(f"{sum(len(crop.heads) for crop in crops)} heads")
for step in range(1, steps + 1):
    loss = learner.step(crops, step / steps)
    if step % (steps // 4) == 0:
        counter = Counter(ReferenceEngine(network.to_weights(0.5), "cpu"))
        found = [counter(crop.picture).points for crop in crops]
        scores = score(found, [crop.heads[:, :2] for crop in crops])
        print(f"step {step}: loss {loss:.2f}, MAE {scores.mae:.1f}, F1 at 4 px {scores.f1(4):.1f}")
