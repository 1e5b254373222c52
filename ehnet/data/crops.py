"""An endless, seeded stream of training crops."""

import cv2
import numpy as np
from numpy.random import Generator

from ehnet.data.crop import MAX_SPACING_PX, Crop, assemble
from ehnet.data.degrade import degrade
from ehnet.data.headwear import draw_headwear
from ehnet.data.pool import Pool
from ehnet.data.textures import draw_texture

SMALLEST_PIECE_PX = 40
PATCHWORK_CHANCE = 0.15
"""So many crops are patches of one dataset, like the changed parts of a video frame."""


class Crops:
    """Draws from the pools by share. With `cctv`, adds textures, headwear and a camera's faults."""

    def __init__(self, pools: list[Pool], *, cctv: bool) -> None:
        self.pools, self.cctv = pools, cctv
        self.empty_pools = [pool for pool in pools if pool.is_empty]
        self.mosaic_pools = [pool for pool in pools if pool.sampling.mosaic]

    def draw(self, size: int, rng: Generator) -> Crop:
        if not self.cctv:
            return self._square(size, rng)
        luck = rng.random()
        if luck < 0.02:
            crop = Crop(draw_texture(size, rng))
        else:
            crop = self._square(size, rng)
            draw_headwear(crop, rng)
            if luck < 0.14:
                crop = self._with_patch(crop, rng)
        details = np.fmin(crop.heads[:, 2], 2 * crop.heads[:, 3])
        detail_px = float(np.median(details)) if len(details) else MAX_SPACING_PX
        return Crop(degrade(crop.picture, detail_px, rng), crop.heads, crop.unsure)

    def _square(self, size: int, rng: Generator) -> Crop:
        """A piece of one picture. What room it leaves is tiled with pieces of the mosaic sets."""
        pool, pieces = _by_share(self.pools, rng), []
        # A crop that starts empty stays empty, so that training can replay it if it sees people.
        fillers = self.empty_pools if pool.is_empty else self.mosaic_pools
        rooms = [(0, 0, size, size)]
        is_patchwork = self.cctv and rng.random() < PATCHWORK_CHANCE
        while rooms:
            left, top, width, height = rooms.pop()
            piece = pool.draw(np.array([width, height]), rng, cctv=self.cctv, patch=is_patchwork)
            pieces.append((left, top, piece))
            if self.mosaic_pools or is_patchwork:
                across, down = piece.extent
                beside = (left + across, top, width - across, down)
                below = (left, top + down, width, height - down)
                rooms += [room for room in (beside, below) if min(room[2:]) >= SMALLEST_PIECE_PX]
                pool = pool if is_patchwork else _by_share(fillers, rng)
        return assemble(size, pieces)

    def _with_patch(self, crop: Crop, rng: Generator) -> Crop:
        """Cover part of a crop with something that is not people, so context cannot excuse it."""
        size = len(crop.picture)
        side = int(size * rng.uniform(0.25, 0.65))
        if self.empty_pools and rng.random() < 0.65:
            piece = _by_share(self.empty_pools, rng).draw(np.array([side, side]), rng, cctv=True)
            patch = assemble(side, [(0, 0, piece)]).picture
        else:
            patch = draw_texture(side, rng)
        mask = np.zeros((size, size), np.uint8)
        left, top = rng.integers(0, size - side, 2)
        area = np.s_[top : top + side, left : left + side]
        axes = (side * rng.uniform(0.3, 0.7, 2)).astype(int)
        cv2.ellipse(mask[area], (side // 2, side // 2), axes, rng.uniform(0, 180), 0, 360, 1, -1)
        cv2.copyTo(patch, mask[area], crop.picture[area])
        x, y = crop.heads[:, :2].astype(int).clip(0, size - 1).T
        return Crop(crop.picture, crop.heads[mask[y, x] == 0], crop.unsure)


def _by_share(pools: list[Pool], rng: Generator) -> Pool:
    shares = np.array([pool.sampling.share for pool in pools])
    return pools[rng.choice(len(pools), p=shares / shares.sum())]
