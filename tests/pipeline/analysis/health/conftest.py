from functools import cache

import cv2
import pytest

from ehnet.images import read_image
from pipeline.simulation.crowd import Stream
from tests.support import scenes, shared


def photograph(path):
    picture = read_image(shared(path))
    scale = 640 / picture.shape[1]
    picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return lambda time: picture


@pytest.fixture(scope="session")
def campus():
    return [picture for _, picture in scenes.decode(shared("video/campus.mp4"))[::2]]


@pytest.fixture(scope="session")
def scene(campus):
    """Functions from a time to a picture, by name."""
    stream = Stream((-12, 1), (12, 22), 3, seed=1)
    return {
        "festival": photograph("shanghaitech/part_A/test_data/images/IMG_7.jpg"),
        "packed street": photograph("shanghaitech/part_A/test_data/images/IMG_20.jpg"),
        "street": photograph("shanghaitech/part_B/train_data/images/IMG_3.jpg"),
        "walking crowd": cache(lambda time: scenes.painter().paint(stream.at(time))),
        "campus": lambda time: campus[round(5 * time)],
    }
