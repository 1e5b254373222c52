"""Choosing the confidence threshold. Only validation pictures come here."""

from typing import NamedTuple

import cv2
import numpy as np

from ehnet.anchors import CONFIDENCE
from ehnet.counter import Counter
from ehnet.engines import Engine
from ehnet.images import read_image
from ehnet.training.recipe import MIN_VALIDATION_PICTURES
from ehnet.training.split import Split

THRESHOLDS = np.linspace(0.2, 0.7, 101)
AS_GOOD = 0.02
FEW_PEOPLE = 10
"""Added to each true count, so that a picture of one person or none does not outweigh the rest."""


class Calibration(NamedTuple):
    """The best threshold for some weights, and how well they count with it."""

    threshold: float
    error: float
    """The mean relative counting error, with each dataset weighing the same, or infinity."""
    summary: str


def calibrate(engine: Engine, splits: list[Split], like: Engine | None = None) -> Calibration:
    """Finds the threshold whose counts are nearest to the labels, or to those of `like`."""
    if sum(len(split.validation) for split in splits) < MIN_VALIDATION_PICTURES:
        # A picture or two would give noise, and those learnt by heart a threshold far too high.
        return Calibration(engine.threshold, np.inf, f"threshold {engine.threshold:.3f}, as it was")
    errors, relative = {}, []
    for split in (split for split in splits if split.validation):
        counts = _counts(engine, split, THRESHOLDS)
        if like:
            truth = _counts(like, split, np.array([like.threshold]))
        else:
            truth = np.array([[e.is_sure(e.points).sum()] for e in split.validation])
        errors[split.dataset.path] = np.abs(counts - truth)
        relative.append((np.abs(counts - truth) / (truth + FEW_PEOPLE)).mean(0))
    cost = np.mean(relative, 0)
    if like:
        best = int(np.lexsort((np.abs(THRESHOLDS - like.threshold), cost))[0])
    else:
        # The error is flat near its least. Missing people is the worse fault, so take the low end.
        best = int(np.argmax(cost <= (1 + AS_GOOD) * cost.min()))
    threshold = round(float(THRESHOLDS[best]), 3)
    summary = "; ".join(f"{name} MAE {e[:, best].mean():.2f}" for name, e in errors.items())
    return Calibration(threshold, float(cost[best]), f"threshold {threshold:.3f}; {summary}")


def _counts(engine: Engine, split: Split, thresholds: np.ndarray) -> np.ndarray:
    """(pictures, thresholds), with each picture in its true shape and outside its unsure boxes."""
    counter, stretch, counts = Counter(engine), sum(split.dataset.stretch) / 2, []
    for example in split.validation:
        rows = counter.candidates(cv2.resize(read_image(example.image), None, fx=stretch, fy=1))
        is_sure = example.is_sure(rows[:, :2] / (stretch, 1))
        counts.append((rows[is_sure, CONFIDENCE, None] > thresholds).sum(0))
    return np.array(counts)
