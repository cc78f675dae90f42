"""What a server's routes share."""

import asyncio
import functools
import urllib.parse
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import prometheus_client
from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import Response

from jaxdocmt.errors import require
from jaxdocmt.serving.documents import Document, Documents, Reviewer
from jaxdocmt.serving.glossaries import Glossaries
from jaxdocmt.serving.refusals import Refusal
from jaxdocmt.serving.texts import Reading, alternatives, translate_texts, words_in
from jaxdocmt.serving.translators import Translators, has_formality
from jaxdocmt.serving.work import Work
from jaxdocmt.systems.aids import Aids
from jaxdocmt.systems.system import System
from jaxdocmt.text.guidance import Formality


class Order(NamedTuple):
    """What a request asks for, besides its text."""

    source: str  # Empty, if it is to be detected.
    target: str
    formality: Formality | None = None
    insists: bool = False  # On the formality, even if the target has none.
    glossary: str = ""


class Answer(NamedTuple):
    text: str
    source: str  # Its language.
    alternatives: Sequence[str] = ()


class Service:
    def __init__(self, translators: Translators, glossaries: Path, key: str) -> None:
        self.translators, self.glossaries, self.key = translators, Glossaries(glossaries), key
        self.work, self.documents = Work(), Documents(self._count)
        self.stopping = False
        self.characters = 0
        self.registry = registry = prometheus_client.CollectorRegistry()
        prometheus_client.ProcessCollector(registry=registry)
        gauge = functools.partial(prometheus_client.Gauge, namespace="jaxdocmt", registry=registry)
        gauge("requests_in_hand", "Texts' requests that are being translated.").set_function(lambda: self.work.running)
        gauge("documents", "Documents that are kept.").set_function(lambda: len([*self.documents]))
        self._characters = prometheus_client.Counter("jaxdocmt_characters", "Translated.", registry=registry)
        self.seconds = prometheus_client.Histogram(
            "jaxdocmt_request_seconds", "Until the answer.", ["route", "status"], registry=registry
        )

    async def translate(
        self, request: Request, texts: Sequence[str], order: Order, reading: Reading, others: int = 0
    ) -> list[Answer]:
        """`others` is the number of alternatives for each text."""

        def run() -> list[Answer]:
            systems = [self.translators.find(order.source, order.target, words_in([x], reading)) for x in texts]
            found = {}
            for system in dict.fromkeys(systems):
                own = [text for text, its in zip(texts, systems, strict=True) if its is system]
                found[system] = iter(translate_texts(system, own, reading, self._aids(order, system)))
            best = [next(found[system]) for system in systems]
            return [
                Answer(y, system.languages[0], alternatives(system, x, y, others) if others else ())
                for x, y, system in zip(texts, best, systems, strict=True)
            ]

        key = tuple(texts), order, reading, others
        if key not in self.work:  # A client's repeat is work in hand.
            self._require_running()
        answers = await self.work.run(request, key, run)
        self._count(sum(map(len, texts)))
        return answers

    async def add_document(self, file: UploadFile, order: Order, reviewer: Reviewer | None = None) -> Document:
        def choose(sample: str) -> tuple[System, Aids]:
            system = self.translators.find(order.source, order.target, sample)
            return system, self._aids(order, system)

        self._require_running()
        if order.source:  # So that a wrong order is refused now, and not only when its turn comes.
            await asyncio.to_thread(choose, "")
        self.translators.find(order.source, order.target)
        return await self.documents.add(file.filename or "", file.file, choose, reviewer)

    def download(self, document: Document) -> Response:
        """Returns a translated document, and deletes it."""
        if document.status != "done":
            require(not document.error, document.error)
            raise Refusal(503, "Document not ready.")
        content, name = document.output.read_bytes(), urllib.parse.quote(document.name, safe="", errors="replace")
        self.documents.delete(document)
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{name}"}  # A page must not open as ours.
        return Response(content, headers=headers, media_type="application/octet-stream")

    def _aids(self, order: Order, system: System) -> Aids:
        is_possible = has_formality(system.languages[1])
        require(is_possible or not order.insists, "'formality' is not supported for given 'target_lang'.")
        return self.glossaries.aids(order.glossary, system.languages, order.formality if is_possible else None)

    def _require_running(self) -> None:
        if self.stopping:
            raise Refusal(503, "The server is stopping.")

    def _count(self, characters: int) -> None:
        self.characters += characters
        self._characters.inc(characters)


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service
