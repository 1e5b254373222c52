"""Child processes that cannot outlive us, even after `kill -9`."""

import ctypes
import os
import signal
import sys

PR_SET_PDEATHSIG = 1


def python_module(name: str) -> list[str]:
    """Returns the command that runs one of our modules, whatever the working folder holds."""
    return [sys.executable, "-P", "-m", name]


def tethered(*command: str) -> list[str]:
    """Wraps `command` so that the kernel kills it when the thread that starts it ends."""
    return [*python_module(__name__), str(os.getpid()), *command]


def die_with(parent: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        sys.exit(1)


if __name__ == "__main__":
    die_with(int(sys.argv[1]))
    os.execvp(sys.argv[2], sys.argv[2:])
