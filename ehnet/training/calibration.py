"""Choosing the confidence threshold. Only validation pictures come here."""

import numpy as np

from ehnet.counter import Counter
from ehnet.engines import Engine
from ehnet.images import read_image
from ehnet.training.recipe import MIN_VALIDATION_PICTURES
from ehnet.training.split import Split

THRESHOLDS = np.linspace(0.2, 0.7, 101)


def calibrate(engine: Engine, splits: list[Split]) -> tuple[float, str]:
    """The threshold with the least counting error on the validation pictures, and a summary."""
    sets = {split.dataset.path: split.validation for split in splits if split.validation}
    if sum(map(len, sets.values())) < MIN_VALIDATION_PICTURES:
        # A picture or two would give noise, and those learnt by heart a threshold far too high.
        return engine.threshold, f"threshold {engine.threshold:.3f}, as it was"
    counter, errors, cost = Counter(engine), {}, np.zeros(len(THRESHOLDS))
    for name, examples in sets.items():
        truth = np.array([[len(example.points)] for example in examples])
        found = (counter.candidates(read_image(example.image)) for example in examples)
        counts = np.array([(rows[:, 2:3] > THRESHOLDS).sum(0) for rows in found])
        errors[name] = np.abs(counts - truth)
        # Errors grow with the crowd; unweighted, the densest pictures would decide alone.
        cost += (errors[name] / (truth + 20)).sum(0)
    best = int(np.lexsort((np.abs(THRESHOLDS - 0.45), cost))[0])
    summary = "; ".join(f"{name} MAE {e[:, best].mean():.1f}" for name, e in errors.items())
    return round(float(THRESHOLDS[best]), 3), f"threshold {THRESHOLDS[best]:.3f}; {summary}"
