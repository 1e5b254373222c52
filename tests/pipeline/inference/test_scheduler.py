import collections
import random
import threading
import time

import pytest

from ehnet.errors import InferenceError
from pipeline.capture.frame import Frame
from pipeline.capture.protocol import SourceEnded
from pipeline.inference.scheduler import STUCK_S, Capacity, Scheduler
from tests.support import wait_until


def frame(camera, index, released=None):
    return Frame(camera, index, 0, 0, 0, None, lambda: released.append(index))


def scheduling(work, threads, batch=1):
    scheduler = Scheduler(lambda frame: frame, lambda: None)
    scheduler.capacity = Capacity(lambda frames: list(map(work, frames)), threads, batch)
    return scheduler


def test_files_lose_nothing_and_keep_their_order_however_the_work_finishes():
    rng, done = random.Random(0), collections.defaultdict(list)

    def work(frame):
        time.sleep(rng.random() / 200)
        return frame.camera, frame.index

    scheduler = scheduling(work, 6, batch=3)
    for camera in "abc":
        for delivery in [*(frame(camera, n) for n in range(20)), SourceEnded()]:
            scheduler.add(camera, delivery, live=False)
    while sum(map(len, done.values())) < 63:
        scheduler.dispatch()
        for camera, _, answer in scheduler.finished(lambda _: False):
            done[camera].append(answer)
    assert done == {camera: [*((camera, n) for n in range(20)), None] for camera in "abc"}


def test_overloaded_live_cameras_take_turns_with_their_newest_frames():
    scheduler, served, released = scheduling(lambda frame: frame.index, 1), [], []
    for index in range(9):
        for camera in "abc":
            scheduler.add(camera, frame(camera, index, released), live=True)
        scheduler.dispatch()
        ((camera, _, answer),) = wait_until(lambda: list(scheduler.finished(lambda _: False)))
        served.append((camera, answer))
    assert served == list(zip("abc" * 3, range(9), strict=True))
    assert len(released) == sum(map(scheduler.take_skipped, "abc")) == 16


def test_an_engine_that_stops_answering_is_an_error(cleanup):
    released = threading.Event()
    cleanup(released.set)
    scheduler, before = scheduling(lambda frame: released.wait(), 1), time.monotonic()
    scheduler.add("a", frame("a", 0), live=True)
    scheduler.dispatch()
    scheduler.check_progress(before + STUCK_S)
    with pytest.raises(InferenceError, match="has not answered for 120 s"):
        scheduler.check_progress(time.monotonic() + STUCK_S + 1)
