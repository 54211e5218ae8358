"""Who may ask: the password, and the guards against other sites and other names."""

import base64
import binascii
import hmac
import socket
import time
from collections import deque
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from earful.bearer import bearer_token
from earful.config import Settings
from earful.errors import EarfulError
from earful.web.listening import as_address, is_loopback

# This route needs no password, since it checks a token of its own.
INTAKE = ("POST", "/api/comments")
UPLOAD = ("POST", "/api/uploads")
LARGEST_BODY, LARGEST_UPLOAD = 1_000_000, 1_000_000_000
# Wrong passwords from one address within a minute, and from all, before it has to wait.
GUESSES, REMEMBERED = 10, 1000
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; "
    "form-action 'self'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def _host_of(url: str) -> str:
    try:
        return (urlsplit(url).hostname or "").rstrip(".")
    except ValueError:
        return ""


def check_exposure(settings: Settings) -> None:
    url = settings.web_url
    if url and not (url.startswith(("http://", "https://")) and _host_of(url)):
        raise EarfulError("`web_url` must look like https://earful.example.com.")
    for name, host in (("web_host", settings.web_host), ("web_url", url and _host_of(url))):
        if host is not None and not is_loopback(host) and not settings.web_password:
            raise EarfulError(
                f"`{name}` reaches beyond this machine, so the dashboard needs a password. "
                "Set EARFUL_WEB_PASSWORD."
            )


def _refusal(status: int, detail: str, **headers: str) -> Response:
    return JSONResponse({"detail": detail}, status, headers)


def _given_password(headers: Headers) -> bytes | None:
    header = headers.get("authorization", "")
    if (token := bearer_token(header)) is not None:
        return token
    scheme, _, value = header.partition(" ")
    try:
        return base64.b64decode(value).partition(b":")[2] if scheme.lower() == "basic" else None
    except (binascii.Error, ValueError):
        return b""


def _too_large(scope: Scope, headers: Headers) -> Response | None:
    is_upload = (scope["method"], scope["path"]) == UPLOAD
    largest = LARGEST_UPLOAD if is_upload else LARGEST_BODY
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > largest:
        limit = f"{largest // 1_000_000:,} MB"
        return _refusal(413, f"A request here must state its length, which is at most {limit}.")
    return None


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._password = (settings.web_password or "").encode()
        self._exposed = not is_loopback(settings.web_host)
        self._public = urlsplit(settings.web_url or "").netloc.lower()
        self._names = {settings.web_host.lower(), _host_of(settings.web_url or "")} - {""}
        if self._exposed:
            self._names.add(socket.gethostname().lower())
        self._wrong: deque[tuple[float, str]] = deque(maxlen=REMEMBERED)

    def _foreign_host(self, headers: Headers) -> Response | None:
        # Another site could point a name of its own at this machine, but not an IP address.
        host = _host_of("//" + headers.get("host", ""))
        if is_loopback(host) or host in self._names or (self._exposed and as_address(host)):
            return None
        return _refusal(400, "earful does not answer to this name. Set `web_url` if it is yours.")

    def _cross_site(self, scope: Scope, headers: Headers) -> Response | None:
        if site := headers.get("sec-fetch-site"):
            allowed = site in ("same-origin", "none")
        else:  # Browsers send that header only over HTTPS and on loopback.
            origin = headers.get("origin")
            own = {headers["host"].lower(), self._public} - {""}
            allowed = origin is None or origin.lower().partition("://")[2] in own
        # A link to the page, as in an alert, is the one thing that another site may use.
        if allowed or (scope["method"], scope["path"]) == ("GET", "/"):
            return None
        return _refusal(403, "Requests from other sites are refused.")

    def _no_password(self, scope: Scope, headers: Headers) -> Response | None:
        if not self._password:
            # A proxy on this machine would open it to others as surely as `web_host` does.
            proxied = "x-forwarded-for" in headers or "forwarded" in headers
            return _refusal(403, "Behind a proxy, set EARFUL_WEB_PASSWORD.") if proxied else None
        client, now = (scope.get("client") or [""])[0], time.monotonic()
        if sum(who == client and now - when < 60 for when, who in self._wrong) >= GUESSES:
            return _refusal(
                429, "Too many wrong passwords. Wait a minute.", **{"Retry-After": "60"}
            )
        if (given := _given_password(headers)) is not None:
            if hmac.compare_digest(given, self._password):
                return None
            self._wrong.append((now, client))
        challenge = {"WWW-Authenticate": 'Basic realm="earful", charset="UTF-8"'}
        return _refusal(401, "Give the dashboard's password, with any user name.", **challenge)

    def _refuse(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if (foreign := self._foreign_host(headers)) or (scope["method"], scope["path"]) == INTAKE:
            return foreign
        if refusal := self._cross_site(scope, headers) or self._no_password(scope, headers):
            return refusal
        return _too_large(scope, headers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                kept = "no-store" if scope["path"].startswith("/api/") else "no-cache"
                headers = MutableHeaders(scope=message)
                for name, value in (HEADERS | {"Cache-Control": kept}).items():
                    headers.setdefault(name, value)
            await send(message)

        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif scope["type"] == "http":
            await (self._refuse(scope) or self._app)(scope, receive, with_headers)
