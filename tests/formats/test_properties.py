"""In every format, what is not language comes back byte for byte, and all that a reader sees is translated."""

import html
import json
import random
import re

import polib
import pytest

from jaxdocmt.formats.names import KINDS
from tests.formats import documents

WORDS = ["apple", "river", "window", "garden", "yellow", "market", "letter", "bridge"]
POSITIONAL = ["%s", "%d", "%.2f", "%@"]
PROTECTED = [
    *POSITIONAL,
    *("%1$s", "%(who)s", "%3$d%%", "%owner%", "{name}", "{{ total }}", "${home}", "$USER", ":field", ":tada:"),
    *("#coffee", "@anna", "anna@example.org", "https://example.org/a?b=1", "photos/may/sea.png", "/etc/hosts"),
    *("notes.txt", "max_size", "--dry-run", "[[page]]", "%Y-%m-%d", "\\n"),
]
# Each has words to translate inside what must stay.
FRAMES = ["{{n, plural, one {{# {0}}} other {{# {1}}}}}", "{{g, select, a {{{0}}} other {{{1}}}}}", "{0} {1}"]
CUE = "00:00:01{0}000 --> 00:00:09{0}000\n"
XML = '<dataset id="t"><doc id="d" origlang="en"><src lang="en"><p><seg id="1">{}</seg></p></src></doc></dataset>'
XLIFF = (
    '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2"><file source-language="en"><body>'
    '<trans-unit id="1"><source>{}</source></trans-unit></body></file></xliff>'
)
SGML = '<srcset setid="t" srclang="en">\n<doc docid="d">\n<seg id="1">{}</seg>\n</doc>\n</srcset>\n'


def inside(pattern, unescape=str):
    return lambda output: unescape(re.findall(pattern, output, re.DOTALL)[-1])


# How to write a text in each format, and how to find its translation.
FILES = {
    "lines": ("{}\n".format, str),
    "prose": ("{}\n".format, str),
    "markdown": ("> - {}\n".format, inside("> - (.*)")),
    "srt": (lambda text: f"1\n{CUE.format(',')}{text}\n", inside(",000\n(.*)")),
    "vtt": (lambda text: f"WEBVTT\n\n{CUE.format('.')}{text}\n", inside(r"\.000\n(.*)")),
    "xliff": (XLIFF.format, inside("<target[^>]*>(.*)</target>", html.unescape)),
    "sgml": (SGML.format, inside('<seg id="1">(.*?)</seg>', html.unescape)),
    "xml": (XML.format, inside('<seg id="1">(.*?)</seg>', html.unescape)),
    "jsonl": (lambda text: json.dumps({"text": text}) + "\n", lambda output: [*json.loads(output).values()][-1]),
    "csv": ('id,text\n1,"{}"\n'.format, inside('\n1,"?([^"]*)')),
    "tsv": ("id\ttext\n1\t{}\n".format, inside("\n1\t(.*)")),
    "html": ("<p>{}</p>".format, inside("<p>(.*)</p>", html.unescape)),
    "po": (lambda text: f'msgid {json.dumps(text)}\nmsgstr ""\n', lambda output: polib.pofile(output)[0].msgstr),
    "docx": (lambda text: documents.docx(f"<w:p>{documents.run(text)}</w:p>"), documents.all_text),
    "pptx": (lambda text: documents.pptx([text]), documents.all_text),
    "odf": (lambda text: documents.odt(f"<text:p>{text}</text:p>"), documents.all_text),
    "epub": (lambda text: documents.epub(f"<p>{text}</p>"), documents.all_text),
}


def backwards(text):
    """A model that changes every word and turns their order round, as no copying model would."""
    return " ".join(text.upper().split()[::-1])


def test_every_format_is_tried():
    assert FILES.keys() == KINDS.keys()


@pytest.mark.parametrize("format", FILES)
def test_spans_are_kept_and_words_are_translated(translate, format):
    write, find = FILES[format]
    for seed in range(8):
        draw = random.Random(f"{format} {seed}")
        words, spans = draw.sample(WORDS, 7), draw.sample(PROTECTED, 4)
        pieces = [f"{word} {span}" for word, span in zip(words, spans, strict=False)]
        source = " ".join([*pieces, words[4], draw.choice(FRAMES).format(*words[5:])])
        written = translate("file", write(source), f"--format={format}", model=backwards)
        output = " ".join(find(written if KINDS[format].packed else written.decode()).split())

        rest = output
        for span in sorted(spans, key=len, reverse=True):
            assert rest.count(span) == 1, (source, output)
            rest = rest.replace(span, " ")
        in_order = [span for span in spans if span in POSITIONAL]
        assert sorted(in_order, key=lambda span: re.search(f"(?<![-%]){re.escape(span)}", output).start()) == in_order
        assert sorted(re.findall("[A-Z]{2,}", rest)) == sorted(map(str.upper, words)), (source, output)
        assert re.findall(r"\{\w, \w+, \w+ \{|\} other \{|# ?", rest)[:1] == re.findall(r"\{\w, \w+, \w+ \{", source)
