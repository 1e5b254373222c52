"""Nobody is recognisable under `blur_heads`, and nothing shows of a `hide` area."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import pipeline
from pipeline.capture.pixels import Pixels
from pipeline.simulation.trial import Trial, exact_heads
from pipeline.video.blur_mask import BlurMask
from pipeline.video.held_frame import HeldFrame
from pipeline.video.outputs import VideoOutputs
from pipeline.video.privacy import HIDDEN_GREY
from pipeline.video.snapshot import Snapshot
from tests.support import blindings, scenes, shared

NOBODY = exact_heads(np.zeros((0, 2)))
SCENE = np.random.default_rng(0).integers(60, 200, (360, 640, 3), np.uint8)
BLURRING = Trial(blur_heads=True)
RESULT = BLURRING.see(0, SCENE, NOBODY)


def show(mask, time, picture, heads=NOBODY):
    """Returns the luma of what is shown."""
    pixels = Pixels.of(picture)
    result = replace(RESULT, detected=heads, blur_mask=mask.update(time, pixels, heads))
    return HeldFrame(pixels, result, BLURRING.analyzer.camera).pixels()[0].luma


def luma(picture):
    return Pixels.of(picture).luma


def is_flat(shown):
    """Whether each pixel equals the one to its right or left, as within a block of a mosaic."""
    same = shown[:, 1:] == shown[:, :-1]
    return np.pad(same, ((0, 0), (1, 0))) | np.pad(same, ((0, 0), (0, 1)))


def learned():
    mask = BlurMask()
    assert is_flat(show(mask, 0, SCENE)).all()
    assert np.array_equal(show(mask, 1, SCENE), luma(SCENE))
    return mask


def test_99_percent_of_real_heads_are_covered_and_most_of_the_picture_is_sharp(
    counter, monkeypatch
):
    tracks = np.loadtxt(shared("video/campus_tracks.csv"), delimiter=",", skiprows=1)
    mask, covered, sharp = BlurMask(), [], []

    def check(outputs, pixels, result, camera, possible_heads):
        result = replace(result, blur_mask=mask.update(result.pts, pixels, possible_heads))
        shown = HeldFrame(pixels, result, BLURRING.analyzer.camera).pixels()[0].luma
        sharp.append((shown == pixels.luma).mean())
        for left, top, width, height in tracks[tracks[:, 0] == result.index, 2:6].clip(0):
            rows = slice(int(top), int(top + 0.2 * height))
            columns = slice(int(left + 0.25 * width), int(left + 0.75 * width))
            covered.append(is_flat(shown[rows])[:, columns].all())

    monkeypatch.setattr(VideoOutputs, "show", check)
    frames = list(pipeline.count_video(shared("video/campus.mp4"), counter=counter))
    print(f"{np.mean(covered):.1%} of {len(covered)} heads, {np.median(sharp):.0%} left sharp")
    assert len(frames) == len(sharp) == 398
    assert np.mean(covered) >= 0.99
    assert np.median(sharp) > 0.5


def test_someone_whom_the_model_misses_stays_blurred_for_as_long_as_they_stir():
    mask = learned()
    for time in range(2, 200, 2):
        picture = SCENE.copy()
        picture[100:130, 100:130] = np.roll(SCENE[:30, :30] // 3, time // 20, 0)
        shown = show(mask, time, picture)
        assert is_flat(shown)[100:130, 100:130].all()
        assert np.array_equal(shown[200:], luma(SCENE)[200:])


def test_a_thing_that_is_put_down_turns_sharp_after_a_minute():
    mask, picture = learned(), SCENE.copy()
    picture[100:130, 100:130] //= 3
    sharp = [np.array_equal(show(mask, time, picture), luma(picture)) for time in (2, 61, 62)]
    assert sharp == [False, False, True]


def test_a_still_head_is_blurred_whole_and_coarsely_even_if_it_is_missed_for_a_moment():
    mask, head = learned(), replace(exact_heads(np.array([[300, 180]])), size_px=np.float32([120]))
    face = show(mask, 2, SCENE, head)[120:240, 240:360]
    assert len(np.unique(face)) <= 7 * 7
    assert is_flat(show(mask, 3, SCENE))[120:240, 240:360].all()
    assert np.array_equal(show(mask, 4, SCENE), luma(SCENE))


@pytest.mark.parametrize("shift", [0, 0.015, 0.05, 200 / 640])
def test_a_hidden_area_never_comes_into_view_when_the_camera_shifts(shift):
    trial = Trial(hide=[[[0.39, 0.39], [0.61, 0.39], [0.61, 0.61], [0.39, 0.61]]])
    scene = scenes.painter().background.copy()
    scene[144:216, 256:384] = (255, 0, 255)
    for n in range(20):
        picture = np.uint8(blindings.knock(shift)(scene, n >= 10))
        result = trial.see(n / 5, picture, NOBODY)
        shown = HeldFrame(Pixels.of(picture), result, trial.analyzer.camera).picture()[0]
        assert not cv2.inRange(shown, (170, 0, 170), (255, 90, 255)).any()
    assert (np.abs(shown - np.array(HIDDEN_GREY)) <= 1).all() == (shift > 0.02)


def every_picture(picture, camera, result):
    frame = HeldFrame(Pixels.of(picture), result, camera)
    sizes = (None, 960, 700, 333, 210, 64)
    return [Snapshot.of(frame).decode(), *(frame.picture(size)[0] for size in sizes)]


@pytest.mark.parametrize("blur_heads", [False, True])
@pytest.mark.parametrize("size", [(640, 360), (1279, 719), (1080, 1920), (2688, 1520)])
def test_no_picture_of_any_size_depends_on_what_is_in_a_hidden_area(size, blur_heads):
    random = np.random.default_rng(size)
    for _ in range(4):
        polygon = 0.5 + random.uniform(0.05, 0.45, (4, 2)) * [[-1, -1], [1, -1], [1, 1], [-1, 1]]
        camera = Trial(hide=[polygon.tolist()], blur_heads=blur_heads).analyzer.camera
        plain = cv2.resize(SCENE, size)
        secret = cv2.fillPoly(plain.copy(), [np.rint(polygon * size).astype(int)], (255, 0, 255))
        for one, other in zip(
            *(every_picture(p, camera, RESULT) for p in (plain, secret)), strict=True
        ):
            assert np.array_equal(one, other)


def test_the_blur_holds_in_pictures_of_every_size():
    stripes = np.zeros((1152, 2048, 3), np.uint8)
    stripes[:, np.arange(2048) % 16 < 8] = 200
    for picture in every_picture(stripes, BLURRING.analyzer.camera, RESULT):
        assert np.abs(picture.astype(int) - 100).max() < 25
