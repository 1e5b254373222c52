"""Runs one fine-tuning at a time, in a process that gets only the time that counting leaves."""

import contextlib
import logging
import os
import shutil
import signal
import subprocess
import threading
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from ehnet.errors import InputError, describe
from pipeline.concurrency.child_process import python_module, tethered
from pipeline.tuning import runs

log = logging.getLogger(__name__)

Stage = Literal[
    "idle",
    "starting",
    "before",
    "training",
    "quantising",
    "after",
    "cancelling",
    "failed",
    "cancelled",
]
"""`before` and `after` measure the old and the new weights."""
SHOWN_LINES = 30


class Progress(BaseModel):
    """What a run is doing, and how much of that stage is done."""

    stage: Stage
    share: float = 0
    error: str | None = None


def check_installed() -> None:
    if not find_spec("nncf"):
        raise InputError("Fine-tuning needs the `train` extra: pip install '.[train]'")


class Tuner:
    """Starts, follows and cancels runs. Any thread may call it."""

    def __init__(self, state_dir: Path) -> None:
        self.progress = Progress(stage="idle")
        self._state_dir = state_dir
        self._process: subprocess.Popen[str] | None = None
        self._lock = threading.Lock()

    @property
    def is_running(self) -> bool:
        return self.progress.stage not in ("idle", "failed", "cancelled")

    def start(self, run: runs.Run) -> None:
        with self._lock:
            if self.is_running:
                raise InputError("Fine-tuning is already running.")
            self._remove_unfinished()
            folder = runs.new_folder(self._state_dir)
            folder.mkdir(parents=True)
            run.write(folder)
            self.progress = Progress(stage="starting")
            # The process is tied to the thread that starts it, so that thread stays until its end.
            threading.Thread(
                target=self._supervise, args=(folder,), name="fine-tuning", daemon=True
            ).start()

    def cancel(self) -> None:
        """Does not wait, since at its priority the process may take seconds even to end."""
        with self._lock:
            if self.is_running:
                self.progress = Progress(stage="cancelling")
                if self._process:
                    self._process.kill()

    @property
    def _is_cancelled(self) -> bool:
        return self.progress.stage == "cancelling"

    def _supervise(self, folder: Path) -> None:
        end = Progress(stage="failed", error="see the server's log")
        try:
            end = self._follow(folder)
        except OSError as error:
            end = Progress(stage="failed", error=describe(error))
        finally:
            if end.stage != "idle":
                shutil.rmtree(folder, ignore_errors=True)
            with self._lock:
                self.progress = end

    def _follow(self, folder: Path) -> Progress:
        """Returns how the run ended."""
        job = [*python_module("pipeline.tuning.job"), str(folder), str(self._state_dir / "labels")]
        with self._lock:
            if self._is_cancelled:
                return Progress(stage="cancelled")
            self._process = process = subprocess.Popen(
                tethered(*job),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
            )
        output, error = [], None
        with process:
            _give_way(process.pid)
            for line in process.stdout or ():
                try:
                    progress = Progress.model_validate_json(line)
                except ValidationError:
                    output.append(line)
                    continue
                with self._lock:
                    if not (error := progress.error) and not self._is_cancelled:
                        self.progress = progress
        if process.returncode == 0:
            return Progress(stage="idle")
        if self._is_cancelled:
            return Progress(stage="cancelled")
        if process.returncode == -signal.SIGKILL:
            error = "it was killed, perhaps because memory ran out"
        log.error("fine-tuning failed: %s", error or "".join(output[-SHOWN_LINES:]))
        return Progress(stage="failed", error=error or "see the server's log")

    def _remove_unfinished(self) -> None:
        """A run that the server's end cut short has left copies of the stills."""
        for folder in runs.folders(self._state_dir):
            if not runs.Run.read(folder).outcome:
                shutil.rmtree(folder)


def _give_way(pid: int) -> None:
    """Makes a process the last to get a core, and the first to be killed if memory runs out."""
    os.setpriority(os.PRIO_PROCESS, pid, 19)
    # Some sandboxes have neither, and the priority above then has to do.
    with contextlib.suppress(OSError):
        os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0))
    with contextlib.suppress(OSError):
        Path(f"/proc/{pid}/oom_score_adj").write_text("1000")
