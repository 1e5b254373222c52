"""How other threads and signal handlers get work done on a loop's own thread."""

import contextlib
import queue
import socket
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from ehnet.errors import InputError

Answer = TypeVar("Answer")


class CallQueue:
    """Holds functions that any thread has submitted, until the loop that owns it runs them."""

    def __init__(self) -> None:
        self.wakeup, self._waker = socket.socketpair()
        """The loop waits on `wakeup` along with its other sockets."""
        self.wakeup.setblocking(False)
        self._waker.setblocking(False)
        self._calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._is_closed = False

    def wake(self) -> None:
        """Makes `wakeup` readable."""
        with contextlib.suppress(OSError):
            self._waker.send(b"!")

    def submit(self, function: Callable[[], Answer]) -> Future[Answer]:
        answer: Future[Answer] = Future()
        self._calls.put((function, answer))
        self.wake()
        if self._is_closed:
            self._refuse_pending()
        return answer

    def run_pending(self) -> None:
        """An `InputError` goes to whoever submitted the call. Any other error ends the loop."""
        with contextlib.suppress(BlockingIOError):
            self.wakeup.recv(4096)
        while not self._calls.empty():
            function, answer = self._calls.get()
            try:
                answer.set_result(function())
            except InputError as error:
                answer.set_exception(error)

    def close(self) -> None:
        """Calls that have not run, and any later ones, fail with an `InputError`."""
        self._is_closed = True
        self._refuse_pending()
        self.wakeup.close()
        self._waker.close()

    def _refuse_pending(self) -> None:
        with contextlib.suppress(queue.Empty):
            while True:
                self._calls.get_nowait()[1].set_exception(InputError("the run has ended"))
