"""The key, the checks on loopback, the limits, and clients that hang up."""

import logging
import socket
import threading
from concurrent.futures import Future, ThreadPoolExecutor

import deepl
import pytest
import requests
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jaxdocmt.engine.coroutines import ask
from jaxdocmt.errors import UserError
from jaxdocmt.serving import documents, guards, server, work
from jaxdocmt.systems.window_model import WindowModel
from tests.serving.conftest import clients, wait_until

ORDER = {"text": ["A."], "target_lang": "DE"}


class Held(list):
    """An engine that answers nothing by itself. It lists its requests' futures."""

    def submit(self, requests, *_, **__):
        self.extend(futures := [Future() for _ in requests])
        return futures

    __hash__, __eq__ = object.__hash__, object.__eq__


@pytest.fixture
def held(model, untrained, monkeypatch):
    """The searches for texts with "Wait" in them, which go on once their futures are set."""

    async def search(window_model, prompt, keep=1):
        if "Wait" in untrained.source_vocabulary.decode(prompt.sources[-1]):
            await ask(engine, prompt)
        return await quick(window_model, prompt, keep)

    engine, quick = Held(), WindowModel.search
    monkeypatch.setattr(WindowModel, "search", search)
    return engine


@pytest.mark.parametrize("host", ["0.0.0.0", "", "::"])
def test_any_address_but_loopback_needs_a_key(host, monkeypatch):
    monkeypatch.setattr(socket, "socket", None)  # So that nothing can listen there, should the check fail.
    with pytest.raises(UserError, match="JAXDOCMT_API_KEY"):
        server.bound(host, 0, "")


def test_a_port_in_use_is_named(served, cli):
    cli("serve", "--model=m", f"--port={served.url.rpartition(':')[2]}", fails_with="Give another --host or --port")


def test_every_route_that_does_work_needs_the_key(serve, model):
    served = serve("sécret".encode().hex())
    assert served.deepl.translate_text("A.", target_lang="DE").text == served.libre.translate("A.", "en", "de") == "a."
    with pytest.raises(deepl.AuthorizationException):
        clients(served.url, "wrong").deepl.get_usage()
    routes = [(y, x.path) for x in server.application(served.service, True).routes for y in x.methods - {"HEAD"}]
    public = {path for method, path in routes if served.ask(path, method).status_code != 403}
    pages = {"/", "/page.js", "/page.css", "/pages.css"}
    assert public == pages | {"/health", "/languages", "/frontend/settings", "/download_file/{name}"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),  # A page on another port of this machine.
        ({"Sec-Fetch-Site": "same-origin"}, 200),
    ],
)
def test_other_sites_are_refused(served, model, headers, status):
    assert served.ask("/v2/translate", json=ORDER, headers=headers).status_code == status
    assert bool(model.read) == (status == 200)


def test_a_large_body_is_refused_even_if_its_size_is_not_told(served, monkeypatch):
    body = b"target_lang=DE&text=" + b"a" * guards.MAX_BODY_BYTES
    for data in (body, iter([body])):
        answer = served.ask("/v2/translate", data=data, headers={"Content-Type": "application/x-www-form-urlencoded"})
        assert (answer.status_code, "128 KiB" in answer.json()["message"]) == (413, True)
    monkeypatch.setattr(guards, "MAX_FILE_BYTES", 100)
    assert served.ask("/v2/document", files={"file": b"a" * 101}).status_code == 413


def test_a_body_that_breaks_off_is_not_waited_for(served, monkeypatch):
    monkeypatch.setattr(guards, "SILENT_SECONDS", 0.1)
    with socket.create_connection(("127.0.0.1", int(served.url.rpartition(":")[2])), timeout=60) as connection:
        head = "POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 9"
        connection.sendall(f"{head}\r\n\r\n{{".encode())
        assert connection.recv(12) == b"HTTP/1.1 408"


