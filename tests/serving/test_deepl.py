"""DeepL's own client against a server with a stand-in model."""

import deepl
import pytest

from jaxdocmt.serving import documents
from tests.formats.documents import all_text, docx, run
from tests.serving.conftest import wait_until


def translated(served, text, **options):
    return served.deepl.translate_text(text, **{"target_lang": "DE"} | options).text


def finished(served, content, name, **options):
    handle = served.deepl.translate_document_upload(content, filename=name, target_lang="DE", **options)
    wait_until(lambda: served.deepl.translate_document_get_status(handle).status.value in ("done", "error"))
    return handle


def downloaded(served, handle):
    return served.deepl.translate_document_download(handle).content


def test_texts_keep_their_order_and_lines_and_share_no_context(served, model):
    results = served.deepl.translate_text(["One.\r\n\r\n  Two. ", "", "Three."], target_lang="DE")
    assert [x.text for x in results] == ["oNE.\r\n\r\n  tWO. ", "", "tHREE."]
    assert [(x.detected_source_lang, x.billed_characters) for x in results] == [("EN", 15), ("EN", 0), ("EN", 6)]
    assert not any(model.prefixes)
    assert served.deepl.get_usage().character.count == 21


def test_context_is_read_but_not_returned(served, model):
    assert translated(served, "It is red.", context="I have a lamp.") == "iT IS RED."
    assert model.read == ["I have a lamp.", "It is red."]
    assert len(model.prefixes) == 1  # In one window.


@pytest.mark.parametrize(
    ("split", "read"), [("1", ["Go on.", "Do", "it."]), ("nonewlines", ["Go on.", "Do it."]), ("0", ["Go on. Do it."])]
)
def test_split_sentences(served, model, split, read):
    translated(served, "Go on. Do\nit.", split_sentences=split)
    assert sorted(model.read) == sorted(read)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ('<p title="Hi">A <b>b</b></p><code>c</code>', {}, '<p title="hI">a <b>B</b></p><code>c</code>'),
        ('<p translate="no">A</p>b &amp; c', {}, '<p translate="no">A</p>B &amp; C'),
        ('A <x id="3">kept</x> b', {"tag_handling": "xml", "ignore_tags": ["x"]}, 'a <x id="3">kept</x> B'),
        ("Go\nto <x/> it\n\nNow\n", {"tag_handling": "xml"}, "gO\nTO <x/> IT\n\nnOW\n"),
        ('<Code title="Hi">Go</Code>', {"tag_handling": "xml"}, '<Code title="Hi">gO</Code>'),
    ],
)
def test_tags(served, text, options, expected):
    assert translated(served, text, **{"tag_handling": "html"} | options) == expected


def test_languages_have_the_varieties_that_the_client_insists_on(served):
    assert [x.code for x in served.deepl.get_source_languages()] == ["DE", "EN"]
    targets = {x.code: x.supports_formality for x in served.deepl.get_target_languages()}
    assert targets == {"DE": True, "EN": False, "EN-GB": False, "EN-US": False}
    assert translated(served, "Ja.", target_lang="EN-US", formality="prefer_less") == "jA."


def test_the_source_is_detected_for_each_text(serve, model):
    served = serve(pairs=[("de", "en"), ("fr", "en")])
    results = served.deepl.translate_text(["Nous avons une maison.", "Wir haben ein Haus."], target_lang="EN-GB")
    assert [x.detected_source_lang for x in results] == ["FR", "DE"]


def test_a_form_with_codes_in_lower_case(served):
    answer = served.ask("/v2/translate", data={"text": ["Go", "b"], "target_lang": "de", "source_lang": "en"})
    assert [x["text"] for x in answer.json()["translations"]] == ["gO", "B"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target_lang": "JA"}, "Supported: de, en"),
        ({"source_lang": "FR"}, "source language 'FR' is not supported"),
        ({"target_lang": "EN-US", "formality": "more"}, "'formality' is not supported"),
        ({"tag_handling": "markdown"}, "'tag_handling' not supported"),
        ({"target_lang": "de-x-a1"}, "not a language's code"),
        ({"ignore_tags": ["x"]}, "need 'tag_handling'"),
        ({"custom_instructions": ["Be brief."]}, "'custom_instructions' is not supported"),
    ],
)
def test_what_cannot_be_honoured_is_refused(served, options, words):
    with pytest.raises(deepl.DeepLException, match=words) as caught:
        translated(served, "A.", **options)
    assert caught.value.http_status_code == 400


