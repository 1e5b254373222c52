"""The file sign-ins.json: which browsers are signed in to the dashboard."""

import contextlib
import hashlib
import logging
import secrets
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ehnet.errors import describe
from ehnet.files import replacing

log = logging.getLogger(__name__)

FILE = "sign-ins.json"
LIFE_S = 30 * 86400
"""A sign-in ends when it has not been used for this long."""
RENEW_AFTER_S = 86400
MAX_SIGN_INS = 1000


class _Stored(BaseModel):
    """Holds only hashes, so that a copy of the state folder signs nobody in."""

    format: Literal[1] = 1
    salt: str
    password_hash: str
    used_at: dict[str, float] = {}
    """The Unix time of each token's last renewal, by the token's hash, oldest first."""


class SignIns:
    """The tokens of signed-in browsers. They outlive a restart, but not a change of password."""

    def __init__(self, state_dir: Path, password: str | None) -> None:
        self._path, salt = state_dir / FILE, secrets.token_hex(16)
        stored = None
        with contextlib.suppress(OSError, ValueError):
            stored = _Stored.model_validate_json(self._path.read_bytes())
        if stored and stored.password_hash == _slow_hash(password, stored.salt):
            self._stored = stored
        else:
            self._stored = _Stored(salt=salt, password_hash=_slow_hash(password, salt))
            if stored:
                # Otherwise going back to the old password would bring its sign-ins back.
                self._save()

    def add(self, now: float) -> str:
        token = secrets.token_urlsafe(32)
        self._mark_used(token, now)
        return token

    def has(self, token: str, now: float) -> bool:
        return now - self._stored.used_at.get(_hash(token), -LIFE_S) < LIFE_S

    def renew(self, token: str, now: float) -> bool:
        """Extends the life of a valid token, at most once a day. Returns whether it did."""
        is_due = self.has(token, now) and now - self._stored.used_at[_hash(token)] > RENEW_AFTER_S
        if is_due:
            self._mark_used(token, now)
        return is_due

    def remove(self, token: str) -> None:
        if self._stored.used_at.pop(_hash(token), None) is not None:
            self._save()

    def _mark_used(self, token: str, now: float) -> None:
        used_at = self._stored.used_at
        used_at.pop(_hash(token), None)
        used_at[_hash(token)] = now
        if len(used_at) > MAX_SIGN_INS:
            del used_at[next(iter(used_at))]
        self._save()

    def _save(self) -> None:
        """A full disk must not keep an operator from the dashboard."""
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self._path) as partial:
                partial.touch(0o600)
                partial.write_text(self._stored.model_dump_json())
        except OSError as error:
            log.error("a restart will undo changes to who is signed in: %s", describe(error))


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _slow_hash(password: str | None, salt: str) -> str:
    if password is None:
        return ""
    return hashlib.scrypt(password.encode(), salt=salt.encode(), n=2**14, r=8, p=1).hex()
