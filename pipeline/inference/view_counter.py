"""What it takes to count one camera's frames, with or without fitting its view."""

from collections.abc import Callable, Generator
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from ehnet.anchors import Floats
from ehnet.counter import Heads
from ehnet.images import Picture
from pipeline.capture.frame import Frame
from pipeline.capture.pixels import Size
from pipeline.config.floor import apply
from pipeline.config.orientation import Orientation

POSSIBLE_HEAD = 0.1
"""The confidence above which something is worth blurring, or may carry a track."""

Answer = TypeVar("Answer")
Job = Generator[list[Picture], list[Floats], Answer]
"""Work that yields pictures for the network, and is sent their candidates."""


class Seen(NamedTuple):
    """What the model makes of one frame, in the pixels that the camera sent."""

    heads: Heads
    possible: Heads
    """The heads, together with anything that might be one."""
    orientation: Orientation


class Fit(NamedTuple):
    """What has been learned of a camera's view."""

    size: Size
    orientation: Orientation
    scales: np.ndarray
    """The scale of each row from the upright picture's top, or NaN where nobody has been seen."""


class ViewCounter(Protocol):
    """Counts one camera's frames. Only its jobs may run on other threads."""

    @property
    def fit(self) -> Fit | None: ...

    @property
    def is_sure(self) -> bool:
        """Whether there is no more to find out about the orientation."""

    def may_start(self, frame: Frame) -> bool:
        """Whether the frames that this one depends on have been finished."""

    def start(self, frame: Frame) -> Job[Callable[[], Seen]]:
        """Returns a job. Calling the job's answer finishes the frame, and must be done in order."""

    def describe(self) -> list[str]:
        """Returns what was found, in sentences for an installer."""


def in_source_pixels(upright: np.ndarray, to_source: np.ndarray, size: Size) -> Floats:
    return apply(to_source, upright).clip(0, np.subtract(size, 0.1)).astype(np.float32)


def run_jobs(
    jobs: list[Job[Answer]], network: Callable[[list[Picture]], list[Floats]]
) -> list[Answer]:
    """Runs the jobs side by side, so that their pictures go to the network together."""
    answers: dict[int, Answer] = {}
    replies: dict[int, list[Floats] | None] = dict.fromkeys(range(len(jobs)))
    while replies:
        asked = {}
        for number, reply in replies.items():
            try:
                asked[number] = next(jobs[number]) if reply is None else jobs[number].send(reply)
            except StopIteration as end:
                answers[number] = end.value
        found = iter(network([picture for each in asked.values() for picture in each]))
        replies = {number: [next(found) for _ in each] for number, each in asked.items()}
    return [answers[number] for number in range(len(jobs))]
