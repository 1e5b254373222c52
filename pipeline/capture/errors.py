"""The ways in which a source fails, and how to say them in a user's words."""

import errno
import socket
import ssl

import av

from ehnet.errors import describe

REFUSED_LOGIN = (av.error.HTTPUnauthorizedError, av.error.HTTPForbiddenError)


class SourceError(Exception):
    """A source cannot be used. The message holds no password, so it is safe to show."""


SOURCE_ERRORS = (av.FFmpegError, OSError, SourceError)
"""What a camera or file can cause. Any other exception is a bug in crowdwatch."""


def explain(error: BaseException, *, live: bool) -> str:
    """Returns the cause in a user's words. The error's own text would reveal the password."""
    if isinstance(error, REFUSED_LOGIN):
        return "the user name or password was refused"
    if isinstance(error, av.error.HTTPNotFoundError | av.error.HTTPBadRequestError):
        return "the camera has no stream at this path"
    if isinstance(error, av.error.ExitError | TimeoutError):
        return "the camera does not answer"
    if isinstance(error, av.error.InvalidDataError | EOFError):
        if live:
            return "the camera broke off, or did not answer with video"
        return "it is not a video, or is too damaged to read"
    if isinstance(error, ssl.SSLError):
        return "the camera does not speak TLS 1.2 or newer on this port"
    is_unreachable = live and getattr(error, "errno", None) == errno.EIO
    if is_unreachable or isinstance(error, socket.gaierror):
        return "the host name is unknown, or the connection failed"
    cause = describe(error)
    return cause[:1].lower() + cause[1:]
