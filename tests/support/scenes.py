"""Simulated pictures and clips with a known number of people."""

from dataclasses import replace
from fractions import Fraction
from functools import cache

import av
import numpy as np
import pytest

from pipeline.simulation.camera import Camera
from pipeline.simulation.clip import write_clip
from pipeline.simulation.crowd import standing, standing_places
from pipeline.simulation.painter import Painter

CAMERA = Camera(height_m=8, tilt_deg=45, view_deg=60, size=(640, 360))


@cache
def painter():
    return Painter(CAMERA, seed=3)


def crowd(count, time=0):
    """People who sway a little, so that the picture is never frozen."""
    places = standing_places(np.array([-3.5, 5]), np.array([3.5, 9.5]), 2, np.random.default_rng(0))
    places = places[np.argsort(np.hypot(*(places - (0, 7)).T))[:count]]
    assert len(places) == count
    people = standing(places)
    return replace(people, floor=places + 0.06 * np.sin(np.pi * time + people.ids)[:, None])


def about(count):
    """The model's own error on these scenes, for tests that are about something else."""
    return pytest.approx(count, rel=0.2, abs=2)


def picture(count, time=0):
    return painter().paint(crowd(count, time))


def clip(path, count_at, seconds, rate=10):
    write_clip(path, painter(), lambda time: crowd(count_at(time), time), seconds, rate)
    return path


def encode(
    path,
    pictures,
    codec="libx264",
    pix_fmt="yuv420p",
    *,
    options=None,
    times=None,
    format=None,
    prepare=None,
    rate=10,
    each=None,
):
    """A clip as another program would write it. `times` are in milliseconds."""
    with av.open(str(path), "w", format=format) as output:
        stream = output.add_stream(codec, rate, options or {})
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        stream.codec_context.pix_fmt = pix_fmt
        if times:
            stream.codec_context.time_base = Fraction(1, 1000)
        if prepare:
            prepare(output, stream)
        for index, rgb in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24")
            frame = each(frame) if each else frame
            frame.pts = times[index] if times else index
            frame.time_base = Fraction(1, 1000 if times else rate)
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return path


def decode(path):
    with av.open(str(path)) as source:
        return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in source.decode(video=0)]
