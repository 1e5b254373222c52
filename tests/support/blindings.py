"""A simulated sensor, and things that happen in front of it.

A blinding or a harmless change takes a picture and its progress from 0 to 1, and returns floats.
"""

from functools import cache

import cv2
import numpy as np


@cache
def _noise(shape):
    return np.random.default_rng(0).standard_normal((7, *shape), np.float32)


def sensor(picture, frame, noise=3):
    return (picture + noise * _noise(picture.shape)[frame % 7]).clip(0, 255).astype(np.uint8)


def with_clock(picture, time):
    text = f"2027-01-02 18:{int(time) // 60:02}:{int(time) % 60:02}"
    return cv2.putText(picture.copy(), text, (10, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255,) * 3, 2)


@cache
def _fabric(shape, seed):
    """Stripes, checks or blotches, in two random colours."""
    rng = np.random.default_rng(seed)
    y, x = np.indices(shape[:2]) / rng.uniform(2, 9)
    blotches = cv2.resize(rng.normal(size=(30, 40)), shape[1::-1], interpolation=cv2.INTER_CUBIC)
    pattern = [np.sin(x + y), np.sin(x) * np.sin(y), blotches][seed % 3] > 0
    dark, light = rng.uniform(30, 110, 3), rng.uniform(130, 230, 3)
    return cv2.blur(np.where(pattern[..., None], dark, light).astype(np.float32), (3, 3))


def lights_out(level=0.03, glow=22):
    return lambda picture, done: picture * level**done + glow * done


def cloth(seed=1):
    return lambda picture, done: picture + done * (_fabric(picture.shape, seed) - picture)


def banner(share=0.45, side=0, seed=None, colour=(200, 40, 40)):
    """It comes in from the left, top, right or bottom, and is patterned if it has a seed."""

    def cover(picture, done):
        picture = picture.astype(np.float32)
        face = np.full_like(picture, colour) if seed is None else _fabric(picture.shape, seed)
        turned = np.rot90(picture, side)
        width = round(done * share * turned.shape[1])
        turned[:, :width] = np.rot90(face, side)[:, :width]
        return picture

    return cover


def defocus(sigma=6):
    return lambda picture, done: cv2.GaussianBlur(picture, (0, 0), sigma * done + 0.01) * 1.0


def smoke(contrast=0.12, grey=170):
    return lambda picture, done: grey + (picture - np.float32(grey)) * (1 - done * (1 - contrast))


def knock(dx=0.0, dy=0.0, degrees=0.0, zoom=1.0):
    """`dx` and `dy` are fractions of the picture."""

    def move(picture, done):
        height, width = picture.shape[:2]
        centre = (width / 2, height / 2)
        matrix = cv2.getRotationMatrix2D(centre, degrees * done, zoom**done)
        matrix[:, 2] += (dx * done * width, dy * done * height)
        return cv2.warpAffine(picture, matrix, (width, height), borderMode=cv2.BORDER_REFLECT) * 1.0

    return move


def facing(other):
    return lambda picture, done: cv2.resize(other, picture.shape[1::-1]) * 1.0


def resolution(share=0.5):
    def shrink(picture, done):
        return cv2.resize(picture, None, fx=share, fy=share, interpolation=cv2.INTER_AREA) * 1.0

    return shrink


def random_blinding(seed):
    """Returns a name, a blinding and the seconds that it takes to happen."""
    rng = np.random.default_rng(seed)
    side, pattern = int(rng.integers(4)), int(rng.integers(1000))
    away = rng.uniform(0.1, 0.45) * np.exp(2j * np.pi * rng.random())
    choices = {
        "lights out": lights_out(rng.uniform(0.005, 0.04), rng.uniform(0, 30)),
        "cloth": cloth(pattern),
        "plain banner": banner(rng.uniform(0.5, 0.95), side, colour=rng.uniform(0, 255, 3)),
        "patterned banner": banner(rng.uniform(0.5, 0.95), side, pattern),
        "defocus": defocus(rng.uniform(3, 12)),
        "smoke": smoke(rng.uniform(0.03, 0.15), rng.uniform(90, 230)),
        "knock": knock(away.real, away.imag, rng.uniform(-20, 20), rng.uniform(1, 1.5)),
    }
    name = list(choices)[seed % len(choices)]
    return name, choices[name], 0 if name == "knock" else rng.choice([0, 1, 4])


def dusk(picture, done):
    return picture * np.float32([0.2, 0.22, 0.3]) ** done


def infrared(picture, done):
    """Grey and flatter, with foliage brighter, and the lamp's light fading toward the corners."""
    y, x = np.ogrid[-1 : 1 : picture.shape[0] * 1j, -1 : 1 : picture.shape[1] * 1j]
    grey = 255 * (picture @ np.float32([0.3, 0.9, -0.2]) / 255).clip(0, 1) ** 0.7
    return np.dstack(
        [cv2.GaussianBlur((25 + 0.75 * grey) * (1 - 0.25 * (x**2 + y**2)), (0, 0), 0.7)] * 3
    )


def headlights(picture, done):
    """A bright patch crosses a dim view."""
    y, x = np.ogrid[0 : 1 : picture.shape[0] * 1j, 0 : 1 : picture.shape[1] * 1j]
    beam = np.exp(-((x + 0.5 - 2 * done) ** 2 / 0.04 + (y - 0.6) ** 2 / 0.08))[..., None]
    return picture * (0.5 + 2 * beam) + 150 * beam