def test_the_flags_choose_among_the_models_languages(cli, saved, tmp_path):
    flags = f"--model={saved}", "--port=0", f"--glossaries={tmp_path}"
    cli("serve", *flags, "--target_lang=de,fr", fails_with="--target_lang has fr")


def test_a_full_queue_answers_429_and_a_repeat_joins_the_first(served, held, monkeypatch):
    monkeypatch.setattr(work, "MOST_REQUESTS", 1)
    with ThreadPoolExecutor() as threads:
        waiting = [threads.submit(served.deepl.translate_text, "Wait.", target_lang="DE") for _ in range(2)]
        wait_until(lambda: held and sum(x.waiters for x in served.service.work._tasks.values()) == 2)
        with pytest.raises(deepl.TooManyRequestsException):
            served.deepl.translate_text("A.", target_lang="DE")
        (only,) = held
        only.set_result(None)
        assert [x.result().text for x in waiting] == ["wAIT."] * 2


def test_documents_in_hand_are_limited_and_hold_up_no_text(served, held, monkeypatch):
    monkeypatch.setattr(documents, "MOST_UNFINISHED", 1)
    first, second = (served.ask("/v2/document", data=ORDER, files={"file": ("a.txt", b"Wait.")}) for _ in range(2))
    wait_until(lambda: held)
    early = served.ask(f"/v2/document/{first.json()['document_id']}/result", json=first.json())
    assert [x.status_code for x in (second, early, served.ask("/v2/translate", json=ORDER))] == [429, 503, 200]


@pytest.mark.parametrize(
    ("path", "fields"), [("/translate", {}), ("/translate_file", {"files": {"file": ("a.txt", b"Wait.")}})]
)
def test_work_for_a_client_that_has_gone_is_dropped(served, held, path, fields):
    with pytest.raises(requests.ReadTimeout):
        served.ask(path, data={"q": "Wait.", "source": "en", "target": "de"}, timeout=1, **fields)
    wait_until(
        lambda: all(x.cancelled() for x in held) and not (served.service.work.running or [*served.service.documents])
    )


def test_each_of_many_clients_gets_its_own_answer(served):
    together = threading.Barrier(16)

    def ask(number):
        together.wait()
        return served.libre.translate(f"Number {number}.", "en", "de")

    with ThreadPoolExecutor(16) as threads:
        assert [*threads.map(ask, range(64))] == [f"nUMBER {number}." for number in range(64)]
    assert 'jaxdocmt_request_seconds_count{route="/translate",status="200"} 6' in served.ask("/metrics", "GET").text


NAMES = "text q target_lang source_lang source target context formality glossary_id tag_handling ignore_tags entries "
NAMES += "name dictionaries alternatives format document_key"


def containers(inner):
    return st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES.split()), inner, max_size=2)


VALUES = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=9),
    containers,
    max_leaves=3,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    st.sampled_from(["/v2/translate", "/translate", "/detect", "/v2/glossaries", "/v3/glossaries", "/v2/document/1"]),
    st.dictionaries(
        st.sampled_from(NAMES.split()), VALUES | st.sampled_from(["de", "html", "<b", "\ud800"]), max_size=3
    ),
)
def test_a_clients_mistake_is_never_the_servers(served, path, fields):
    right = ORDER | {"q": "A.", "source": "en", "target": "de", "source_lang": "EN", "name": "a", "entries": "a\tb"}
    answer = served.ask(path, json=right | fields)
    assert answer.status_code < 500
    assert answer.ok or [type(x) for x in answer.json().values()] == [str]


def test_a_fault_is_logged_without_the_text(served, model, caplog):
    model.function = lambda text: {}[text]
    secret = "Confi" + "dential."
    with caplog.at_level(logging.INFO):
        assert served.ask("/v2/translate", json=ORDER | {"text": [secret]}).status_code == 500
    assert "KeyError" in caplog.text
    assert secret not in caplog.text
