import numpy as np
import pytest
from PIL import Image

from ehnet.data import headwear
from ehnet.data.crop import Crop
from ehnet.data.crops import Crops
from ehnet.data.example import Example
from ehnet.data.pool import Pool, Sampling
from ehnet.data.unsure import with_unsure_boxes
from ehnet.errors import InputError

HEAD_PX = 16


@pytest.fixture
def example(tmp_path):
    """Red squares are heads, and the green one is an unsure box. The rest is blue."""
    picture = np.full((300, 500, 3), (0, 0, 255), np.uint8)
    points = np.mgrid[30:480:60, 30:200:60].reshape(2, -1).T
    for x, y in points:
        picture[y - 8 : y + 8, x - 8 : x + 8] = (255, 0, 0)
    picture[220:260, 200:260] = (0, 255, 0)
    Image.fromarray(picture).save(tmp_path / "a.png")
    heads = np.column_stack([points, [HEAD_PX] * len(points)]).astype(np.float32)
    (tmp_path / "unsure.csv").write_text("file,left,top,right,bottom\na.png,200,220,260,260\n")
    return with_unsure_boxes([Example(tmp_path / "a.png", heads)], tmp_path / "unsure.csv")[0]


@pytest.mark.parametrize("mosaic", [False, True])
def test_points_sizes_and_unsure_boxes_stay_with_the_picture(example, mosaic):
    pool = Pool([example], Sampling(scale=(0.5, 2), stretch=(1, 1.4), mosaic=mosaic), 450)
    rng, heads, green = np.random.default_rng(0), 0, 0
    for crop in (Crops([pool], cctv=False).draw(192, rng) for _ in range(60)):
        for x, y, _, size in crop.heads:
            column = crop.picture[:, min(int(x), 191), 0] > 100
            assert column[int(y)]
            assert column[max(0, int(y - size)) : int(y + size)].sum() <= 2 * size
            if not mosaic and size < y < 140 - size and 2 < x < 190:
                assert column[int(y - size) : int(y + size)].sum() == pytest.approx(size, abs=2)
        is_green = crop.picture[..., 1] > 200
        assert not (is_green & crop.sure_cells(8).repeat(8, 0).repeat(8, 1)).any()
        heads, green = heads + len(crop.heads), green + is_green.any()
    assert heads > 200
    assert green > 3


def test_a_mosaic_fills_the_room_that_a_small_picture_leaves(example):
    small = Sampling(scale=(0.3, 0.3), mosaic=True)
    crop = Crops([Pool([example], small, 500)], cctv=False).draw(320, np.random.default_rng(0))
    assert crop.picture[:280, :280].any(2).all()


def test_headwear_covers_the_labelled_head_and_leaves_heads_of_unknown_size(monkeypatch):
    monkeypatch.setattr(headwear, "CHANCE", 1)
    monkeypatch.setattr(headwear, "DECOY_CHANCE", 0)
    heads = np.array([[60, 60, 118, 20], [200, 60, 118, np.nan]], np.float32)
    for seed in range(40):
        crop = Crop(np.full((128, 256, 3), (255, 0, 255), np.uint8), heads)
        headwear.draw_headwear(crop, np.random.default_rng(seed))
        changed = (crop.picture != (255, 0, 255)).any(2)
        assert changed[51, 60]
        assert not changed[:, 120:].any()


def test_a_wrong_file_of_unsure_boxes_is_named(example, tmp_path):
    (tmp_path / "unsure.csv").write_text("file,x,y\na.png,1,2\n")
    with pytest.raises(InputError, match=r"unsure\.csv: every row needs the columns file,left,"):
        with_unsure_boxes([example], tmp_path / "unsure.csv")
