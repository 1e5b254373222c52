"""What the coordinator and a cluster's workers send each other."""

from dataclasses import dataclass
from typing import NamedTuple

from pipeline.config.camera import Camera
from pipeline.inference.model import ModelSpec
from pipeline.messages.alert import AlertEvent
from pipeline.runtime.protocol import CameraAssignment, Report, WorkerSettings


@dataclass(frozen=True)
class LoadModel:
    """Orders a worker to count with another model."""

    spec: ModelSpec


@dataclass(frozen=True)
class Configure:
    """Orders a worker to use new settings."""

    settings: WorkerSettings


class CameraStart(NamedTuple):
    """What a worker needs to take over one camera."""

    generation: int
    """Goes with each report, so that the coordinator can tell this start from an earlier one."""
    assignment: CameraAssignment
    open_alerts: list[AlertEvent]


@dataclass(frozen=True)
class StartCameras:
    """Orders a worker to take over these cameras."""

    cameras: dict[str, CameraStart]


@dataclass(frozen=True)
class UpdateCamera:
    """Orders a worker to apply new settings to one of its cameras."""

    name: str
    camera: Camera


@dataclass(frozen=True)
class StopCamera:
    """Orders a worker to give up one of its cameras."""

    name: str


@dataclass(frozen=True)
class AcceptView:
    """Orders a worker to take what a camera now shows as its proper view."""

    name: str


Order = LoadModel | Configure | StartCameras | UpdateCamera | StopCamera | AcceptView


class RemoteReport(NamedTuple):
    """A report or an alert event from a worker, with the camera and the start that it is about."""

    camera: str
    generation: int
    content: Report | AlertEvent
