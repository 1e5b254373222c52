"""What all sections share."""

import difflib
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo, model_validator

KeyPath = tuple[str | int, ...]


class Problem(ValueError):
    """A mistake in the settings. `path` leads to its key from the section that raises it."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path: KeyPath = path


def suggest(word: str, choices: list[str]) -> str:
    close = difflib.get_close_matches(word.lower(), choices, 1)
    return f"did you mean '{close[0]}'?" if close else f"there are: {', '.join(choices) or 'none'}"


class Section(BaseModel):
    """The base of every section. It refuses unknown keys, and takes an empty value as not given."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return {} if values is None else values
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in values:
            if key not in known:
                raise Problem(f"unknown key; {suggest(key, known)}", key)
        return {key: value for key, value in values.items() if value is not None}


def resolve(path: Path, info: ValidationInfo) -> Path:
    """Relative paths start at the folder of the configuration."""
    return Path((info.context or {}).get("folder", "."), path.expanduser()).resolve()


def _printable(name: str) -> str:
    if not 0 < len(name) <= 64 or re.search(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", name):
        raise ValueError("a name has 1 to 64 characters, all printable")
    return name


Name = Annotated[str, AfterValidator(_printable)]
LocalPath = Annotated[Path, AfterValidator(resolve)]
Positive = Annotated[float, Field(gt=0)]
Seconds = Annotated[float, Field(ge=0)]
