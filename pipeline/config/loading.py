"""From a file to a validated site, or to messages that name the line, the key and the cause."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ehnet.errors import InputError, describe
from pipeline.config.base import Problem
from pipeline.config.document import MAX_BYTES, Origin, parse
from pipeline.config.site import Site
from pipeline.config.source import redact

MAX_MESSAGES = 10
CAUSES = {
    "missing": "this is required",
    "model_type": "must be keys and values, indented below it",
    "dict_type": "must be names and their settings, indented below it",
    "list_type": "must be a list",
    "tuple_type": "must be a pair, such as [0.2, 0.5]",
    "string_type": "must be text; put it in quotes",
    "path_type": "must be a path",
    "float_parsing": "must be a number, such as 2 or 0.5, with no unit",
    "int_parsing": "must be a whole number",
    "bool_parsing": "must be true or false",
    "too_short": "needs at least {min_length}",
    "too_long": "has more than the limit of {max_length}",
}


class SettingsError(InputError):
    """Mistakes in the settings. The message names their lines, and `problems` has their paths."""

    def __init__(self, problems: list[Problem], origin: Origin) -> None:
        super().__init__("\n".join(origin.explain(each.path, str(each)) for each in problems))
        self.problems = problems


def is_site_file(target: str) -> bool:
    """Whether a command's argument is a cameras.yaml, and not a source."""
    return "://" not in target and Path(target).suffix.lower() in (".yaml", ".yml")


def load_site(path: Path) -> Site:
    return parse_site(read_site_file(path), path)


def read_site_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{redact(str(path))}: {describe(error)}") from None


def parse_site(content: bytes, path: Path) -> Site:
    values, origin = parse(content, str(path))
    return build_site(values, path.parent, origin)


def build_site(values: Any, folder: Path, origin: Origin | None = None) -> Site:
    origin = origin or Origin()
    if isinstance(values, dict) and "web" in values and origin.file:
        values = values | {"web": values["web"] or {}}
    try:
        return Site.model_validate(values, context={"folder": folder, "origin": origin})
    except ValidationError as error:
        raise SettingsError(problems_of(error), origin) from None


def problems_of(error: ValidationError) -> list[Problem]:
    return [_problem(details) for details in error.errors()[:MAX_MESSAGES]]


def _problem(details: ErrorDetails) -> Problem:
    """Never quotes the value, which may be a password."""
    context = details.get("ctx", {})
    path = tuple(part for part in details["loc"] if part != "[key]")
    if "error" in context:
        return Problem(str(context["error"]), *path, *getattr(context["error"], "path", ()))
    if details["type"] in CAUSES:
        return Problem(CAUSES[details["type"]].format(**context), *path)
    return Problem(details["msg"].replace("Input should", "must"), *path)
