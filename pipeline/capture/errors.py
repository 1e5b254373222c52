"""The ways in which a source fails, and how to say them in a user's words."""

import errno
import socket
import ssl

import av

from ehnet.errors import describe

WRONG_LOGIN = "the user name or password was refused"
NO_STREAM = "the camera has no stream at this path"
NO_ANSWER = "the camera does not answer"
NOT_VIDEO = "the camera broke off, or did not answer with video"
RECORDING = "this is a recording and not a live stream; download it first"


class SourceError(Exception):
    """A source cannot be used. The message holds no password, so it is safe to show."""


class LoginRefused(SourceError):
    """The camera did not accept the login, and may lock the account if it is tried too often."""

    def __init__(self) -> None:
        super().__init__(WRONG_LOGIN)


FFMPEG_REFUSALS = (av.error.HTTPUnauthorizedError, av.error.HTTPForbiddenError)
REFUSED_LOGIN = (LoginRefused, *FFMPEG_REFUSALS)
SOURCE_ERRORS = (av.FFmpegError, OSError, SourceError)
"""What a camera or file can cause. Any other exception is a bug in crowdwatch."""


def explain(error: BaseException, *, live: bool) -> str:
    """Returns the cause in a user's words. The error's own text would reveal the password."""
    if isinstance(error, FFMPEG_REFUSALS):
        return WRONG_LOGIN
    if isinstance(error, av.error.HTTPNotFoundError | av.error.HTTPBadRequestError):
        return NO_STREAM
    if isinstance(error, av.error.ExitError | TimeoutError):
        return NO_ANSWER
    if isinstance(error, av.error.InvalidDataError | EOFError):
        return NOT_VIDEO if live else "it is not a video, or is too damaged to read"
    if isinstance(error, ssl.SSLError):
        return "the camera does not speak TLS 1.2 or newer on this port"
    is_unreachable = live and getattr(error, "errno", None) == errno.EIO
    if is_unreachable or isinstance(error, socket.gaierror):
        return "the host name is unknown, or the connection failed"
    if isinstance(error, SourceError):
        return str(error)
    cause = describe(error)
    return cause[:1].lower() + cause[1:]
