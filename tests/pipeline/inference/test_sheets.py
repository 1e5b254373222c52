import numpy as np
import pytest

from ehnet.engines.interface import SHEET_SIZES
from pipeline.capture.pixels import Pixels
from pipeline.config.orientation import Orientation
from pipeline.inference.grid import Box, Grid, boxes_round
from pipeline.inference.sheets import Piece, pack


@pytest.mark.parametrize("seed", range(20))
def test_every_stale_cell_is_in_the_sheets_exactly_once(seed):
    rng = np.random.default_rng(seed)
    grid = Grid(tuple(rng.integers(1, 2200, 2).tolist()), Orientation())
    stale = rng.random(grid.shape) < rng.choice([0.001, 0.01, 0.1, 1])
    boxes, scale = boxes_round(stale), rng.choice([0.3, 1, 1.4])
    pieces = [Piece.of(grid, box, scale, "count") for box in boxes]
    cover = np.zeros(grid.shape, int)
    wanted, packed = np.zeros((2, *(round(scale * side) for side in grid.size[::-1])), np.uint8)
    for box, piece in zip(boxes, pieces, strict=True):
        cover[box.cells] += 1
        wanted[piece.core.cells] += 1
    assert (cover[stale] == 1).all()
    for sheet in pack(pieces):
        assert sheet.size in SHEET_SIZES
        used = np.zeros(sheet.size[::-1], np.uint8)
        for piece, place in sheet.pieces:
            used[place.cells] += 1
            packed[piece.core.cells] += 1
        assert used.sum() == sum(piece.seen.area for piece, _ in sheet.pieces)
        assert used.max() == 1
    np.testing.assert_array_equal(packed, wanted)
    assert packed.max(initial=0) <= 1


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_a_piece_at_full_scale_has_the_very_pixels_of_the_upright_picture(turn):
    pixels = Pixels.of(np.random.default_rng(0).integers(0, 256, (150, 140, 3), np.uint8))
    grid = Grid(pixels.size, Orientation(turn))
    (sheet,) = pack([Piece(grid, 1, Box(41, 33, 90, 80), "count")])
    ((piece, place),) = sheet.pieces
    upright = grid.orientation.upright(pixels.to_rgb())
    np.testing.assert_array_equal(sheet.draw(pixels)[place.cells], upright[piece.seen.cells])
