"""The few CUDA calls that the engine makes, apart so that tests can stand in for a GPU."""

from collections.abc import Callable

import torch
from torch import Tensor


class Stream:
    """A queue of work on a GPU."""

    def __init__(self, device: torch.device) -> None:
        self._stream = torch.cuda.Stream(device)

    def run(self, work: Callable[[], object], after: torch.cuda.Event | None) -> torch.cuda.Event:
        """Queue `work` to start after an event. Returns the event of its end."""
        if after is not None:
            self._stream.wait_event(after)
        with torch.cuda.stream(self._stream):
            work()
        done = torch.cuda.Event(blocking=True)
        done.record(self._stream)
        return done


class Gpu:
    """One CUDA device."""

    def __init__(self, name: str) -> None:
        self.device = torch.device("cuda", torch.device(name).index or 0)
        self.name = f"{self.device} ({torch.cuda.get_device_name(self.device)})"

    def stream(self) -> Stream:
        return Stream(self.device)

    def pinned(self, size: int) -> Tensor:
        return torch.empty(size, dtype=torch.uint8, pin_memory=True)

    def synchronize(self) -> None:
        torch.cuda.synchronize(self.device)
