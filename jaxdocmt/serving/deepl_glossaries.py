"""DeepL's API for glossaries. In version 2 each has one pair of languages, and in version 3 several."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from jaxdocmt.errors import require
from jaxdocmt.serving.glossaries import Dictionary, StoredGlossary
from jaxdocmt.serving.guards import parameters
from jaxdocmt.serving.parameters import Parameters
from jaxdocmt.serving.service import Service, service_of
from jaxdocmt.text.languages import base_language

Handler = Callable[[Service, Parameters, str], Response]  # It also gets the id in the path.


def _pairs(service: Service, given: Parameters, id: str) -> Response:
    pairs = dict.fromkeys(tuple(map(base_language, pair)) for pair in service.translators.pairs)
    return JSONResponse({"supported_languages": [{"source_lang": x, "target_lang": y} for x, y in pairs]})


def _of_version(version: int) -> list[Route]:
    def described(glossary: StoredGlossary) -> dict[str, Any]:
        own = {"glossary_id": glossary.glossary_id, "name": glossary.name, "creation_time": glossary.creation_time}
        if version == 3:
            return own | {"dictionaries": [*map(_described, glossary.dictionaries)]}
        return own | {"ready": True} | _described(_only(glossary))

    def create(service: Service, given: Parameters, id: str) -> Response:
        dictionaries = [_dictionary(service, x) for x in (given.objects("dictionaries") if version == 3 else [given])]
        return JSONResponse(described(service.glossaries.create(given.text("name"), dictionaries)), 201)

    def listed(service: Service, given: Parameters, id: str) -> Response:
        own = (described(x) for x in service.glossaries if version == 3 or len(x.dictionaries) == 1)
        return JSONResponse({"glossaries": sorted(own, key=lambda x: x["creation_time"])})

    def show(service: Service, given: Parameters, id: str) -> Response:
        return JSONResponse(described(service.glossaries.get(id)))

    def patch(service: Service, given: Parameters, id: str) -> Response:
        def edit(glossary: StoredGlossary) -> None:
            glossary.name = given.text("name", glossary.name)
            for dictionary in given.objects("dictionaries"):
                glossary.put(_dictionary(service, dictionary), merges=True)

        return JSONResponse(described(service.glossaries.change(id, edit)))

    def entries(service: Service, given: Parameters, id: str) -> Response:
        glossary = service.glossaries.get(id)
        own = glossary.dictionary(*_languages(given)) if version == 3 else _only(glossary)
        text = "\n".join(f"{term}\t{translation}" for term, translation in own.entries.items())
        if version == 2:
            return Response(text, media_type="text/tab-separated-values")
        return JSONResponse({"dictionaries": [_described(own) | {"entries": text, "entries_format": "tsv"}]})

    handlers: list[tuple[str, str, Handler]] = [
        ("POST", "", create),
        ("GET", "", listed),
        ("GET", "/{id}", show),
        ("DELETE", "/{id}", _delete),
        ("GET", "/{id}/entries", entries),
    ]
    if version == 3:
        handlers += [
            ("PATCH", "/{id}", patch),
            ("PUT", "/{id}/dictionaries", _put),
            ("DELETE", "/{id}/dictionaries", _remove),
        ]
    return [Route(f"/v{version}/glossaries{path}", _in_a_thread(x), methods=[method]) for method, path, x in handlers]


def _delete(service: Service, given: Parameters, id: str) -> Response:
    service.glossaries.delete(id)
    return Response(status_code=204)


def _put(service: Service, given: Parameters, id: str) -> Response:
    dictionary = _dictionary(service, given)
    service.glossaries.change(id, lambda glossary: glossary.put(dictionary, merges=False))
    return JSONResponse(_described(dictionary))


def _remove(service: Service, given: Parameters, id: str) -> Response:
    service.glossaries.change(id, lambda x: x.dictionaries.remove(x.dictionary(*_languages(given))))
    return Response(status_code=204)


def _languages(given: Parameters) -> tuple[str, str]:
    return given.text("source_lang"), given.text("target_lang")


def _dictionary(service: Service, given: Parameters) -> Dictionary:
    service.translators.find(*_languages(given))
    return Dictionary.parse(*_languages(given), given.text("entries"), given.choice("entries_format", "tsv", "csv"))


def _described(dictionary: Dictionary) -> dict[str, Any]:
    source, target = dictionary.pair
    return {"source_lang": source, "target_lang": target, "entry_count": len(dictionary.entries)}


def _only(glossary: StoredGlossary) -> Dictionary:
    require(len(glossary.dictionaries) == 1, "This glossary does not have one pair of languages. Use /v3/glossaries.")
    return glossary.dictionaries[0]


def _in_a_thread(handler: Handler) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        given = await parameters(request)
        return await asyncio.to_thread(handler, service_of(request), given, request.path_params.get("id", ""))

    return endpoint


ROUTES = [Route("/v2/glossary-language-pairs", _in_a_thread(_pairs)), *_of_version(2), *_of_version(3)]
