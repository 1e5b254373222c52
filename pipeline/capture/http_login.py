"""Answers to an HTTP server's request for a login: basic (RFC 7617) and digest (RFC 7616)."""

import base64
import hashlib
import secrets
from urllib.request import parse_http_list

HASHES = {"SHA-512-256": "sha512_256", "SHA-256": "sha256", "MD5": "md5"}


class HttpLogin:
    """Makes the Authorization header for each request, once a server has said which it wants."""

    def __init__(self, username: str, password: str) -> None:
        self._username, self._password = username, password
        self._is_basic = False
        self._digest: dict[str, str] | None = None
        self._uses = 0

    def accept(self, challenges: list[str]) -> bool:
        """Takes a reply's WWW-Authenticate headers, and returns whether it can answer one."""
        offers = _parse(challenges)
        digests = (o for o in offers if o["scheme"] == "digest" and _hash_name(o))
        self._digest, self._uses = next(digests, None), 0
        self._is_basic = any(offer["scheme"] == "basic" for offer in offers)
        return bool(self._digest or self._is_basic)

    def headers(self, method: str, target: str) -> dict[str, bytes]:
        if self._digest:
            return {"Authorization": self._answer(self._digest, method, target).encode()}
        token = base64.b64encode(f"{self._username}:{self._password}".encode())
        return {"Authorization": b"Basic " + token} if self._is_basic else {}

    def _answer(self, offer: dict[str, str], method: str, target: str) -> str:
        def digest(*parts: str) -> str:
            return hashlib.new(_hash_name(offer), ":".join(parts).encode()).hexdigest()

        self._uses += 1
        nonce, uses, our_nonce = offer.get("nonce", ""), f"{self._uses:08x}", secrets.token_hex(8)
        secret = digest(self._username, offer.get("realm", ""), self._password)
        if offer.get("algorithm", "").lower().endswith("-sess"):
            secret = digest(secret, nonce, our_nonce)
        counted = (uses, our_nonce, "auth") if "qop" in offer else ()
        quoted = {key: offer[key] for key in ("realm", "nonce", "opaque") if key in offer} | {
            "username": self._username.replace("\\", "\\\\").replace('"', '\\"'),
            "uri": target,
            "response": digest(secret, nonce, *counted, digest(method, target)),
        }
        fields = [f'{key}="{value}"' for key, value in quoted.items()]
        if "algorithm" in offer:
            fields.append(f"algorithm={offer['algorithm']}")
        if counted:
            fields.append(f'qop=auth, nc={uses}, cnonce="{our_nonce}"')
        return "Digest " + ", ".join(fields)


def _hash_name(offer: dict[str, str]) -> str:
    """Returns hashlib's name for the offer's algorithm, which is empty if that is unknown."""
    return HASHES.get(offer.get("algorithm", "MD5").upper().removesuffix("-SESS"), "")


def _parse(challenges: list[str]) -> list[dict[str, str]]:
    """Returns each challenge's fields and `scheme`. One header may hold several challenges."""
    offers: list[dict[str, str]] = []
    for item in parse_http_list(", ".join(challenges)):
        name, has_value, value = item.partition("=")
        words = name.lower().split()
        if words and (len(words) > 1 or not has_value):
            offers.append({"scheme": words[0]})
        if offers and words and has_value:
            offers[-1][words[-1]] = value.strip().strip('"')
    return offers
