import json

import pytest


def test_prose_is_translated_by_paragraph_and_wrapped_again(translate):
    text = f"Title\n=====\n\n  It was {'very ' * 11}\nlong. Yes.\n  Next.\n\n- An item\n  goes on\n- Two\n"
    output = translate("a.txt", text, "--format=prose").decode()
    assert translate.read == ["Title", f"It was {'very ' * 11}long.", "Yes.", "Next.", "An item goes on", "Two"]
    assert output == f"tITLE\n=====\n\n  iT WAS{' VERY' * 11}\nLONG. yES.\n  nEXT.\n\n- aN ITEM GOES ON\n- tWO\n"


def test_json_lines_keep_the_bytes_of_their_other_fields(translate):
    text = '{"n": 1.10, "m": {"text": "a"},"text":"One.\\n\\nTwo \\"é\\"." }\n\n{"text": ["Three.", ""], "k": 1e400}\n'
    output = translate("a.jsonl", text).decode()
    assert output == text.replace("One", "oNE").replace("Two", "tWO").replace("é", "É").replace("Three", "tHREE")
    assert json.loads(translate("a.jsonl", '{"body": "Hi"}', "--field=body")) == {"body": "hI"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "Café.\n\nTwo.\n"),
        ("a.md", '---\ntitle: Café\n---\n> One\\\ntwo\n\n<p>\nSix\n</p>\n\n!!! tip "Ten"\n    Go\n'),
        ("a.csv", "id,name\n1,Café\n"),
        ("a.jsonl", '{"text": "Café"}\n'),
        ("a.sgm", "<doc>\n<seg>Café</seg></doc>"),
    ],
)
def test_the_output_is_saved_as_the_input_was(translate, name, text):
    clean = translate(name, text).decode()
    for encoding, bom, newline in (
        ("utf-8", "\ufeff", "\r\n"),
        ("utf-16-le", "\ufeff", "\r\n"),
        ("utf-16-be", "\ufeff", "\r"),
    ):
        saved, expected = ((bom + own.replace("\n", newline)).encode(encoding) for own in (text, clean))
        assert translate(name.upper(), saved) == expected
    assert translate(name, text.encode("cp1252"), "--encoding=cp1252") == clean.encode()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "Line 2 of"),
        ("a.jsonl", '{"body": "a"}', "It has body"),
        ("a.sgm", "<doc>\n<seg>a\n<seg>b</seg></doc>", "Line 2 of"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\nA\n\n2\n00:00:03,000 -> 00:00:04,000\nB\n", "Line 6 of"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\nA\n\n2\nB\n", "Line 5 of"),
        ("a.vtt", "00:01.000 --> 00:02.000\nA\n", "should be WEBVTT"),
        ("a.xlf", "<xliff>\n<file>\n</xliff>", "Line 3 of"),
        ("a.xml", "<html/>", "only XLIFF and WMT"),
        ("en.json", '{"key": "Text"}', "give --format"),
        ("a.DOCX", "x", "is not a Word document"),
        ("a.txt", "%PDF-1.7", "is a PDF"),
    ],
)
def test_a_broken_file_is_named_with_its_line_and_replaces_nothing(translate, write, name, content, message):
    write("output", "old")
    assert translate(name, content, fails_with=message) == b"old"


def test_a_primer_opens_every_document_and_is_not_written(translate, write):
    primer = write("primer", "Are you there?\tBist du da?\n")
    assert translate("a.txt", "One.\n\nTwo.\n", f"--primer={primer}") == b"oNE.\n\ntWO.\n"
    assert translate.prefixes == [["Bist du da?"]] * 2
