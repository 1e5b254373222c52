"""Make a photograph look like the output of a cheap camera."""

import cv2
import numpy as np
from numpy.random import Generator

from ehnet.images import Picture


def degrade(picture: np.ndarray, detail_px: float, rng: Generator) -> Picture:
    """Random tone, tint, grey, night, blur, noise and compression.

    `detail_px` is the usual distance between heads. Blur stays well under it: a label on a head
    that can no longer be seen would teach the network to invent people.
    """
    harsh = rng.random() < 0.35
    if rng.random() < (0.25 if harsh else 0.04):
        mixture = rng.dirichlet([3, 4, 1.5])
        picture = cv2.transform(picture, np.tile(mixture, (3, 1)))
    elif harsh:
        saturation = rng.uniform(0.3, 1.5)
        picture = cv2.transform(picture, saturation * np.eye(3) + (1 - saturation) / 3)
    picture = cv2.LUT(picture, _tone_curve(harsh, rng))
    if not harsh:
        return picture
    if rng.random() < 0.6:
        sigma = rng.uniform(0.3, np.clip(detail_px / 16, 0.5, 2.2))
        picture = cv2.GaussianBlur(picture, (0, 0), sigma, sigmaY=sigma * rng.uniform(0.5, 1.2))
    if rng.random() < 0.4:
        level = int(rng.integers(2, 14))
        noise = rng.integers(-level, level + 1, picture.shape, np.int16)
        picture = cv2.add(picture, noise, dtype=cv2.CV_8U)
    if rng.random() < 0.6:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 80))]
        picture = np.asarray(cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], 1))
    return picture


def _tone_curve(harsh: bool, rng: Generator) -> Picture:
    strength = 1 if harsh else 0.35
    gamma = np.exp(rng.normal(0, 0.3 * strength))
    gain = np.exp(rng.normal(0, 0.2 * strength) + rng.normal(0, 0.09 * strength, 3))
    haze = rng.uniform(0, 0.3) if harsh and rng.random() < 0.4 else 0
    if harsh and rng.random() < 0.15:
        gain *= rng.uniform(0.25, 0.6)
    levels = np.linspace(0, 1, 256)[:, None, None] ** gamma
    return np.clip(255 * gain * (haze + (1 - 1.4 * haze) * levels), 0, 255).astype(np.uint8)
