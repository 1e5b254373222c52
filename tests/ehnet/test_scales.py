"""The choice of scales, with an engine that finds white squares only within its range of sizes."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from ehnet.counter import Counter


class Squares:
    """Like the network, it misses some tiny heads and all huge ones, and doubles large ones."""

    description, threshold, concurrency, has_sizes = "squares", 0.4, 1, True

    def __init__(self):
        self.pixels = 0

    def __call__(self, picture, is_part=False):
        self.pixels += picture[..., 0].size
        _, _, boxes, middles = cv2.connectedComponentsWithStats((picture[..., 0] > 127).view("u1"))
        rows = []
        for (x, y), size in zip(middles[1:] + 0.5, boxes[1:, 2:4].max(1), strict=True):
            if size < 6:
                rows.append([x, y, 0.3, 10, size])
            elif size < 80:
                rows += [[x + shift, y, 0.9, 99, size] for shift in ([0, 4] if size > 30 else [0])]
        return np.array(rows, np.float32).reshape(-1, 5)


def paint(width, height, heads):
    picture = np.zeros((height, width, 3), np.uint8)
    for x, y, size in heads:
        picture[y - size // 2 : y + size // 2, x - size // 2 : x + size // 2] = 255
    return picture


def assert_each_is_found_once(picture, heads):
    found, heads = Counter(Squares())(picture), np.array(heads)
    assert found.count == len(heads)
    distance, nearest = KDTree(found.points).query(heads[:, :2])
    assert (distance <= 0.15 * heads[:, 2]).all()
    assert found.size_px[nearest] == pytest.approx(heads[:, 2], rel=0.13)


@given(
    st.lists(st.integers(4, 130).map(lambda n: 2 * n), min_size=1, max_size=12), st.integers(0, 40)
)
def test_heads_of_any_size_get_one_point_and_their_size(sizes, shift):
    heads = [(170 + shift + n % 6 * 400, 170 + n // 6 * 330, size) for n, size in enumerate(sizes)]
    assert_each_is_found_once(paint(2400, 700, heads), heads)


@given(st.integers(4, 500), st.integers(4, 400))
def test_a_crowd_of_tiny_heads_is_enlarged_with_nobody_lost_at_a_seam(left, top):
    crowd = [(left + 10 * across, top + 10 * down, 4) for across in range(60) for down in range(20)]
    heads = [*crowd, (1150, 650, 12)]
    assert_each_is_found_once(paint(1200, 700, heads), heads)


@pytest.mark.parametrize(("spacing_px", "score"), [(3, 0.7), (4, 0.7), (20, 0.9), (99, 0.9)])
def test_a_head_in_a_packed_crowd_needs_more_confidence(spacing_px, score):
    class Spaced(Squares):
        def __call__(self, picture, is_part=False):
            return super().__call__(picture) * np.float32([1, 1, 1, spacing_px / 99, 1])

    assert Counter(Spaced())(paint(64, 64, [(30, 30, 10)])).scores == pytest.approx([score])


def test_only_the_parts_that_need_it_are_run_again():
    def work(heads):
        engine = Squares()
        Counter(engine)(paint(1280, 720, heads))
        return engine.pixels - 1280 * 720 - 320 * 180

    assert work([(100, 100, 12), (900, 600, 20)]) == 0
    assert work([(650, 400, 40)]) == 192 * 192
    assert work([(650 + 8 * x, 400 + 8 * y, 4) for x in range(4) for y in range(4)]) == 288 * 288
