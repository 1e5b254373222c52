"""How other threads and signal handlers reach a loop."""

import contextlib
import queue
import socket
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from ehnet.errors import InputError

Answer = TypeVar("Answer")


class CallQueue:
    def __init__(self) -> None:
        self.bell, self._clapper = socket.socketpair()
        self.bell.setblocking(False)
        self._clapper.setblocking(False)
        self._calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()

    def wake(self) -> None:
        with contextlib.suppress(OSError):
            self._clapper.send(b"!")

    def call(self, function: Callable[[], Answer]) -> Future[Answer]:
        """Have the loop run `function`."""
        answer: Future[Answer] = Future()
        self._calls.put((function, answer))
        self.wake()
        return answer

    def serve(self) -> None:
        with contextlib.suppress(BlockingIOError):
            self.bell.recv(4096)
        while not self._calls.empty():
            function, answer = self._calls.get()
            try:
                answer.set_result(function())
            except InputError as error:
                answer.set_exception(error)

    def close(self) -> None:
        self.bell.close()
        self._clapper.close()
