"""What all routes share in /openapi.json: the error reply, and replies that are not JSON."""

from typing import Any

from pydantic import BaseModel

Responses = dict[int | str, dict[str, Any]]


class InvalidField(BaseModel):
    """One mistake in a request's parameters or body."""

    loc: list[str | int]
    msg: str
    type: str


class ErrorReply(BaseModel):
    """Why a request was refused or failed."""

    detail: str | list[InvalidField]


ERRORS: Responses = {
    "4XX": {"model": ErrorReply, "description": "The request was refused."},
    "5XX": {"model": ErrorReply, "description": "Counting has stalled, or the disk has failed."},
}


def returns(media_type: str) -> Responses:
    return {200: {"content": {media_type: {}}}}
