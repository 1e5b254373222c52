"""Pictures and clips of dots on the simulated floor, for `dot_counter` to count exactly."""

import cv2
import numpy as np

from tests.support import scenes
from tests.support.dot_counter import DOT

RATE = 10
LEFT, RIGHT = ([[x, 0], [x + 0.5, 0], [x + 0.5, 1], [x, 1]] for x in (0, 0.5))
ON_THE_LEFT = {5: 4, 50: 30}
"""How many of `crowd` stand in the left half of the picture. It is never half of them."""


def crowd(count, time=0):
    """The places of a grid that are nearest its middle. They sway, so that nothing looks frozen."""
    steps = np.array([(x, y) for x in range(-4, 5) for y in range(-4, 5)])
    steps = steps[np.argsort(np.hypot(*steps.T), kind="stable")[:count]]
    return (305, 155) + 30 * steps + 3 * np.sin(np.pi * time + np.arange(count))[:, None]


def picture(heads):
    canvas = scenes.painter().background.copy()
    for centre in np.rint(16 * np.asarray(heads)).astype(int).tolist():
        cv2.circle(canvas, centre, 16 * 5, DOT, -1, cv2.LINE_AA, shift=4)
    return canvas


def clip(path, heads_at, seconds):
    """A clip that a test camera can send too. `heads_at` gives the dots' pixels at each time."""
    pictures = [picture(heads_at(n / RATE)) for n in range(round(seconds * RATE))]
    options = {"g": "5", "crf": "18", "preset": "ultrafast", "x264-params": "repeat-headers=1"}
    return scenes.encode(path, pictures, options=options, rate=RATE)


def crowd_clip(path, count_at, seconds):
    return clip(path, lambda time: crowd(count_at(time), time), seconds)