def test_glossaries_of_version_2_survive_a_restart(serve, model):
    made = serve().deepl.create_glossary("Lamps <b>", "EN", "DE", {"lamp": "Leuchte", "bulb": "Birne"})
    client = serve().deepl
    assert [(x.glossary_id, x.name, x.entry_count) for x in client.list_glossaries()] == [
        (made.glossary_id, "Lamps <b>", 2)
    ]
    assert client.get_glossary_entries(made) == {"lamp": "Leuchte", "bulb": "Birne"}
    assert [(x.source_lang, x.target_lang) for x in client.get_glossary_languages()] == [("en", "de"), ("de", "en")]
    with pytest.raises(deepl.DeepLException, match="no dictionary for these languages"):
        client.translate_text("A.", source_lang="DE", target_lang="EN-US", glossary=made.glossary_id)
    client.delete_glossary(made)
    with pytest.raises(deepl.GlossaryNotFoundException):
        client.get_glossary(made.glossary_id)
    with pytest.raises(deepl.DeepLException, match="Glossary not found"):
        client.translate_text("A.", source_lang="EN", target_lang="DE", glossary=made.glossary_id)


def test_glossaries_of_version_3_can_be_changed(served):
    client, dictionary = served.deepl, deepl.api_data.MultilingualGlossaryDictionaryEntries
    made = client.create_multilingual_glossary_from_csv("a", "EN", "DE", '"lamp, red",Rotlicht\r\n')
    client.update_multilingual_glossary_dictionary(made, dictionary("EN", "DE", {"bulb": "Birne"}))
    client.replace_multilingual_glossary_dictionary(made, dictionary("DE", "EN", {"Birne": "pear"}))
    assert client.update_multilingual_glossary_name(made, "b").name == "b"
    (entries,) = client.get_multilingual_glossary_entries(made, "EN", "DE").dictionaries
    assert entries.entries == "lamp, red\tRotlicht\nbulb\tBirne"
    client.delete_multilingual_glossary_dictionary(made, source_lang="EN", target_lang="DE")
    assert [x.source_lang for x in client.get_multilingual_glossary(made.glossary_id).dictionaries] == ["DE"]


@pytest.mark.parametrize(("entries", "words"), [("a\tb\tc", "Entry 1 is not"), ("a\tb\na\tc", "Entry 2 repeats")])
def test_faulty_entries_are_refused(served, entries, words):
    answer = served.ask(
        "/v2/glossaries", json={"name": "a", "source_lang": "en", "target_lang": "de", "entries": entries}
    )
    assert (answer.status_code, words in answer.json()["message"], served.deepl.list_glossaries()) == (400, True, [])


def test_a_document_is_deleted_once_it_is_downloaded(served):
    handle = finished(served, docx(f"<w:p>{run('A lamp.')}</w:p>"), "../../a.docx")
    (folder,) = (x.folder for x in served.service.documents)
    assert served.ask(f"/v2/document/{handle.document_id}", json={"document_key": "A"}).status_code == 404
    assert "a LAMP." in all_text(downloaded(served, handle))
    assert not folder.exists()
    with pytest.raises(deepl.DeepLException, match="Not found"):
        downloaded(served, handle)


def test_a_document_is_deleted_after_an_hour(served):
    finished(served, b"A.", "a.txt")
    (document,) = served.service.documents
    wait_until(lambda: document.finished_at)
    served.service.documents.delete_old()
    assert document.folder.exists()
    document.finished_at -= documents.KEPT_SECONDS + 1
    served.service.documents.delete_old()
    assert not document.folder.exists()


def test_a_faulty_document_is_named_as_its_owner_named_it(served):
    with pytest.raises(deepl.DeepLException, match=r"report\.pdf") as caught:
        finished(served, b"%PDF-1.7", "report.pdf")
    message = served.deepl.translate_document_get_status(finished(served, b"PK\3\4", "cut.docx")).error_message
    assert message.startswith("cut.docx")
    assert "input." not in message + str(caught.value)
    with pytest.raises(deepl.DeepLException, match="'output_format' is not supported"):
        finished(served, b"A.", "a.txt", output_format="docx")


def test_a_catalogue_of_another_language_is_not_reported_as_done(served):
    content = b'msgid ""\nmsgstr "Language: fr\\n"\n\nmsgid "Open"\nmsgstr ""\n'
    status = served.deepl.translate_document_get_status(finished(served, content, "a.po", source_lang="EN"))
    assert status.error_message == "a.po asks for fr, and not for de."
