"""The page for people, and the calls that its script makes."""

import asyncio
import dataclasses
import functools
import itertools
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from jaxdocmt.errors import require
from jaxdocmt.evaluation.hallucination import Checker
from jaxdocmt.report.differences import counterparts, tokens_of
from jaxdocmt.report.review import Piece, reviewed
from jaxdocmt.serving.deepl import document_of, order_of
from jaxdocmt.serving.guards import MAX_FILE_BYTES, parameters
from jaxdocmt.serving.libretranslate import FILE_SUFFIXES
from jaxdocmt.serving.service import service_of
from jaxdocmt.serving.translators import has_formality
from jaxdocmt.systems.aids import Aids
from jaxdocmt.systems.corrections import Correctable, editable
from jaxdocmt.systems.file_jobs import Job
from jaxdocmt.systems.segments import Translated
from jaxdocmt.systems.sentence_pairs import TranslatedFile
from jaxdocmt.systems.system import System
from jaxdocmt.text.languages import language_name, writing_direction

FOLDER = Path(__file__).parent
_FILES = {
    "/": (FOLDER / "page/index.html", "text/html"),
    "/page.js": (FOLDER / "page/page.js", "text/javascript"),
    "/page.css": (FOLDER / "page/page.css", "text/css"),
    "/pages.css": (FOLDER.parent / "formats/pages.css", "text/css"),
}


@dataclasses.dataclass(frozen=True)
class _Reviewed:
    file: Correctable
    shown: dict[str, Any]


async def settings(request: Request) -> Response:
    await parameters(request)
    pairs = [
        {"source": _language(x), "target": _language(y), "formality": has_formality(y)}
        for x, y in service_of(request).translators.pairs
    ]
    return JSONResponse({"pairs": pairs, "suffixes": FILE_SUFFIXES, "most_bytes": MAX_FILE_BYTES})


async def upload(request: Request) -> Response:
    given = await parameters(request)
    document = await service_of(request).add_document(given.file("file"), order_of(given), _review)
    return JSONResponse({"id": document.id, "key": document.key})


async def status(request: Request) -> Response:
    document = await document_of(request)
    progress = {"status": document.status, "done": document.done, "total": document.total, "message": document.error}
    progress["warnings"] = document.warnings
    return JSONResponse(progress | (document.review.shown if document.status == "done" and document.review else {}))


async def delete(request: Request) -> Response:
    service_of(request).documents.delete(await document_of(request))
    return Response(status_code=204)


async def result(request: Request) -> Response:
    given, service = await parameters(request), service_of(request)
    find = functools.partial(service.documents.get, request.path_params["id"], given.text("document_key"))
    corrections = {x.text("number"): x.text("text") for x in given.objects("corrections")}
    async with find().writing:  # The request before may have deleted it.
        if corrections:
            require(find().review, "The document cannot be corrected yet.")
            await asyncio.to_thread(find().review.file.write, corrections)
        return service.download(find())


def _review(job: Job, system: System, aids: Aids, translations: list[Translated]) -> _Reviewed:
    """Finds the doubtful sentences, and the words that context changed, as `--report` does."""
    file, languages = Correctable(job, system.languages, translations), system.languages
    whole = TranslatedFile(job.name, languages, file.pairs, job.source.warnings)
    shown = reviewed(whole, system, Checker.of(system), aids.guidance(languages), itertools.count())
    sentences = [
        {
            "number": str(x.pair.line),
            "source": editable(x.pair.source),
            "pieces": _with_changes(editable(x.pair.target).strip(), x.target),
            "draft": "".join(piece.text for piece in x.draft),
            "doubts": [doubt.sentence for doubt in x.doubts],
            "fixed": x.pair.known is not None,
        }
        for x in shown
    ]
    return _Reviewed(file, {"sentences": sentences, "languages": [*map(_language, languages)]})


def _with_changes(text: str, pieces: Sequence[Piece]) -> list[tuple[str, bool]]:
    """Returns a text in pieces, each with whether context changed it. The report's own also show the tags."""
    tokens, shown = tokens_of(text), [(y, x.kind) for x in pieces if x.kind != "tag" for y in tokens_of(x.text)]
    changed = {at for at, other in counterparts(tokens, [x for x, _ in shown]).items() if shown[other][1]}
    runs = itertools.groupby(range(len(tokens)), changed.__contains__)
    return [("".join(tokens[at] for at in run), is_changed) for is_changed, run in runs]


def _language(code: str) -> dict[str, str]:
    return {"code": code, "name": language_name(code), "direction": writing_direction(code)}


def _file(path: Path, kind: str) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        return Response(path.read_bytes(), media_type=kind)

    return endpoint


ROUTES = [
    *(Route(address, _file(*own)) for address, own in _FILES.items()),
    Route("/page/settings", settings),
    Route("/page/documents", upload, methods=["POST"]),
    Route("/page/documents/{id}", status, methods=["POST"]),
    Route("/page/documents/{id}", delete, methods=["DELETE"]),
    Route("/page/documents/{id}/result", result, methods=["POST"]),
]
