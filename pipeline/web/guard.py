"""Who may use the dashboard: the password, and keeping other sites in the same browser out."""

import secrets
import time
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import JSONResponse, RedirectResponse

from pipeline.config.source import is_loopback
from pipeline.storage.sign_ins import LIFE_S, SignIns

COOKIE = "crowdwatch"
PAGES = ("/", "/report.html")
PUBLIC = ("/healthz", "/signin", "/static/style.css", "/static/signin.js", "/static/icon.svg")
FREE_GUESSES, MAX_WAIT_S = 5, 60
MAX_REMEMBERED = 10_000
MAX_BODY_BYTES = 1_000_000
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'; base-uri 'none'; "
        "form-action 'self'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    """Middleware that refuses requests which may not be served. Only the event loop calls it."""

    def __init__(self, password: str | None, sign_ins: SignIns) -> None:
        self._password, self._sign_ins = password, sign_ins
        self._guesses: dict[str, tuple[int, float]] = {}

    async def __call__(
        self, request: Request, call_next: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = self._refusal(request) or await call_next(request)
        if self._sign_ins.renew(token := _token(request), time.time()):
            _set_cookie(request, response, token)
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    def sign_in(self, request: Request, password: str) -> Response:
        if refusal := self._check_password(request, password.encode(errors="replace")):
            return refusal
        response = Response(status_code=204)
        if self._password:
            self._sign_ins.remove(_token(request))
            _set_cookie(request, response, self._sign_ins.add(time.time()))
        return response

    def sign_out(self, request: Request) -> Response:
        self._sign_ins.remove(_token(request))
        response = Response(status_code=204)
        response.delete_cookie(_cookie(request))
        return response

    def _refusal(self, request: Request) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "")
        # A hostile site can point its own name at 127.0.0.1, and would then be the same origin.
        if not self._password and not is_loopback(_host_name(host)):
            return _error(403, "without web.password, use localhost or 127.0.0.1")
        is_link = request.method == "GET" and path in (*PAGES, "/signin")
        if _is_foreign(request) and not is_link:
            return _error(403, "requests from other sites are refused")
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return _error(413, f"a request needs a Content-Length of at most {MAX_BODY_BYTES}")
        if not self._password or path in PUBLIC:
            return None
        if self._sign_ins.has(_token(request), time.time()):
            return None
        scheme, _, password = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self._check_password(request, password.encode("latin-1"))
        return RedirectResponse("/signin", 303) if path in PAGES else _error(401, "sign in first")

    def _check_password(self, request: Request, password: bytes) -> Response | None:
        client, now = request.client.host if request.client else "", time.monotonic()
        wrong, blocked_until = self._guesses.get(client, (0, 0))
        if now < blocked_until:
            wait_s = int(blocked_until - now) + 1
            return _error(
                429, f"too many wrong passwords; wait {wait_s} s", {"Retry-After": str(wait_s)}
            )
        if secrets.compare_digest(password, (self._password or "").encode()):
            return None
        # A right password does not reset this count, since it may have come from another
        # program behind the same address. Only time resets it.
        wrong = 1 if now > blocked_until + 10 * MAX_WAIT_S else wrong + 1
        wait_s = (
            0 if wrong < FREE_GUESSES else min(2 ** min(wrong - FREE_GUESSES + 1, 10), MAX_WAIT_S)
        )
        self._guesses[client] = (wrong, now + wait_s)
        if len(self._guesses) > MAX_REMEMBERED:
            del self._guesses[next(iter(self._guesses))]
        return _error(401, "wrong password")


def _is_foreign(request: Request) -> bool:
    """The browser's own word comes first, since a proxy may have rewritten the Host header.

    Browsers give it only over HTTPS and on loopback.
    """
    headers = request.headers
    if "sec-fetch-site" in headers:
        return headers["sec-fetch-site"] not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def _token(request: Request) -> str:
    return request.cookies.get(_cookie(request), "")


def _set_cookie(request: Request, response: Response, token: str) -> None:
    """A TLS proxy need not say that it is one, but the address of the page that asks shows it."""
    is_secure = request.headers.get("referer", str(request.url)).startswith("https:")
    response.set_cookie(
        _cookie(request), token, LIFE_S, httponly=True, samesite="strict", secure=is_secure
    )


def _cookie(request: Request) -> str:
    """Browsers share cookies between ports, and one machine may run several sites."""
    return f"{COOKIE}-{request.scope['server'][1]}"


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _error(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": detail}, status, headers)
