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
# Listed so that a folder of them is refused by name, rather than passed over.
SUFFIXES |= {".heic", ".heif"}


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
        with Image.open(path) as image:
            if image.width * image.height > MAX_MEGAPIXELS * 1e6:
                raise Image.DecompressionBombError
            yield image
    except Image.UnidentifiedImageError:
        raise InputError(f"{path}: not an image") from None
    except Image.DecompressionBombError:
        raise InputError(f"{path}: larger than the limit of {MAX_MEGAPIXELS} megapixels") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{path}: {describe(error)}") from None


def to_picture(image: Image.Image) -> Picture:
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        # Pillow would clip deep grey. Sensors fill from 8 to 16 bits, so go by the bits in use.
        grey = np.asarray(image, np.float32)
        white = 2 ** int(np.ceil(grey.max())).bit_length() - 1
        image = Image.fromarray(np.rint(grey * (255 / max(white, 1))).clip(0).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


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
