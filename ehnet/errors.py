"""Errors whose message is written for the user."""


class InputError(ValueError):
    """A file, setting or argument is wrong. The message names it and the cause."""


class InferenceError(RuntimeError):
    """The network could not give a trustworthy answer."""


def describe(error: BaseException) -> str:
    """The cause alone. The full text of an OS or FFmpeg error repeats the path or address."""
    return str(getattr(error, "strerror", None) or error)
