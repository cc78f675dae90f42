import asyncio
import contextlib
import dataclasses
import threading
import time
import types

import deepl
import pytest
import requests
import uvicorn
from libretranslatepy import LibreTranslateAPI

from jaxdocmt.serving import server
from jaxdocmt.serving.service import Service
from jaxdocmt.serving.translators import Translators
from tests.helpers import replace_model, swap_case


@pytest.fixture(autouse=True)
def _straight_to_loopback(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(deepl.http_client, "max_network_retries", 0)


def clients(url, key=""):
    """DeepL's and LibreTranslate's own clients, and plain requests."""
    return types.SimpleNamespace(
        url=url,
        deepl=deepl.DeepLClient(key or "any", server_url=url),
        libre=LibreTranslateAPI(url, key or None),
        ask=lambda path, method="POST", timeout=60, **x: requests.request(method, url + path, timeout=timeout, **x),
    )


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def model(untrained, monkeypatch):
    """Stands in for the search of every system. It swaps the case of letters, and notes what it reads."""
    own = types.SimpleNamespace(read=[], prefixes=[], function=swap_case)
    replace_model(monkeypatch, untrained.source_vocabulary, own)
    return own


@pytest.fixture
def serve(untrained, tmp_path):
    """Starts a server on loopback, in this process, and returns its clients."""

    def system(source, target):
        scheme = dataclasses.replace(untrained.settings.context, max_tokens=9000)
        changes = {"source_lang": source, "target_lang": target, "context": scheme, "max_sentence_tokens": 3000}
        return dataclasses.replace(untrained, settings=dataclasses.replace(untrained.settings, **changes))

    def start(key="", pairs=(("en", "de"), ("de", "en")), systems=()):
        service = Service(Translators(systems or [system(*pair) for pair in pairs]), tmp_path / "glossaries", key)
        listener = stack.enter_context(server.bound("127.0.0.1", 0, key))
        running = uvicorn.Server(uvicorn.Config(server.application(service, True), log_config=None, access_log=False))

        async def run():
            await running.serve([listener])
            service.work.close()
            service.documents.close()

        thread = threading.Thread(target=lambda: asyncio.run(run()))
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, running, "should_exit", True)
        wait_until(lambda: running.started)
        own = clients(f"http://127.0.0.1:{listener.getsockname()[1]}", key)
        own.service = service
        return own

    with contextlib.ExitStack() as stack:
        yield start


@pytest.fixture
def served(serve, model):
    return serve()
