"""LibreTranslate's client, and what other programs send to that API."""

import urllib.error

import pytest

GERMAN = "Wir haben ein Haus mit einem Garten."


def test_its_client(served):
    assert served.libre.translate("A lamp.\nTwo.", "en", "de") == "a LAMP.\ntWO."
    assert served.libre.languages() == [
        {"code": "de", "name": "German", "targets": ["en"]},
        {"code": "en", "name": "English", "targets": ["de"]},
    ]
    assert served.libre.detect(GERMAN)[0]["language"] == "de"
    with pytest.raises(urllib.error.HTTPError, match="400") as caught:
        served.libre.translate("A.", "en", "ja")
    caught.value.close()


def test_a_list_of_html_in_a_language_to_be_detected(served):
    order = {"q": [f"<p>{GERMAN}</p>"], "source": "auto", "target": "EN", "format": "html"}
    answer = served.ask("/translate", json=order).json()
    assert answer["translatedText"] == [f"<p>{GERMAN.swapcase()}</p>"]
    assert [x["language"] for x in answer["detectedLanguage"]] == ["de"]


@pytest.mark.parametrize(
    ("fields", "words"),
    [({"q": None}, "missing q"), ({"target": None}, "'target' is missing"), ({"alternatives": 99}, "must be 0 to")],
)
def test_errors(served, fields, words):
    answer = served.ask("/translate", json={"q": "A.", "source": "en", "target": "de"} | fields)
    assert (answer.status_code, words in answer.json()["error"]) == (400, True)


def test_a_file_can_be_fetched_once_and_never_opens_as_our_page(served):
    files = {"file": ("ä.html", b"<p>A lamp.</p><script>b</script>")}
    answer = served.ask("/translate_file", data={"source": "en", "target": "de"}, files=files).json()
    path = answer["translatedFileUrl"].removeprefix(served.url)
    _, first, second = (served.ask(path, method) for method in ("HEAD", "GET", "GET"))
    assert (first.content, second.status_code) == (b"<p>a LAMP.</p><script>b</script>", 404)
    assert first.headers["content-disposition"] == "attachment; filename*=UTF-8''%C3%A4.html"
    assert ".html" in served.ask("/frontend/settings", "GET").json()["supportedFilesFormat"]
