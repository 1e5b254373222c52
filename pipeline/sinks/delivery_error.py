"""Why a notification failed. Apprise tells that only in its log, which can also quote secrets."""

import os
import re
from enum import Enum, auto
from http.client import responses
from urllib.parse import unquote

HTTP_STATUS = r"\b(?:error=|code=|status=|HTTP )([1-5]\d\d)\b"
SMTP_STATUS = r"(?:was refused: |Socket Exception: .*\()([45]\d\d),? b['\"]"
PASSING_HTTP = (408, 425, 429)
UNREACHABLE = {
    "CERTIFICATE_VERIFY_FAILED": "its certificate is not trusted",
    "SSLError|SSL Error": "the TLS connection failed",
    r"\[Errno -\d": "its host name cannot be resolved",
    "ConnectTimeout|Exception: timed out": "the connection timed out",
    "MQTT message could not be delivered": "the broker did not confirm it; check the login",
}


class Outlook(Enum):
    """What trying again can achieve."""

    UNREACHABLE = auto()
    """No message gets through for now."""
    FAILED = auto()
    """This message may get through later, and others may get through now."""
    REFUSED = auto()
    """This message will never get through."""


class DeliveryError(ConnectionError):
    """A notification that may not have arrived, with a cause that holds no secret."""

    def __init__(self, cause: str, outlook: Outlook) -> None:
        super().__init__(cause)
        self.outlook = outlook


def diagnose(entries: list[tuple[str, str]], url: str) -> DeliveryError:
    """`entries` are the level and text of what Apprise logged while it sent to `url`."""
    warnings = [text for level, text in entries if level in ("WARNING", "ERROR")]
    # Other entries hold the message and the reply, whose words must not be taken for a cause.
    exceptions = [text for _, text in entries if text.startswith("Socket Exception")]
    story = "\n".join(warnings + exceptions)
    if found := re.search(HTTP_STATUS, "\n".join(warnings)):
        status = int(found[1])
        is_final = 400 <= status < 500 and status not in PASSING_HTTP
        return _answered(f"HTTP {status} {responses.get(status, '')}".strip(), is_final)
    if statuses := re.findall(SMTP_STATUS, story):
        return _answered(f"SMTP {min(statuses)}", min(statuses) >= "500")
    if "Read timed out" in story:
        return DeliveryError("it did not answer in time", Outlook.FAILED)
    for pattern, cause in UNREACHABLE.items():
        if re.search(pattern, story):
            return DeliveryError(cause, Outlook.UNREACHABLE)
    if found := re.search(r"\[Errno (\d+)\]", story):
        return DeliveryError(os.strerror(int(found[1])).lower(), Outlook.UNREACHABLE)
    cause = _without_words_of(url, warnings[0]) if warnings else "Apprise gave no reason"
    return DeliveryError(cause, Outlook.FAILED)


def _answered(answer: str, is_final: bool) -> DeliveryError:
    return DeliveryError(f"it answered {answer}", Outlook.REFUSED if is_final else Outlook.FAILED)


def _without_words_of(url: str, text: str) -> str:
    secret = set(re.findall(r"\w+", f"{url} {unquote(url)}".lower()))
    return re.sub(r"\w+", lambda word: "…" if word[0].lower() in secret else word[0], text)[:200]
