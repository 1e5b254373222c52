from functools import partial

import cv2
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import pipeline
from ehnet.counter import Counter
from pipeline.config.orientation import Orientation
from tests.support import scenes
from tests.support.figures import FigureEngine, Watcher, paint

SIZE = (1280, 720)


def street(time, rng=None, rows=(40, 95, 170, 270, 400, 570)):
    """People whose heads grow from 11 px at the top to 50 px, walking along rows."""
    figures = []
    for number, y in enumerate(rows):
        height = 8 + y * 0.074
        places = np.arange(200, 1080, 3.1 * height)
        shift = 3 * height * np.sin(time + number) if rng is None else rng.uniform(-90, 90)
        figures += [(x + shift, y + 0.2 * height * np.sin(x + shift), height) for x in places]
    return np.array(figures)


def assert_found(seen, figures):
    assert seen.heads.count == len(figures)
    miss_px = cdist(figures[:, :2], seen.heads.points).min(1)
    assert (miss_px < 1 + 0.4 * figures[:, 2]).all()


@pytest.mark.parametrize("seed", [2, 4, 9, 10])
def test_nobody_is_lost_or_doubled_at_a_seam(seed):
    rng, watcher = np.random.default_rng(seed), Watcher()
    figures = street(0, rng, np.array([40, 95, 170, 270, 400, 570]) + rng.uniform(0, 30))
    for n in range(25):
        # Some move and others stand, so that fresh cells border on kept ones everywhere.
        moving = rng.random(len(figures)) < rng.choice([0.05, 0.3, 1])
        figures[moving, :2] += rng.uniform(-0.1, 0.1, (moving.sum(), 2)) * figures[moving, 2:]
        assert_found(watcher.see(n / 5, paint(SIZE, figures)), figures)


@pytest.mark.parametrize("seed", [0, 1, 16])
def test_people_who_come_and_go_leave_no_point_behind(seed):
    rng, watcher, everyone = np.random.default_rng(seed), Watcher(), street(seed)
    is_here = np.ones(len(everyone), bool)
    for n in range(30):
        figures = everyone[is_here].copy()
        figures[:, 0] += rng.choice([0, 0, 0.3, -0.8], len(figures)) * figures[:, 2] * (n % 3 == 0)
        assert_found(watcher.see(n / 5, paint(SIZE, figures)), figures)
        is_here ^= rng.random(len(everyone)) < 0.1


def test_near_ground_is_shrunk_and_a_far_crowd_is_enlarged():
    far = np.array([(x, y, 4) for x in range(300, 900, 14) for y in (20, 34, 48)])
    figures, watcher = np.vstack([far, street(0, rows=(400, 570))]), Watcher()
    assert_found(watcher.see(0, paint(SIZE, figures)), figures)
    scales = watcher.view.fit.scales
    assert (scales[2], scales[36]) == pytest.approx((2, 0.5))


@pytest.mark.parametrize("arrival", range(10, 14))
@pytest.mark.parametrize("size", [SIZE, (1920, 1080)])
def test_a_dense_far_crowd_where_nobody_was_is_counted_within_a_second(size, arrival):
    near = np.array([(x, y, 60) for x in range(100, 1200, 200) for y in (120, 500)])
    far = np.array([(x, y, 7) for x in range(175, 240, 14) for y in range(100, 190, 18)])
    watcher = Watcher()
    for n in range(arrival + 6):
        figures = np.vstack([near, far]) if n >= arrival else near
        seen = watcher.see(n / 5, paint(size, figures))
        if n == arrival - 1:
            assert np.nanmax(watcher.view.fit.scales) < 0.45
    assert_found(seen, figures)


def test_a_camera_too_slow_for_turns_counts_such_a_crowd_in_the_same_frame():
    near = np.array([(x, y, 60) for x in range(100, 1200, 200) for y in (120, 500)])
    far = np.array([(x, y, 7) for x in range(175, 240, 14) for y in range(100, 190, 18)])
    watcher = Watcher(fps=1)
    for n, figures in enumerate([near, near, near, np.vstack([near, far]), near]):
        assert_found(watcher.see(n, paint(SIZE, figures)), figures)


def test_someone_right_before_the_lens_is_counted_among_small_heads():
    watcher, crowd = Watcher(), street(0, rows=(40, 95))
    crowd = crowd[crowd[:, 0] < 700]
    assert_found(watcher.see(0, paint(SIZE, crowd)), crowd)
    for n in range(2, 8):
        figures = np.vstack([crowd, (950 + 5 * n, 110, 180)])
        assert_found(watcher.see(n / 5, paint(SIZE, figures)), figures)


def test_people_who_stand_still_for_five_minutes_stay_counted_at_little_cost():
    figures, watcher = street(0, rows=(40, 95, 170)), Watcher()
    figures = figures[figures[:, 0] < 600]
    noise = np.random.default_rng(0).normal(0, 5, (7, 288, 640, 1))
    pictures = (paint((640, 288), figures) + noise).clip(0, 255).astype(np.uint8)
    for n in range(450):
        assert_found(watcher.see(n / 1.5, pictures[n % 7]), figures)
    assert watcher.engine.pixels < 0.35 * 450 * 640 * 288


