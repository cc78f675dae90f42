"""Puts the routes together, listens, and stops cleanly."""

import asyncio
import contextlib
import gc
import math
import signal
import socket
import time
from collections.abc import Callable, Iterator
from typing import NoReturn

import prometheus_client
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from jaxdocmt.errors import UserError, require
from jaxdocmt.formats.html_pages import Tags
from jaxdocmt.serving import deepl, deepl_glossaries, libretranslate, page_routes
from jaxdocmt.serving.guards import Guard, is_loopback, parameters
from jaxdocmt.serving.logs import log
from jaxdocmt.serving.service import Service, service_of
from jaxdocmt.serving.texts import Reading, translate_texts
from jaxdocmt.serving.translators import Translators
from jaxdocmt.systems.aids import NO_AIDS

KEY_VARIABLE = "JAXDOCMT_API_KEY"
FETCH_SECONDS = 20  # For which a stopping server keeps a finished document. Clients ask every 5.
GC_THRESHOLDS = 10_000, 10, 10  # The commands collect so seldom that finished requests would pile up.
_WARM_UP = "I have bought a lamp. It is <b>very</b> bright, and you can see it from the street."


def bound(host: str, port: int, key: str) -> socket.socket:
    """Takes the address before the models are loaded, so that a fault shows at once. It does not listen yet."""
    require(
        key or is_loopback(host),
        f"Other machines could reach {host or 'that address'}, so the server needs a key.\n"
        f"Set {KEY_VARIABLE} to a long secret, which clients then send, or leave --host out.",
    )
    require(0 <= port <= 65535, f"--port is {port}. Give 1 to 65535, or 0 for any that is free.")
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise UserError(
            f"Cannot listen on {host}, port {port}: {error.strerror}.\nGive another --host or --port."
        ) from None
    return listener


def warm_up(translators: Translators) -> None:
    """Compiles and loads what most requests need, since clients wait only a few seconds."""
    many = [f"{_WARM_UP[:20]} for {number}." for number in range(32)]
    for system in translators.systems:
        for texts in (many, [_WARM_UP], [" ".join([_WARM_UP[22:-1]] * 4)]):
            translate_texts(system, texts, Reading(Tags()), NO_AIDS)
    translators.detect(_WARM_UP)


def application(service: Service, on_loopback: bool) -> Starlette:
    own = [Route("/health", _health), Route("/metrics", _metrics)]
    app = Starlette(
        routes=[*deepl.ROUTES, *libretranslate.ROUTES, *deepl_glossaries.ROUTES, *page_routes.ROUTES, *own],
        middleware=[Middleware(Guard, service=service, on_loopback=on_loopback)],
        exception_handlers={HTTPException: _pass_on},
    )
    app.state.service = service
    return app


def serve(service: Service, listener: socket.socket, on_ready: Callable[[str], None]) -> None:
    """Runs until SIGTERM or Ctrl-C, and then until the work in hand is done. A second signal stops it at once."""
    host, port = listener.getsockname()[:2]
    config = uvicorn.Config(application(service, is_loopback(host)), log_config=None, access_log=False, ws="none")
    server = _Server(config)

    first_signal = math.inf

    def stop() -> None:
        nonlocal first_signal
        if not service.stopping:
            first_signal, service.stopping = time.monotonic(), True
            log.info("Finishing the work in hand. Interrupt again to stop at once.")
        elif time.monotonic() - first_signal > 1:  # `timeout` sends its signal twice.
            server.force_exit = server.should_exit = True

    async def run() -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:  # As under nohup.
                asyncio.get_running_loop().add_signal_handler(number, stop)
        running = asyncio.ensure_future(server.serve([listener]))
        while not (server.started or running.done()):
            await asyncio.wait([running], timeout=0.01)
        if server.started:
            on_ready(f"http://{f'[{host}]' if ':' in host else host}:{port}")
        while not running.done():
            service.documents.delete_old()
            server.should_exit |= service.stopping and not _has_work_in_hand(service)
            await asyncio.wait([running], timeout=0.25)
        service.work.close()
        service.documents.close()
        running.result()

    gc.freeze()  # The models stay, and need not be searched for garbage.
    gc.set_threshold(*GC_THRESHOLDS)
    asyncio.run(run())


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # It would stop listening at once, and no client could fetch its document.


def _has_work_in_hand(service: Service) -> bool:
    waiting = (not x.finished_at or time.monotonic() - x.finished_at < FETCH_SECONDS for x in service.documents)
    return len(service.work) > 0 or any(waiting)


async def _health(request: Request) -> Response:
    is_stopping = service_of(request).stopping
    return JSONResponse({"status": "stopping" if is_stopping else "ok"}, 503 if is_stopping else 200)


async def _metrics(request: Request) -> Response:
    await parameters(request)
    figures = prometheus_client.generate_latest(service_of(request).registry)
    return Response(figures, media_type=prometheus_client.CONTENT_TYPE_LATEST)


async def _pass_on(request: Request, error: Exception) -> NoReturn:
    raise error  # To the guard, which answers in each API's own shape.
