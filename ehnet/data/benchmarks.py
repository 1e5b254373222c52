"""The public crowd datasets, in their publishers' layouts."""

from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from ehnet.anchors import Floats
from ehnet.errors import InputError


def locate(folder: Path) -> Path:
    """`folder`, or its twin in the copies of ShanghaiTech that say `part_A_final`."""
    twin = Path(*(f"{p}_final" if p in ("part_A", "part_B") else p for p in folder.parts))
    return twin if twin.is_dir() and not folder.is_dir() else folder


def find_label(image: Path) -> Path | None:
    above = image.parent.parent
    places = (
        above / "ground-truth" / f"GT_{image.stem}.mat",  # ShanghaiTech
        above / "ground_truth" / f"GT_{image.stem}.mat",  # its other copy in circulation
        image.with_name(f"{image.stem}_ann.mat"),  # UCF_CC_50 and UCF-QNRF
        above / "ground_truth" / f"{image.stem}.mat",  # Beijing-BRT
    )
    return next((place for place in places if place.is_file()), None)


def read_label(path: Path) -> Floats:
    try:
        content = loadmat(path)
        if "image_info" in content:
            points = content["image_info"][0, 0][0, 0][0]
        else:
            points = content["annPoints" if "annPoints" in content else "loc"]
        return np.asarray(points, np.float32).reshape(-1, 2)
    except (MatReadError, OSError, ValueError, KeyError, IndexError) as error:
        raise InputError(f"{path}: not a ShanghaiTech, UCF or BRT label file ({error})") from None