def test_a_mistake_that_is_made_as_somebody_passes_goes_away_with_them():
    class Mistaken(FigureEngine):
        def __call__(self, picture, *, is_part=False):
            rows = super().__call__(picture)
            return np.vstack([rows, rows + np.float32([0, 14, 0, 0, 0])]) if is_passing else rows

    watcher, standing, counts = Watcher(Mistaken(), rotate=0), (100, 100, 12), []
    for n in range(3):
        is_passing = n == 1
        figures = [standing, (400, 110, 12)] if is_passing else [standing]
        counts.append(watcher.see(n / 5, paint((640, 360), figures)).heads.count)
    assert counts == [1, 3, 1]


def test_without_reuse_a_still_picture_costs_as_much_as_a_moving_one():
    picture, work = paint(SIZE, street(0)), []
    for reuse in (True, False):
        watcher = Watcher(reuse=reuse)
        for n in range(3):
            watcher.engine.pixels = 0
            watcher.see(n / 25, picture)
        work.append(watcher.engine.pixels)
    assert work[0] == 0
    assert work[1] > 0.2 * 1280 * 720


def test_someone_who_fades_in_too_slowly_for_any_two_frames_to_differ_is_counted():
    figures, watcher = street(0, rows=(170,)), Watcher()
    empty, full = paint(SIZE, []), paint(SIZE, figures)
    for n in range(41):
        seen = watcher.see(n / 25, cv2.addWeighted(empty, 1 - n / 40, full, n / 40, 0))
    assert seen.heads.count == len(figures)


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
@pytest.mark.parametrize("stretch", [1, 2])
def test_a_turned_or_squeezed_camera_is_counted_in_its_own_pixels(turn, stretch):
    watcher = Watcher()
    for n in range(3):
        figures = street(n / 5, rows=(170, 270, 400, 570))
        picture = np.rot90(paint(SIZE, figures), turn // 90)
        picture = cv2.resize(picture, None, fx=1 / stretch, fy=1, interpolation=cv2.INTER_AREA)
        seen = watcher.see(n / 5, picture)
        assert seen.orientation == (turn, stretch if turn % 180 == 0 or stretch == 1 else 2)
        to_upright = seen.orientation.matrix(picture.shape[1::-1])
        upright = seen.heads.points @ to_upright[:2, :2].T + to_upright[:2, 2]
        assert len(upright) == len(figures)
        assert cdist(figures[:, :2], upright).min(1).max() < 4


def test_one_walker_is_enough_to_turn_a_corridor_camera():
    watcher = Watcher()
    for n in range(50):
        seen = watcher.see(n / 5, np.rot90(paint((360, 640), [(180, 40 + 11 * n, 24)])))
    assert (seen.orientation, seen.heads.count) == (Orientation(90), 1)


def test_things_that_look_like_people_upside_down_do_not_turn_a_camera():
    things, watcher = [(100 * n, 100, 24) for n in range(1, 6)], Watcher()
    for n in range(100):
        picture = np.rot90(paint((640, 360), things), 2).copy()
        picture[20:60, 20:60] = 50 + 60 * (n % 2)
        assert watcher.see(n, picture).orientation == Orientation()


def test_a_camera_that_is_flipped_while_it_runs_is_turned_back_within_ten_seconds():
    watcher = Watcher()
    for n in range(40):
        figures = street(n / 2, rows=(170, 270))
        seen = watcher.see(n / 2, np.rot90(paint(SIZE, figures), 2 * (n >= 20)))
    assert (seen.orientation, seen.heads.count) == (Orientation(180), len(figures))


def test_settings_override_the_search():
    picture = np.rot90(paint(SIZE, street(0)))
    assert Watcher(rotate=0).see(0, picture).heads.count == 0
    seen = Watcher(rotate=90, aspect="9:16").see(0, paint((360, 1280), []))
    assert seen.orientation == (90, 2)


def test_a_stored_fit_and_the_ground_plane_serve_before_anybody_is_seen():
    first = Watcher()
    first.see(0, np.rot90(paint(SIZE, street(0))))
    second = Watcher(known=first.view.fit)
    assert second.see(0, np.rot90(paint(SIZE, []))).orientation == Orientation(90)
    np.testing.assert_array_equal(second.view.fit.scales, first.view.fit.scales)
    third = Watcher(head_sizes=lambda size, orientation, points: np.full(len(points), 70.0))
    third.see(0, paint(SIZE, []))
    assert third.view.describe()[1] == "It is counted at 42% of its size."


def test_a_file_gives_the_same_points_however_many_frames_run_at_once(tmp_path):
    pictures = [paint(SIZE, street(n / 10, rows=(40, 270, 570)[n < 12 :])) for n in range(30)]
    clip = scenes.encode(tmp_path / "a.mp4", pictures, options={"preset": "ultrafast"}, rate=25)
    runs = []
    for threads, batch in ((1, 1), (8, 1), (8, 4)):
        engine = FigureEngine()
        engine.concurrency, engine.batch = threads, batch
        count = partial(pipeline.count_video, clip, "all", counter=Counter(engine))
        runs.append([frame.points.tolist() for frame in count()])
    assert runs[0] == runs[1] == runs[2]
    assert len(runs[0][-1]) == len(street(0, rows=(40, 270, 570)))
