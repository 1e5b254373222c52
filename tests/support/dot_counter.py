"""A counter with exact answers: each magenta dot in a picture is one head.

Run as a script, this file is the `crowdwatch` command with that counter in place of the model.
"""

import sys
from functools import partial

import cv2
import numpy as np

from pipeline.simulation.trial import exact_heads

DOT = (255, 0, 255)
COMMAND = [sys.executable, "-P", __file__]


def find_dots(picture):
    is_dot = cv2.inRange(picture, (170, 0, 170), (255, 90, 255))
    _, _, boxes, centres = cv2.connectedComponentsWithStats(is_dot)
    return exact_heads(centres[1:][boxes[1:, cv2.CC_STAT_AREA] >= 12].astype(np.float32))


def main():
    from pipeline import cli
    from pipeline.library import runner

    runner.Runner = partial(runner.Runner, counter=find_dots)
    cli.main()


if __name__ == "__main__":
    main()
