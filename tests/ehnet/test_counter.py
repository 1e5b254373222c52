import io
import json
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from scipy.spatial import KDTree

import ehnet
from ehnet import tiling
from ehnet.data.labels import read_examples
from ehnet.data.textures import draw_texture
from ehnet.errors import InputError
from ehnet.export import export_onnx
from ehnet.images import image_size
from ehnet.model.network import EHNet
from ehnet.pyramid import combine
from ehnet.weights import load_weights, locate
from tests.support import scenes, shared

PICTURE = scenes.picture(30)
HEADS = scenes.painter().heads(scenes.crowd(30))


def test_points_sit_on_heads(counter):
    heads = counter(PICTURE)
    assert heads.count == scenes.about(30)
    assert np.median(KDTree(HEADS).query(heads.points)[0]) < 2


@pytest.mark.parametrize("size", [(1920, 1080), (3840, 2160)])
def test_a_larger_copy_gives_the_same_people_in_its_own_pixels(counter, size):
    heads = counter(cv2.resize(PICTURE, size, interpolation=cv2.INTER_CUBIC))
    assert heads.count == scenes.about(30)
    assert np.median(KDTree(HEADS).query(heads.points * 640 / size[0])[0]) < 2


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (33, 31), (360, 640), (2, 9000)])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_picture_of_any_size_counts_nobody(counter, shape, level):
    assert counter(np.full((*shape, 3), level, np.uint8)).count == 0


def test_a_list_of_pictures_gives_a_list_in_order(counter):
    pictures = [PICTURE, np.zeros((40, 40), np.uint8), Image.fromarray(scenes.picture(5))]
    together = counter(pictures)
    assert [heads.points.tolist() for heads in together] == [
        counter(picture).points.tolist() for picture in pictures
    ]


def test_a_threshold_keeps_exactly_the_heads_above_it(counter):
    every = counter(PICTURE, threshold=0.05)
    level = float(every.scores[10])
    (kept,) = counter([PICTURE], threshold=level)
    assert kept.points.tolist() == every.points[every.scores > level].tolist()
    with pytest.raises(InputError, match=r"must be from 0\.03 to 1, not 40"):
        counter(PICTURE, threshold=40)


def test_the_density_map_holds_the_count_where_the_heads_are(counter):
    picture = np.hstack([PICTURE, np.zeros((360, 301, 3), np.uint8)])
    density = counter.density_map(picture)
    assert density.shape == (45, 118)
    assert density.sum() == pytest.approx(counter(picture).count, abs=1e-3)
    assert density[:, 85:].sum() == pytest.approx(0, abs=1e-3)


def test_patterns_are_not_crowds(counter):
    rng = np.random.default_rng(2027)
    assert np.mean([counter(draw_texture(384, rng)).count for _ in range(20)]) < 1


def test_real_crowds_held_out_of_training(counter):
    examples = read_examples(shared("shanghaitech/part_B/train_data"))[13::14]
    assert np.mean([abs(counter(e.image).count - len(e.points)) for e in examples]) < 10


@given(st.integers(1, 9000), st.integers(1, 5000), st.integers(0, 99))
def test_tiles_are_bounded_and_each_head_is_found_once(width, height, seed):
    picture = np.zeros((height, width, 1), np.uint8)
    rng = np.random.default_rng(seed)
    picture[rng.integers(height), :] = picture[:, rng.integers(width)] = 1

    def engine(tile):
        assert tile.size <= tiling.TILE_PIXELS
        ys, xs = np.divmod(np.flatnonzero(tile), tile.shape[1])
        return np.column_stack([xs + 0.5, ys + 0.5, xs * 0, xs * 0]).astype(np.float32)

    found = tiling.scan(picture, engine)[:, :2].astype(int)
    assert len(found) == len(np.unique(found, axis=0)) == width + height - 1
    assert picture[found[:, 1], found[:, 0]].all()


@pytest.mark.parametrize(("fine_x", "coarse_x"), [(191, 193), (193, 191)])
def test_a_head_between_blocks_of_two_levels_counts_once(fine_x, coarse_x):
    fine = np.array([[50, 50, 0.99, 9], [fine_x, 50, 0.8, 40]], np.float32)
    coarse = np.array([[300, 50, 0.99, 90], [coarse_x, 50, 0.8, 40]], np.float32)
    assert sorted(combine(fine, coarse, 2)[:, 0]) == pytest.approx([50, 192, 300], abs=1)


