"""Reading still pictures as upright RGB."""

import glob
import re
import warnings
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from ehnet.errors import InputError, describe

Picture = NDArray[np.uint8]
"""RGB bytes, (height, width, 3)."""

SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".webp", ".avif", ".tif", ".tiff", ".gif"}
SUFFIXES |= {".heic", ".heif"}
HEIF_MARKS = tuple(b"ftyp" + brand for brand in (b"hei", b"hev", b"mif1", b"msf1"))

STRAY_PERCENT = 0.1
MAX_MEGAPIXELS = 170

# Our own limit applies, and it is below the size at which Pillow refuses.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def read_image(path: str | Path) -> Picture:
    with _opened(path) as image:
        return to_picture(image)


def image_size(path: str | Path) -> tuple[int, int]:
    """Width and height of the upright picture, without decoding it."""
    with _opened(path) as image:
        turned = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation, 1) > 4
        return (image.height, image.width) if turned else image.size


@contextmanager
def _opened(path: str | Path) -> Iterator[Image.Image]:
    try:
        _prepare_for(path)
        with Image.open(path) as image:
            if image.width * image.height > MAX_MEGAPIXELS * 1e6:
                raise Image.DecompressionBombError
            yield image
    except Image.UnidentifiedImageError:
        raise InputError(f"{path}: not an image") from None
    except Image.DecompressionBombError:
        raise InputError(f"{path}: larger than the limit of {MAX_MEGAPIXELS} megapixels") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError(f"{path}: {describe(error)}") from None


def _prepare_for(path: str | Path) -> None:
    """Loads the HEIC reader only for a file that needs it, which may well be named .jpg."""
    with open(path, "rb") as file:
        if file.read(12).startswith(HEIF_MARKS, 4):
            from pillow_heif import register_heif_opener

            register_heif_opener()


def to_picture(image: Image.Image) -> Picture:
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_to_bytes(np.asarray(image, np.float32)))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _to_bytes(grey: np.ndarray) -> NDArray[np.uint8]:
    """Scales deep grey, which Pillow would clip.

    Sensors fill from 8 to 16 bits, so white is the top of the bits in use. A thermal camera uses a
    narrow band of those, which is spread out instead. Its few dead pixels do not set that band.
    """
    known = np.isfinite(grey)
    grey = np.where(known, grey, grey[known].min() if known.any() else 0)
    low, high = np.percentile(grey, (STRAY_PERCENT, 100 - STRAY_PERCENT))
    if low == high:
        low, high = grey.min(), grey.max()
    white = max(1, 2 ** int(np.ceil(high)).bit_length() - 1)
    if low == high or (low >= 0 and high - low >= white / 2):
        low, high = 0, white
    return np.rint((grey - low) * (255 / (high - low))).clip(0, 255).astype(np.uint8)


def list_images(folder: Path) -> list[Path]:
    return list_files(folder, SUFFIXES)


def list_files(folder: Path, suffixes: Container[str]) -> list[Path]:
    """Such files in and below a folder, in natural order, without hidden ones."""
    found = [
        folder / name
        for name in glob.iglob("**", root_dir=folder, recursive=True)
        if Path(name).suffix.lower() in suffixes and not (folder / name).is_dir()
    ]
    return sorted(found, key=lambda path: re.sub(r"\d+", lambda m: m[0].zfill(20), str(path)))
