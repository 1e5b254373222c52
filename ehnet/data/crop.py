"""A picture with its labels, and the changes of geometry that keep the two together."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from ehnet.anchors import Floats
from ehnet.images import Picture

MAX_SPACING_PX = 118


def _no_rows() -> Floats:
    return np.zeros((0, 4), np.float32)


@dataclass(frozen=True)
class Crop:
    """A piece of a labelled picture. With no labels given, nobody is in it."""

    picture: Picture
    heads: Floats = field(default_factory=_no_rows)
    """(N, 4): x, y, the distance to the nearest other head, and the head's height or NaN."""
    unsure: Floats = field(default_factory=_no_rows)
    """(M, 4): x, y, half width and half height of areas that the loss leaves out."""

    @property
    def extent(self) -> np.ndarray:
        """The width and the height."""
        return np.array(self.picture.shape[1::-1])

    def window(self, corner: np.ndarray, span: np.ndarray, size: np.ndarray) -> "Crop":
        """The `span` pixels from `corner`, resized to `size`. Each is an (x, y) pair."""
        (left, top), (right, bottom), scale = corner, corner + span, size / span
        method = cv2.INTER_AREA if scale.min() < 0.7 else cv2.INTER_CUBIC
        picture = cv2.resize(self.picture[top:bottom, left:right], size, interpolation=method)
        return _trimmed(
            picture,
            (self.heads - (*corner, 0, 0)) * (*scale, np.sqrt(scale.prod()), scale[1]),
            (self.unsure - (*corner, 0, 0)) * (*scale, *scale),
        )

    def mirrored(self) -> "Crop":
        flip, shift = (-1, 1, 1, 1), (self.extent[0], 0, 0, 0)
        picture = cv2.flip(self.picture, 1)
        return _trimmed(picture, self.heads * flip + shift, self.unsure * flip + shift)

    def rolled(self, degrees: float) -> "Crop":
        # OpenCV puts a pixel's centre on whole numbers; our points put its corner there.
        matrix = cv2.getRotationMatrix2D((self.extent - 1) / 2, degrees, 1)
        picture = cv2.warpAffine(self.picture, matrix, self.extent, flags=cv2.INTER_CUBIC)
        heads, unsure = (
            np.hstack([(rows[:, :2] - 0.5) @ matrix[:, :2].T + matrix[:, 2] + 0.5, rows[:, 2:]])
            for rows in (self.heads, self.unsure)
        )
        return _trimmed(picture, heads, unsure)

    def sure_cells(self, cell_px: int) -> np.ndarray:
        """For each cell of a grid over the picture, whether its labels are complete."""
        sure = np.ones(self.extent[::-1] // cell_px, bool)
        for left, top, right, bottom in _corners(self.unsure).clip(0) / cell_px:
            sure[int(top) : int(np.ceil(bottom)), int(left) : int(np.ceil(right))] = False
        return sure


def assemble(size: int, pieces: list[tuple[int, int, Crop]]) -> Crop:
    """A grey square with each piece pasted in at its left and top."""
    picture, heads, unsure = np.full((size, size, 3), 128, np.uint8), [], []
    for left, top, piece in pieces:
        width, height = piece.extent
        picture[top : top + height, left : left + width] = piece.picture
        shift = np.array([left, top, 0, 0], np.float32)
        heads.append(piece.heads + shift)
        unsure.append(piece.unsure + shift)
    return Crop(picture, np.concatenate(heads), np.concatenate(unsure))


def unsure_areas(corners: np.ndarray) -> Floats:
    """Boxes as left, top, right and bottom to the rows of `Crop.unsure`."""
    low, high = corners[:, :2], corners[:, 2:]
    return (np.hstack([low + high, high - low]) / 2).astype(np.float32)


def _corners(areas: np.ndarray) -> np.ndarray:
    return np.hstack([areas[:, :2] - areas[:, 2:], areas[:, :2] + areas[:, 2:]])


def _trimmed(picture: Picture, heads: np.ndarray, unsure: np.ndarray) -> Crop:
    """A crop with only the labels that lie in its picture."""
    extent = picture.shape[1::-1]
    heads = heads[((heads[:, :2] >= 0) & (heads[:, :2] < extent)).all(1)]
    unsure = unsure_areas(_corners(unsure).clip(0, extent * 2))
    return Crop(picture, heads.astype(np.float32), unsure[(unsure[:, 2:] > 0).all(1)])
