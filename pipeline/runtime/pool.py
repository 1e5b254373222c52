"""The interface between the coordinator and whatever does its counting."""

from collections.abc import Callable
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from pipeline.config.camera import Camera
from pipeline.inference.model import ModelSpec
from pipeline.runtime.camera_state import CameraState
from pipeline.runtime.protocol import WorkerSettings
from pipeline.runtime.worker import Worker

Answer = TypeVar("Answer")
Arguments = ParamSpec("Arguments")
Preview = Callable[Concatenate[Worker, str, Arguments], Answer]
"""A function of `pipeline.runtime.previews`. It takes a worker and a camera's name first."""


class WorkerPool(Protocol):
    """The workers of a site: one in this process, or those of a cluster.

    Only the main loop calls it, except for `ask`, `faults` and `is_stuck`.
    """

    @property
    def faults(self) -> list[str]: ...

    @property
    def is_stuck(self) -> bool: ...

    def check_device(self, device: str) -> None:
        """Raises `InputError` if the workers can never have this device."""

    def load_model(self, spec: ModelSpec) -> None: ...

    def configure(self, settings: WorkerSettings) -> None: ...

    def start_cameras(self, cameras: list[CameraState]) -> None: ...

    def update_camera(self, name: str, camera: Camera) -> None: ...

    def stop_camera(self, name: str) -> None: ...

    def accept_view(self, name: str) -> None:
        """Has the camera's worker take what the camera now shows as its proper view."""

    def step(self) -> None:
        """Waits for at most a tick, runs the queued calls, and passes reports to the registry."""

    def ask(
        self,
        name: str,
        preview: Preview[Arguments, Answer],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Answer | None:
        """Runs `preview` on the worker that has this camera. Returns None if no worker answers."""

    def close(self) -> None: ...
