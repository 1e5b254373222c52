"""Generated patterns with nobody in them. Untaught, a counter takes each of these for a crowd."""

import cv2
import numpy as np
from numpy.random import Generator

from ehnet.images import Picture


def draw_texture(size: int, rng: Generator) -> Picture:
    """A square of dots, mesh, seats, pebbles, foliage or weave, in perspective, unevenly lit."""
    side = size * 3 // 2
    ground = _colour(rng)
    flat = cv2.resize(_varied(ground, 12, (3, 3), rng), (side, side))
    painters = (_dots, _mesh, _seats, _scatter, _scatter, _weave)
    for _ in range(rng.choice([1, 1, 2])):
        painters[rng.integers(len(painters))](flat, rng)
    inset = rng.uniform(0, 0.25, (4, 2)) * [[1, 1], [-1, 1], [-1, -1], [1, -1]]
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    view = cv2.getPerspectiveTransform(
        np.asarray((square + inset) * side, np.float32), np.asarray(square * size, np.float32)
    )
    seen = cv2.warpPerspective(cv2.blur(flat, (2, 2)), view, (size, size))
    cells = int(rng.integers(2, 24))
    light = cv2.resize(rng.integers(80, 160, (cells, cells), np.uint8), (size, size))
    return np.asarray(cv2.multiply(seen, cv2.merge([light] * 3), scale=1 / 128), np.uint8)


def _colour(rng: Generator) -> np.ndarray:
    return np.clip(rng.uniform(0, 255) + rng.normal(0, rng.choice([5, 25, 60]), 3), 0, 255)


def _varied(colour: np.ndarray, spread: float, shape: tuple[int, ...], rng: Generator) -> Picture:
    shade = rng.normal(0, spread, (*shape, 1)) + rng.normal(0, spread / 4, (*shape, 3))
    return np.clip(colour + shade, 0, 255).astype(np.uint8)


def _pitch(rng: Generator) -> int:
    return int(np.exp(rng.uniform(np.log(8), np.log(64))))


def _repeat(canvas: Picture, tile: Picture, mask: Picture, rng: Generator) -> None:
    """Paint `tile` all over the canvas, perhaps with alternate rows shifted like bricks."""
    shift = tile.shape[1] // 2 * int(rng.integers(2))
    side = len(canvas)
    repeats = (side // len(tile) // 2 + 1, side // tile.shape[1] + 1, 1)
    tile, mask = (
        np.tile(np.vstack([part, np.roll(part, shift, 1)]), repeats)[:side, :side]
        for part in (tile, mask[..., None])
    )
    cv2.copyTo(tile, mask, canvas)


def _dots(canvas: Picture, rng: Generator) -> None:
    pitch = _pitch(rng)
    tile, mask = _varied(_colour(rng), 8, (pitch, pitch), rng), np.zeros((pitch, pitch), np.uint8)
    radius = max(1, int(pitch * rng.uniform(0.12, 0.48)))
    cv2.circle(mask, (pitch // 2, pitch // 2), radius, 255, -1)
    cv2.circle(tile, (pitch // 2, pitch // 3), int(radius * rng.random()), _colour(rng), -1)
    _repeat(canvas, tile, mask, rng)


def _mesh(canvas: Picture, rng: Generator) -> None:
    pitch, colour, side = _pitch(rng), _colour(rng), len(canvas)
    width = max(1, int(pitch * rng.uniform(0.05, 0.4)))
    lean = int(side * rng.choice([0, 0.6, 1]))
    for start in range(-side, 2 * side, pitch):
        cv2.line(canvas, (start, 0), (start + lean, side), colour, width)
        ends = ((start, 0), (start - lean, side)) if lean else ((0, start), (side, start))
        cv2.line(canvas, *ends, colour, width)


def _seats(canvas: Picture, rng: Generator) -> None:
    pitch, colour = _pitch(rng), _colour(rng)
    height = int(pitch * rng.uniform(0.8, 1.6))
    shading = np.linspace(1.2, rng.uniform(0.2, 1), height)[:, None, None]
    tile = np.clip(_varied(colour, 4, (height, pitch), rng) * shading, 0, 255).astype(np.uint8)
    mask = np.zeros((height, pitch), np.uint8)
    half = int(pitch * rng.uniform(0.3, 0.46))
    cv2.ellipse(mask, (pitch // 2, height // 3), (half, height // 4), 0, 0, 360, 255, -1)
    mask[height // 3 : height * 5 // 6, pitch // 2 - half : pitch // 2 + half + 1] = 255
    _repeat(canvas, tile, mask, rng)


def _scatter(canvas: Picture, rng: Generator) -> None:
    """Overlapping ovals with shadows: gravel when round, foliage when long."""
    radius, side = _pitch(rng) / 3, len(canvas)
    count = min(1200, int(rng.uniform(0.1, 0.8) * (side / radius) ** 2))
    colours = _varied(_colour(rng), rng.uniform(15, 70), (count,), rng).tolist()
    shadow, slimness = [rng.uniform(0, 70)] * 3, rng.uniform(0.25, 1)
    places = rng.uniform(0, [side, side, 180], (count, 3)).astype(int).tolist()
    for (x, y, angle), scale, colour in zip(
        places, rng.uniform(0.4, 1.4, count).tolist(), colours, strict=True
    ):
        axes = (int(radius * scale) + 1, int(radius * scale * slimness) + 1)
        cv2.ellipse(canvas, (x + 1, y + axes[1] // 2), axes, angle, 0, 360, shadow, -1)
        cv2.ellipse(canvas, (x, y), axes, angle, 0, 360, colour, -1)


def _weave(canvas: Picture, rng: Generator) -> None:
    side = len(canvas)
    cells = (side // int(rng.integers(3, 16)), side // int(rng.integers(3, 16)))
    noise = _varied(_colour(rng), rng.uniform(20, 90), cells, rng)
    if rng.random() < 0.5:
        motif = noise[: rng.integers(2, 7), : rng.integers(2, 7)]
        noise = np.tile(motif, (cells[0] // len(motif), cells[1] // motif.shape[1], 1))
    woven = cv2.resize(noise, (side, side), interpolation=cv2.INTER_CUBIC)
    cv2.addWeighted(woven, 0.7, canvas, 0.3, 0, canvas)
