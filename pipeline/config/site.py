"""The whole of cameras.yaml."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, PrivateAttr, ValidationInfo, field_validator, model_validator

from ehnet.engines import check_device_name
from ehnet.presets import PRESETS
from ehnet.weights import locate
from pipeline.config import DEFAULT_PREFIX, DEFAULT_REDIS
from pipeline.config.base import LocalPath, Name, Positive, Problem, Section, resolve
from pipeline.config.camera import Camera
from pipeline.config.document import Origin
from pipeline.config.group import Group
from pipeline.config.local_time import Timezone, machine_timezone
from pipeline.config.mqtt import Mqtt
from pipeline.config.services import Notify, Prefix, Recordings, RedisUrl, Web

MAX_CAMERAS = 2000


class Site(Section):
    """All the settings of one cameras.yaml."""

    timezone: Timezone = Field(default_factory=machine_timezone)
    redis: RedisUrl = Field(DEFAULT_REDIS, repr=False)
    prefix: Prefix = DEFAULT_PREFIX
    model: str = "fast"
    device: str = "auto"
    state_dir: LocalPath = Field(Path("state"), validate_default=True)
    history_days: Positive = 30
    offline_alert_s: Positive = 20
    recordings: Recordings = Field(default_factory=Recordings)
    web: Web | None = None
    mqtt: Mqtt | None = None
    notify: dict[Name, Notify] = {}
    cameras: Annotated[dict[Name, Camera], Field(min_length=1, max_length=MAX_CAMERAS)]
    groups: dict[Name, Group] = {}
    _origin: Origin = PrivateAttr(default_factory=Origin)

    @property
    def origin(self) -> Origin:
        return self._origin

    def is_file(self, camera: str = "", group: str = "") -> bool:
        """Whether the site has a camera, or a group, of this name that reads files."""
        name = self.groups[group].members[0][0] if group in self.groups else camera
        return name in self.cameras and not self.cameras[name].source.live

    @field_validator("model")
    @classmethod
    def _has_weights(cls, model: str, info: ValidationInfo) -> str:
        model = model if model in PRESETS else str(resolve(Path(model), info))
        locate(model)
        return model

    @field_validator("device")
    @classmethod
    def _is_device(cls, device: str) -> str:
        return check_device_name(device)

    @model_validator(mode="after")
    def _parts_agree(self, info: ValidationInfo) -> Self:
        self._origin = (info.context or {}).get("origin", self._origin)
        # Compared without case, because some file systems do.
        taken = {
            camera.source.location.casefold(): f"the source of '{name}'"
            for name, camera in self.cameras.items()
        }
        for name, camera in self.cameras.items():
            if "/" in name or "\\" in name or not name.strip("."):
                raise Problem(
                    "a camera's name has no slashes and is not just dots", "cameras", name
                )
            if overlay := camera.overlay:
                path = (str(overlay) if isinstance(overlay, Path) else overlay.location).casefold()
                if path in taken:
                    raise Problem(f"this would overwrite {taken[path]}", "cameras", name, "overlay")
                taken[path] = f"the overlay of '{name}'"
        for name, group in self.groups.items():
            try:
                group.check(self.cameras)
            except Problem as problem:
                raise Problem(str(problem), "groups", name, *problem.path) from None
        for camera in self.cameras.values():
            camera.set_timezone(self.timezone)
        owners: list[Camera | Group] = [*self.cameras.values(), *self.groups.values()]
        for rule in (rule for owner in owners for rule in owner.alerts):
            rule.set_timezone(self.timezone)
        return self
