"""Who may ask, and how much: the key, the checks on loopback, and the limits on bodies."""

import asyncio
import contextlib
import ipaddress
import secrets
import time
import urllib.parse

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from jaxdocmt.errors import UserError
from jaxdocmt.serving.glossaries import MAX_GLOSSARY_BYTES
from jaxdocmt.serving.logs import log_fault
from jaxdocmt.serving.parameters import Parameters
from jaxdocmt.serving.refusals import Refusal, refused
from jaxdocmt.serving.service import Service, service_of

MAX_BODY_BYTES, MAX_FILE_BYTES = 128 * 2**10, 50 * 2**20
MOST_UPLOADS = 32  # Large bodies that are read at once.
SILENT_SECONDS = 20  # For which a client may pause within its body.
HUNG_UP = 499  # Only for the metrics.
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


async def parameters(request: Request) -> Parameters:
    """Returns the parameters of a request that has the server's key, if that has one."""
    key = service_of(request).key
    sent = request.headers.get("authorization", "").partition(" ")[2].strip()
    if sent:  # Then a large body need not be read.
        _require_key(key, sent)
    given = await Parameters.of(request)
    _require_key(key, sent or given.text("api_key", "") or given.text("auth_key", ""))
    return given


def _require_key(key: str, sent: str) -> None:
    if key and not secrets.compare_digest(key.encode(), sent.encode(errors="replace")):
        raise Refusal(403, "The API key is missing or wrong.")


class _Body:
    """Passes a request's body on, within the limits of size and time."""

    def __init__(self, receive: Receive, most_bytes: int, uploads: set["_Body"]) -> None:
        """`uploads` has all the large bodies that are still arriving."""
        self._receive, self.most_bytes, self._uploads = receive, most_bytes, uploads
        self._size, self._is_whole = 0, False

    async def receive(self) -> Message:
        try:
            message = await asyncio.wait_for(self._receive(), None if self._is_whole else SILENT_SECONDS)
        except TimeoutError:
            raise Refusal(408, "The request broke off.") from None
        self._size += len(message.get("body", b""))
        self._is_whole = not message.get("more_body")
        _require_size(self._size, self.most_bytes)
        self._uploads.discard(self)
        if self._size > MAX_BODY_BYTES and not self._is_whole:
            if len(self._uploads) >= MOST_UPLOADS:
                raise Refusal(429, "Too many uploads are in hand. Try again in a moment.")
            self._uploads.add(self)
        return message


class Guard:
    """Stands before all routes. It also turns each error into the API's own, and measures the requests."""

    def __init__(self, app: ASGIApp, service: Service, on_loopback: bool) -> None:
        self._app, self._service, self._on_loopback = app, service, on_loopback
        self._uploads = set[_Body]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request, started, status = Request(scope), time.monotonic(), 0
        body = _Body(receive, _most_bytes(scope["path"]), self._uploads)

        async def with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            if self._on_loopback:
                _require_own_site(request)
            length = request.headers.get("content-length", "")
            _require_size(int(length) if length.isdecimal() else 0, body.most_bytes)
            await self._app(scope, body.receive, with_headers)
        except ClientDisconnect:
            status = HUNG_UP
        except Exception as error:
            if not status:
                await _answer_to(request, error)(scope, receive, with_headers)
        finally:
            self._uploads.discard(body)
            if form := getattr(request.state, "form", None):
                await form.close()
            route = getattr(scope.get("route"), "path", "other")
            self._service.seconds.labels(route, status).observe(time.monotonic() - started)


def _require_own_site(request: Request) -> None:
    """Any page in the user's browser can reach loopback: directly, or by a name of its own that leads there."""
    host, site, origin = (request.headers.get(name) for name in ("host", "sec-fetch-site", "origin"))
    name = ""
    with contextlib.suppress(ValueError):
        name = urllib.parse.urlsplit(f"//{host}").hostname or ""
    if not is_loopback(name):
        raise Refusal(403, "This server answers only to localhost.")
    follows_a_link = request.method == "GET" and request.scope["path"] == "/"
    is_foreign = site in ("cross-site", "same-site") or (not site and origin not in (None, f"http://{host}"))
    if is_foreign and not follows_a_link:
        raise Refusal(403, "This server does not answer other sites' pages.")


def _most_bytes(path: str) -> int:
    if path in ("/v2/document", "/translate_file", "/page/documents"):
        return MAX_FILE_BYTES
    return MAX_GLOSSARY_BYTES if "/glossaries" in path or path.startswith("/page/") else MAX_BODY_BYTES


def _require_size(size: int, most: int) -> None:
    if size > most:
        limit = f"{most // 2**20} MiB" if most >= 2**20 else f"{most // 2**10} KiB"
        raise Refusal(413, f"The request is larger than the limit of {limit}.")


def _answer_to(request: Request, error: Exception) -> Response:
    if isinstance(error, UserError):
        return refused(request, getattr(error, "status", 400), str(error))
    if isinstance(error, HTTPException):
        return refused(request, error.status_code, error.detail)
    log_fault(error)
    return refused(request, 500, "The server has failed.")
