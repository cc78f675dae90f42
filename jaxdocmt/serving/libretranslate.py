"""LibreTranslate's API."""

import asyncio
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from jaxdocmt.errors import require
from jaxdocmt.formats.html_pages import Tags
from jaxdocmt.formats.names import SUFFIXES
from jaxdocmt.serving.guards import parameters
from jaxdocmt.serving.parameters import Parameters
from jaxdocmt.serving.service import Order, service_of
from jaxdocmt.serving.texts import Reading, words_in
from jaxdocmt.serving.work import unless_gone
from jaxdocmt.text.languages import language_name

MOST_ALTERNATIVES = 10
FILE_SUFFIXES = [".txt", *(f".{suffix}" for own in SUFFIXES.values() for suffix in own)]


async def translate(request: Request) -> Response:
    given, service = await parameters(request), service_of(request)
    texts, order, count = given.texts("q"), _order(given), given.text("alternatives", "0")
    reading = Reading(Tags() if given.choice("format", "text", "html") == "html" else None)
    require("q" in given, "Invalid request: missing q parameter")
    require(count in map(str, range(MOST_ALTERNATIVES + 1)), f"'alternatives' must be 0 to {MOST_ALTERNATIVES}.")
    require(count == "0" or not reading.tags, "'alternatives' is not supported for HTML.")
    answers = await service.translate(request, texts, order, reading, int(count))
    fields: dict[str, list[Any]] = {"translatedText": [x.text for x in answers]}
    if not order.source:
        detected = await asyncio.to_thread(lambda: [service.translators.detect(words_in([x], reading)) for x in texts])
        fields["detectedLanguage"] = [
            _found(x.source, dict(y)[x.source]) for x, y in zip(answers, detected, strict=True)
        ]
    if int(count):
        fields["alternatives"] = [x.alternatives for x in answers]
    return JSONResponse(fields if "q" in given.lists or len(texts) > 1 else {x: y[0] for x, y in fields.items()})


async def languages(request: Request) -> Response:
    own = service_of(request).translators
    codes = sorted({*own.languages(0), *own.languages(1)})
    return JSONResponse([_named(code) | {"targets": sorted(y for x, y in own.pairs if x == code)} for code in codes])


async def detect(request: Request) -> Response:
    text = (await parameters(request)).text("q")
    best, *others = await asyncio.to_thread(service_of(request).translators.detect, words_in([text], Reading()))
    return JSONResponse([_found(*best), *(_found(*x) for x in others if x[1] >= 0.01)])


async def translate_file(request: Request) -> Response:
    given, service = await parameters(request), service_of(request)
    document = await service.add_document(given.file("file"), _order(given))
    try:
        await unless_gone(request, document.finished)
    except ClientDisconnect:
        service.documents.delete(document)
        raise
    if document.error:
        service.documents.delete(document)
    require(not document.error, document.error)
    return JSONResponse(
        {"translatedFileUrl": f"{request.base_url}download_file/{document.id}.{document.key}{document.input.suffix}"}
    )


async def download_file(request: Request) -> Response:
    """Its address is its secret, since browsers fetch it without a key."""
    id, key, *_ = f"{request.path_params['name']}.".split(".")
    document = service_of(request).documents.get(id, key)
    return Response() if request.method == "HEAD" else service_of(request).download(document)


async def settings(request: Request) -> Response:
    service = service_of(request)
    source, target = service.translators.pairs[0]
    keys = dict.fromkeys(("apiKeys", "keyRequired"), bool(service.key))
    files = {"filesTranslation": True, "supportedFilesFormat": FILE_SUFFIXES}
    others = {"charLimit": -1, "frontendTimeout": 500, "suggestions": False}
    return JSONResponse({**keys, **files, **others, "language": {"source": _named(source), "target": _named(target)}})


def _order(given: Parameters) -> Order:
    return Order("" if given.text("source").lower() == "auto" else given.text("source"), given.text("target"))


def _named(code: str) -> dict[str, Any]:
    return {"code": code, "name": language_name(code)}


def _found(code: str, confidence: float) -> dict[str, Any]:
    return {"language": code, "confidence": float(round(100 * confidence))}


ROUTES = [
    Route("/translate", translate, methods=["POST"]),
    Route("/languages", languages, methods=["GET", "POST"]),
    Route("/detect", detect, methods=["POST"]),
    Route("/translate_file", translate_file, methods=["POST"]),
    Route("/download_file/{name}", download_file),
    Route("/frontend/settings", settings),
]
