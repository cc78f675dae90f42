"""DeepL's API for texts, languages and documents."""

from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from jaxdocmt.errors import require
from jaxdocmt.formats.html_pages import Tags
from jaxdocmt.formats.names import suffix_of
from jaxdocmt.serving.documents import Document
from jaxdocmt.serving.guards import parameters
from jaxdocmt.serving.parameters import Parameters
from jaxdocmt.serving.service import Order, service_of
from jaxdocmt.serving.texts import Reading
from jaxdocmt.serving.translators import has_formality
from jaxdocmt.text.languages import base_language, language_name

NO_LIMIT = 10**12  # Of characters. Clients take a count at the limit for a spent quota.
_FORMALITIES: dict[str, Any] = {"default": None, "more": "formal", "less": "informal"}
_FORMALITIES |= {"prefer_more": "formal", "prefer_less": "informal"}
_NOT_OFFERED = ("style_id", "style_rule", "custom_instructions", "translation_memory_id", "glossary_ids")
_VARIETIES = {"en": ("en-GB", "en-US"), "pt": ("pt-BR", "pt-PT")}  # Its client refuses these targets without one.


async def translate(request: Request) -> Response:
    given = await parameters(request)
    texts = given.texts("text")
    require(texts, "Parameter 'text' is missing.")
    answers = await service_of(request).translate(request, texts, order_of(given), _reading(given))
    translations = [
        {"detected_source_language": base_language(x.source).upper(), "text": x.text, "billed_characters": len(text)}
        for x, text in zip(answers, texts, strict=True)
    ]
    return JSONResponse({"translations": translations})


async def languages(request: Request) -> Response:
    as_target = (await parameters(request)).choice("type", "source", "target") == "target"
    own = service_of(request).translators.languages(as_target)
    codes = [y for x in own for y in (x, *_VARIETIES.get(x, ()))] if as_target else map(base_language, own)
    listed = [{"language": x.upper(), "name": language_name(x)} for x in dict.fromkeys(codes)]
    return JSONResponse([x | {"supports_formality": has_formality(x["language"])} if as_target else x for x in listed])


async def usage(request: Request) -> Response:
    await parameters(request)
    return JSONResponse({"character_count": service_of(request).characters, "character_limit": NO_LIMIT})


async def upload(request: Request) -> Response:
    given = await parameters(request)
    file = given.file("file")
    file.filename = given.text("filename", file.filename or "")
    is_same = given.text("output_format", "").lower() in ("", suffix_of(Path(file.filename)))
    require(is_same, "'output_format' is not supported: a translation has the format of its original.")
    document = await service_of(request).add_document(file, order_of(given))
    return JSONResponse({"document_id": document.id, "document_key": document.key})


async def status(request: Request) -> Response:
    document = await document_of(request)
    further: dict[str, dict[str, Any]] = {
        "done": {"billed_characters": document.characters},
        "error": {"error_message": document.error, "message": document.error},
    }
    return JSONResponse({"document_id": document.id, "status": document.status} | further.get(document.status, {}))


async def result(request: Request) -> Response:
    return service_of(request).download(await document_of(request))


def order_of(given: Parameters) -> Order:
    for name in _NOT_OFFERED:
        require(name not in given, f"'{name}' is not supported by this server.")
    formality, source = given.choice("formality", *_FORMALITIES), given.text("source_lang", "")
    require(source or "glossary_id" not in given, "A glossary needs 'source_lang'.")
    insists = formality in ("more", "less")
    return Order(source, given.text("target_lang"), _FORMALITIES[formality], insists, given.text("glossary_id", ""))


async def document_of(request: Request) -> Document:
    key = (await parameters(request)).text("document_key")
    return service_of(request).documents.get(request.path_params["id"], key)


def _reading(given: Parameters) -> Reading:
    kind = given.choice("tag_handling", "", "html", "xml")
    split = given.choice("split_sentences", *(("nonewlines", "1") if kind == "html" else ("1", "nonewlines")), "0")
    ignored, splitting, inline = map(given.names, ("ignore_tags", "splitting_tags", "non_splitting_tags"))
    require(kind or not (ignored or splitting or inline), "Lists of tags need 'tag_handling'.")
    finds_outline = given.choice("outline_detection", "1", "true", "0", "false") in ("1", "true")
    tags = Tags(kind == "xml", ignored, splitting, inline, finds_outline, by_lines=split == "1") if kind else None
    return Reading(tags, given.text("context", ""), by_lines=split == "1", by_sentences=split != "0")


ROUTES = [
    Route("/v2/translate", translate, methods=["GET", "POST"]),
    Route("/v2/languages", languages, methods=["GET", "POST"]),
    Route("/v2/usage", usage, methods=["GET", "POST"]),
    Route("/v2/document", upload, methods=["POST"]),
    Route("/v2/document/{id}", status, methods=["GET", "POST"]),
    Route("/v2/document/{id}/result", result, methods=["POST"]),
]
