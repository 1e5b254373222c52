"""Photographs from a phone, and stills from a thermal camera."""

import subprocess
import sys

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image

from ehnet.errors import InputError
from ehnet.images import image_size, read_image
from tests.support import dots
from tests.support.dot_counter import find_dots

PICTURE = dots.picture(dots.crowd(5) - (200, 80))


def write_heic(path, orientation=1):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    pillow_heif.from_pillow(Image.fromarray(PICTURE)).save(path, quality=90, exif=exif.tobytes())
    return path


@pytest.mark.parametrize(("name", "orientation", "turns"), [("a.HEIC", 1, 0), ("a.jpg", 6, -1)])
def test_a_heic_photograph_is_read_upright_whatever_its_name(tmp_path, name, orientation, turns):
    path, upright = write_heic(tmp_path / name, orientation), np.rot90(PICTURE, turns)
    picture = read_image(path)
    assert picture.shape[1::-1] == image_size(path) == upright.shape[1::-1]
    assert find_dots(picture).count == 5
    assert np.abs(picture.astype(int) - upright).mean() < 3


@pytest.mark.parametrize("kept", [40, -500])
def test_a_heic_photograph_that_is_cut_short_is_refused(tmp_path, kept):
    path = write_heic(tmp_path / "a.heic")
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"a\.heic: "):
        read_image(path)


def test_other_pictures_do_not_need_the_heic_package(tmp_path):
    Image.fromarray(PICTURE).save(tmp_path / "a.png")
    code = "import sys; sys.modules['pillow_heif'] = None; from ehnet.images import read_image; "
    code += "print(read_image(sys.argv[1]).shape)"
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.png"], text=True)
    assert output == "(360, 640, 3)\n"


@pytest.mark.parametrize(
    ("name", "kind", "floor", "step"),
    [
        ("centikelvin.png", np.uint16, 29315, 4),
        ("raw.tiff", np.uint16, 7900, 1),
        ("celsius.tiff", np.float32, -8, 1 / 16),
    ],
)
def test_a_narrow_band_of_values_is_spread_from_black_to_white(tmp_path, name, kind, floor, step):
    ramp = np.tile(np.arange(256), (64, 1))
    values = (floor + step * ramp).astype(kind)
    values[0, 0], values[0, 255] = min(0, floor), 65535
    Image.fromarray(values).save(tmp_path / name)
    assert read_image(tmp_path / name)[..., 0].tolist() == ramp.tolist()


def test_a_picture_that_fills_its_bits_keeps_its_greys(tmp_path):
    ramp = np.tile(np.arange(20, 240), (8, 1))
    Image.fromarray((257 * ramp).astype(np.uint16)).save(tmp_path / "a.png")
    assert read_image(tmp_path / "a.png")[..., 0].tolist() == ramp.tolist()


def test_one_warm_spot_on_an_even_floor_stands_out(tmp_path):
    values = np.full((200, 200), 29315, np.uint16)
    values[50:54, 50:54] = 30700
    Image.fromarray(values).save(tmp_path / "a.png")
    assert np.array_equal(read_image(tmp_path / "a.png")[..., 0], 255 * (values == 30700))
