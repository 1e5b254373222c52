"""Make a photograph look like the output of a cheap camera."""

import cv2
import numpy as np
from numpy.random import Generator

from ehnet.images import Picture


def degrade(picture: np.ndarray, detail_px: float, rng: Generator) -> Picture:
    """Random tone, tint, grey, infrared, night, blur, low resolution, noise and compression.

    `detail_px` is the usual distance between heads. Blur stays well under it: a label on a head
    that can no longer be seen would teach the network to invent people.
    """
    harsh = rng.random() < 0.35
    if harsh and rng.random() < 0.12:
        picture = _infrared(picture, rng)
    elif rng.random() < (0.2 if harsh else 0.05):
        mixture = rng.dirichlet([3, 4, 1.5])
        picture = cv2.transform(picture, np.tile(mixture, (3, 1)))
    elif harsh:
        saturation = rng.uniform(0.3, 1.5)
        picture = cv2.transform(picture, saturation * np.eye(3) + (1 - saturation) / 3)
    picture = cv2.LUT(picture, _tone_curve(harsh, rng))
    if not harsh:
        return picture
    luck = rng.random()
    if luck < 0.3:
        factor = rng.uniform(1.15, np.clip(detail_px / 6, 1.2, 2.2))
        small = cv2.resize(
            picture, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA
        )
        picture = cv2.resize(_compressed(small, 50, 95, rng), picture.shape[1::-1])
    elif luck < 0.7:
        sigma = rng.uniform(0.3, np.clip(detail_px / 16, 0.5, 2.2))
        picture = cv2.GaussianBlur(picture, (0, 0), sigma, sigmaY=sigma * rng.uniform(0.5, 1.2))
    if rng.random() < 0.4:
        level = int(rng.integers(2, 14))
        noise = rng.integers(-level, level + 1, picture.shape, np.int16)
        picture = cv2.add(picture, noise, dtype=cv2.CV_8U)
    return _compressed(picture, 20, 80, rng) if rng.random() < 0.6 else picture


def _compressed(picture: Picture, worst: int, best: int, rng: Generator) -> Picture:
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(worst, best))]
    return np.asarray(cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], 1))


def _infrared(picture: Picture, rng: Generator) -> Picture:
    """Grey, with dyed cloth and leaves turned pale, and lit by a lamp on the camera."""
    colourfulness = cv2.cvtColor(picture, cv2.COLOR_RGB2HSV)[..., 1]
    grey = cv2.addWeighted(picture.max(2), 0.85, colourfulness, rng.uniform(0, 0.4), 15)
    lamp = cv2.resize(rng.integers(50, 170, (3, 3), np.uint8), grey.shape[::-1])
    return cv2.merge([cv2.multiply(grey, lamp, scale=1 / 128)] * 3)


def _tone_curve(harsh: bool, rng: Generator) -> Picture:
    strength = 1 if harsh else 0.35
    gamma = np.exp(rng.normal(0, 0.3 * strength))
    gain = np.exp(rng.normal(0, 0.2 * strength) + rng.normal(0, 0.09 * strength, 3))
    haze = rng.uniform(0, 0.3) if harsh and rng.random() < 0.4 else 0
    if harsh and rng.random() < 0.15:
        gain *= rng.uniform(0.25, 0.6)
    levels = np.linspace(0, 1, 256)[:, None, None] ** gamma
    return np.clip(255 * gain * (haze + (1 - 1.4 * haze) * levels), 0, 255).astype(np.uint8)