def turned(orientation, how):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return Image.fromarray(PICTURE).transpose(how), {"exif": exif, "quality": 95}


GREY = np.asarray(Image.fromarray(PICTURE).convert("L"))
IMAGES = {
    "turned.jpg": turned(6, Image.Transpose.ROTATE_90),
    "upside down.jpg": turned(3, Image.Transpose.ROTATE_180),
    "turned.tiff": (turned(8, Image.Transpose.ROTATE_270)[0], {"exif": turned(8, 0)[1]["exif"]}),
    "grey.png": (Image.fromarray(GREY), {}),
    "alpha.png": (Image.fromarray(PICTURE).convert("RGBA"), {}),
    "cmyk.jpg": (Image.fromarray(PICTURE).convert("CMYK"), {"quality": 95}),
    "16-bit.png": (Image.fromarray(GREY.astype(np.uint16) * 257), {}),
    "12-bit.tiff": (Image.fromarray(GREY.astype(np.uint16) * 16), {}),
    "群衆 толпа.webp": (Image.fromarray(PICTURE), {"quality": 95}),
}


@pytest.mark.parametrize("name", IMAGES)
def test_images_as_people_save_them(counter, tmp_path, name):
    image, options = IMAGES[name]
    image.save(tmp_path / name, **options)
    heads = counter(tmp_path / name)
    assert image_size(tmp_path / name) == (640, 360)
    assert heads.count == scenes.about(30)
    assert np.median(KDTree(HEADS).query(heads.points)[0]) < 2


def test_a_cut_off_image_or_an_array_of_floats_is_refused(counter, tmp_path):
    Image.fromarray(PICTURE).save(jpeg := io.BytesIO(), "JPEG")
    (tmp_path / "a.jpg").write_bytes(jpeg.getvalue()[: jpeg.tell() // 2])
    with pytest.raises(InputError, match="truncated"):
        counter(tmp_path / "a.jpg")
    with pytest.raises(InputError, match="uint8"):
        counter(PICTURE / 255)


def test_the_cpu_engine_imports_no_torch():
    code = "import sys, ehnet, numpy; ehnet.load(device='cpu')(numpy.zeros((9, 9), 'u1'));"
    subprocess.run([sys.executable, "-c", code + "assert 'torch' not in sys.modules"], check=True)


def test_int8_counts_real_crowds_as_fp32_does(counter):
    pictures = [e.image for e in read_examples(shared("shanghaitech/part_B/train_data"))[13::14]]
    int8, fp32 = (
        sum(each(picture).count for picture in pictures)
        for each in (counter, ehnet.load(device="cpu", fp32=True))
    )
    assert int8 == pytest.approx(fp32, rel=0.03)


def test_weights_survive_saving_and_carry_their_format(tmp_path):
    weights = load_weights("fast")
    replace(weights, threshold=0.25).save(tmp_path / "w.safetensors")
    again = load_weights(tmp_path / "w.safetensors")
    assert (again.threshold, again.architecture) == (0.25, weights.architecture)
    assert again.int8.graph == weights.int8.graph
    with safe_open(tmp_path / "w.safetensors", "numpy") as file:
        assert json.loads(file.metadata()["ehnet"])["format"] == 3
    with pytest.raises(InputError, match="'paper' has no trained weights"):
        ehnet.load("paper")


def test_weights_of_format_1_open_and_count_without_the_guide(tmp_path):
    with safe_open(locate("fast"), "numpy") as file:
        header = json.loads(file.metadata()["ehnet"]) | {"format": 1}
    header["architecture"].pop("guided", None)
    save_file(
        load_file(locate("fast")), tmp_path / "old.safetensors", {"ehnet": json.dumps(header)}
    )
    network = EHNet.from_weights(load_weights(tmp_path / "old.safetensors"))
    batch = torch.from_numpy(scenes.picture(30))[None]
    assert torch.equal(network(batch), network.training_outputs(batch)[0])
    assert ehnet.load(tmp_path / "old.safetensors", "cpu")(batch[0].numpy()).count == scenes.about(
        30
    )


def test_onnx_agrees_with_pytorch(tmp_path):
    assert export_onnx(load_weights("fast"), tmp_path / "a.onnx") < 0.01
    assert b"site-packages" not in (tmp_path / "a.onnx").read_bytes()
