"""What all messages share: their JSON form, their numbers and their timestamps."""

import json
import math
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter
from pydantic.dataclasses import dataclass


def _rounded(value: float) -> float:
    return round(value, 6)


def _rounded_or_none(value: float | None) -> float | None:
    return round(value, 6) if value is not None and math.isfinite(value) else None


Number = Annotated[float, AfterValidator(_rounded)]
Measurement = Annotated[float | None, AfterValidator(_rounded_or_none)]
"""A number that may be unknown. JSON has no infinity or NaN, so those become None too."""
RecordedAt = Annotated[str | None, Field(exclude_if=lambda at: at is None)]
"""For a recording with a known start, the site's time in it. Other messages leave it out."""


_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


class JsonObject:
    """The base of each dataclass that is sent as a JSON object."""

    __pydantic_config__: ClassVar[ConfigDict] = ConfigDict(
        serialize_by_alias=True,
        validate_by_name=True,
        json_schema_serialization_defaults_required=True,
        defer_build=True,
    )

    def to_dict(self) -> dict[str, Any]:
        """Returns the fields under the names that they have in JSON."""
        return _adapter(type(self)).dump_python(self)

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Raises `ValueError` if `text` is not such an object. Unknown fields are ignored."""
        return _adapter(cls).validate_python(json.loads(text))


@dataclass(frozen=True, kw_only=True)
class Message(JsonObject):
    """A JSON object that is published on its own, and so carries the version of its format."""

    schema: Literal[1] = 1


def timestamp(seconds: float | None = None) -> str:
    """Formats a Unix time, or the present, as ISO 8601 in UTC."""
    moment = datetime.fromtimestamp(time.time() if seconds is None else seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
