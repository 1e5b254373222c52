"""What is kept for the dashboard and for clips, and what it costs while nobody is watching."""

import time
from dataclasses import replace

import cv2
import numpy as np
import pytest

from pipeline.capture.pixels import Pixels
from pipeline.config.services import Recordings
from pipeline.simulation.trial import Trial, exact_heads
from pipeline.video.outputs import VideoOutputs
from tests.support import dots, wait_until
from tests.support.dot_counter import find_dots

NOBODY = exact_heads(np.zeros((0, 2)))
PICTURE = cv2.resize(dots.picture(dots.crowd(9)), (1920, 1080))


@pytest.fixture
def outputs(cleanup):
    outputs = VideoOutputs(Recordings(), lambda: None, live_view=True)
    cleanup(outputs.close)
    return outputs


def first_result(trial):
    return replace(trial.see(0, dots.picture([]), NOBODY), heads=find_dots(PICTURE))


@pytest.mark.parametrize("blur_heads", [False, True])
def test_nothing_is_converted_until_a_picture_is_asked_for(outputs, monkeypatch, blur_heads):
    trial, converted, to_rgb = Trial(blur_heads=blur_heads), [], Pixels.to_rgb
    result, for_the_mask = first_result(trial), [(320, 180)] * blur_heads
    monkeypatch.setattr(Pixels, "to_rgb", lambda self: converted.append(self.size) or to_rgb(self))
    outputs.show(Pixels.of(PICTURE), result, trial.analyzer.camera, NOBODY)
    wait_until(lambda: outputs.live_view.snapshots(result.camera))
    assert converted == for_the_mask
    outputs.live_view.newest[result.camera].picture(480)
    assert converted == [*for_the_mask, (480, 270)]


def test_pictures_outlast_the_frame_and_have_their_heads_in_place(outputs):
    trial, pixels = Trial(), Pixels.of(PICTURE)
    outputs.show(pixels, result := first_result(trial), trial.analyzer.camera, NOBODY)
    pixels.planes[:] = 0
    (snapshot,) = wait_until(lambda: outputs.live_view.snapshots(result.camera))
    newest = outputs.live_view.newest[result.camera]
    shown = [newest.picture(), newest.picture(700), (snapshot.decode(), snapshot.result)]
    for (picture, scaled), width in zip(shown, (1920, 700, 960), strict=True):
        assert picture.shape[1] == width
        distances = np.linalg.norm(find_dots(picture).points[:, None] - scaled.heads.points, axis=2)
        assert (distances.shape, distances.min(0).max() < 1) == ((9, 9), True)
        assert np.abs(cv2.resize(PICTURE, picture.shape[1::-1]) - picture.astype(int)).mean() < 3


def test_at_most_five_snapshots_a_second_are_kept_for_thirty_seconds(outputs):
    trial, pixels = Trial(), Pixels.of(PICTURE[:32, :32])
    result, view = first_result(trial), outputs.live_view
    for n in range(300):
        outputs.show(pixels, replace(result, index=n, pts=n / 8), trial.analyzer.camera, NOBODY)
        while [each.result.index for each in view.snapshots(result.camera)[-1:]] != [n - n % 2]:
            assert not view.crash
            time.sleep(0.001)
    assert [each.result.index for each in view.snapshots(result.camera)] == list(range(60, 300, 2))
