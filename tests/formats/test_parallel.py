import gzip
import json
from xml.etree import ElementTree

import pytest
import sacrebleu

from jaxdocmt.experiments.steps.importing import import_splits
from jaxdocmt.experiments.store import Store
from jaxdocmt.formats.parts import Source
from tests.helpers import job, pairs, results

ROWS = [("a", "One & all.", "Eins."), ("a", 'Say "two".', "Zwei."), ("b", "Three.", "Drei.")]
ESCAPED = [(document, english.replace("&", "&amp;"), german) for document, english, german in ROWS]


def tmx(rows):
    unit = '<tu tuid="{}:1"><tuv xml:lang="DE-de"><seg>{2}</seg></tuv><tuv xml:lang="en-GB"><seg>{1}</seg></tuv></tu>'
    units = "".join(unit.replace("{}", "{0}").format(*row) for row in rows)
    return f'<!DOCTYPE tmx SYSTEM "tmx14.dtd"><tmx><header srclang="en-GB"/><body>{units}</body></tmx>'


def in_documents(document, segment):
    return "".join(
        document.format(
            name,
            *("".join(segment.format(n, *x[side:]) for n, x in enumerate(ESCAPED) if x[0] == name) for side in (1, 2)),
        )
        for name in "ab"
    )


WMT_XML = in_documents('<doc id="{}"><src>{}</src><ref>{}</ref></doc>', '<seg id="{}">{}</seg>')
FILES = {
    "a.tmx": tmx(ESCAPED).encode("utf-16"),
    "a.tsv": "".join("\t".join(row) + "\r\n" for row in ROWS),
    "b.TSV": "".join(f"{en}\t{de}\t{name}\n" for name, en, de in ROWS).replace('Say "two".', '"Say ""two""."'),
    "c.tsv": "de\tdoc_id\ten\n" + "".join(f"{de}\t{name}\t{en}\n" for name, en, de in ROWS),
    "quoted.tsv": "".join("\t".join('"' + cell.replace('"', '""') + '"' for cell in row) + "\n" for row in ROWS),
    "a.xml": f"<dataset>{WMT_XML}</dataset>",
    "a.xlf": "<xliff><file>{}{}</file><file>{}</file></xliff>".format(
        *(f"<trans-unit><source>{en}</source><target>{de}</target></trans-unit>" for _, en, de in ESCAPED)
    ),
    "a-ref.de.sgm": in_documents('<doc docid="{0}">{2}</doc>', "<seg id={}>{}</seg>"),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_pairs_and_documents(name, write, tmp_path):
    write("a-src.en.sgm", in_documents('<doc docid="{0}">{1}</doc>', "<seg id={}>{}</seg>"))
    (split,) = import_splits(Source(write(name, FILES[name]), languages=("en", "de")), Store(tmp_path)).values()
    assert [(*row.texts, row.opens_document) for row in split.pairs()] == [(*x[1:], x != ROWS[1]) for x in ROWS]


@pytest.mark.parametrize("name", FILES)
def test_evaluate_reads_every_format(name, cli, write):
    flags = [
        f"--hyp={write('hyp', 'Eins.' + chr(10) + 'Zwei.' + chr(10) + 'Drei.')}",
        f"--ref={write(name, FILES[name])}",
    ]
    scores = json.loads(cli("evaluate", *flags, "--target_lang=de", "--json").out)
    assert (scores["chrf"], scores["documents"]) == (100, 2)


def test_a_title_above_the_heading_is_not_taken_for_a_pair(cli, write):
    table = write("a.tsv", "Our memory\t\nsource\ttarget\nOne.\tEins.\n")
    cli("evaluate", f"--hyp={write('hyp', 'Eins.')}", f"--ref={table}", fails_with="Line 2")


def test_several_references_score_as_sacrebleu_scores_them(real_data, cli, write):
    path = real_data / "formats/wmt-xml/newstest2021.ru-en.all.xml.gz"
    root = ElementTree.fromstring(gzip.decompress(path.read_bytes()))
    wanted = ("hyp[@system='Online-Y']", "ref[@translator='A']", "ref[@translator='B']")
    places = [(document, x.get("id")) for document in root for x in document.iterfind("src//seg")]
    hyp, *refs = ([x.findtext(f"{each}//seg[@id='{y}']") for x, y in places] for each in wanted)  # B lacks some.
    scores = json.loads(cli("evaluate", f"--hyp={path}", f"--ref={path}", "--system=Online-Y", "--json").out)
    assert scores["bleu"] == pytest.approx(sacrebleu.corpus_bleu(hyp, refs).score)
    assert scores["chrf"] == pytest.approx(sacrebleu.corpus_chrf(hyp, refs).score)
    assert "nrefs:2" in scores["signatures"]["bleu"]
    cli("evaluate", f"--hyp={path}", f"--ref={path}", fails_with="Online-Y")


def test_a_memory_alone_is_enough_to_train_on_and_keeps_its_test_set_out(cli, write, tmp_path):
    memory = write("memory.tmx", tmx((number // 4, *pair) for number, pair in enumerate(pairs(200))))
    cli(*job(memory, tmp_path))
    assert results(tmp_path)["test"]["test"]["sentences"] == 10
    (folder,) = tmp_path.glob("steps/lines-*")
    train, *others = ({*(folder / f"{x}.source").read_text().splitlines()} for x in ("train", "dev", "test"))
    assert all(own and own.isdisjoint(train) for own in others)
    cli(*job(memory, tmp_path, data__target_lang="fr"), fails_with="Its languages are: DE-de, en-GB")
