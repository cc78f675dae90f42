import csv
import io
import json

import pytest
import sacrebleu

SOURCES = [
    "Yes, the lamp is very old.",
    "The door is green and the house is big.",
    'He said "no" and left; that was all.',
]
HYPS = [
    "Ja, die Lampe ist schon sehr alt.",
    "Die Tür ist grün und das Haus groß.",
    'Er sagte "nein" und ging; das war es.',
]
REFS = [
    "Ja, die Lampe ist sehr alt.",
    "Die Tür ist grün und das Haus ist groß.",
    'Er sagte "nein" und ging; das war alles.',
]
CHRF, BLEU = (metric(HYPS, [REFS]).score for metric in (sacrebleu.corpus_chrf, sacrebleu.corpus_bleu))


def lines(texts):
    return "".join(f"{text}\n" for text in texts)


def table(*columns, heading=None, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([*filter(None, [heading]), *zip(*columns, strict=True)])
    return text.getvalue()


def excel_tsv(texts):
    def cell(text):
        return '"' + text.replace('"', '""') + '"' if {*',"'} & {*text} else text

    return lines(f"{cell(source)}\t{cell(text)}" for source, text in zip(SOURCES, texts, strict=True))


def srt(texts, start=1):
    cues = (
        f"00:00:0{at},000 --> 00:00:0{at},900\n<i>{text}</i>".replace(" ist", "\nist", 1)
        for at, text in enumerate(texts, start)
    )
    return lines(f"{at}\n{cue}\n" for at, cue in enumerate(cues, start=1))


def records(**fields):
    return lines(json.dumps(dict(zip(fields, values, strict=True))) for values in zip(*fields.values(), strict=True))


FORMATS = {
    "a.txt": lines,
    "a.srt": srt,
    "a.vtt": lambda texts: (
        "WEBVTT\n\n" + srt(texts).replace(",000", ".000").replace(",900", ".900").replace('"', "&quot;")
    ),
    "a.md": lambda texts: "# {}\n\n```sh\nmake all\n```\n\n- **{}**\n\n[{}](page.md)\n".format(*texts),
    "a.jsonl": lambda texts: records(id=["a", "b", "c"], text=texts),
    "pairs.csv": lambda texts: table(SOURCES, texts),
    "semicolons.csv": lambda texts: table(texts, SOURCES, heading=["de", "en"], delimiter=";"),
    "excel.tsv": excel_tsv,
    "raw.tsv": lambda texts: lines(map("\t".join, zip(SOURCES, texts, strict=True))),
}
LAYOUTS = {
    "catalogue.csv": lambda texts: table(["Lamp", "Door", "Exit"], texts, "123", heading=["key", "text", "price"]),
    "one_row.csv": lambda texts: table([7], *([text] for text in texts), heading=["id", "name", "summary", "note"]),
    "text_first.tsv": lambda texts: table(texts, SOURCES, delimiter="\t"),
    "one_column.csv": table,
    "lists.jsonl": lambda texts: records(src=[texts[:2], texts[2]]),
}


@pytest.fixture
def evaluate(cli, write):
    def run(hyp, ref, *flags, fails_with=None):
        """Each file is its name and its content."""
        paths = [f"--{side}={write(f'{side}/{name}', text)}" for side, (name, text) in (("hyp", hyp), ("ref", ref))]
        output = cli("evaluate", *paths, *flags, "--json", fails_with=fails_with).out
        return None if fails_with else json.loads(output)

    return run


def is_right(scores):
    return (scores["bleu"], scores["chrf"]) == pytest.approx((BLEU, CHRF))


@pytest.mark.parametrize("name", FORMATS | LAYOUTS)
def test_two_files_of_a_format_score_as_their_text_does(name, evaluate):
    written = (FORMATS | LAYOUTS)[name]
    assert is_right(evaluate((name, written(HYPS)), (name, written(REFS)), "--target_lang=de"))


@pytest.mark.parametrize("name", FORMATS)
def test_any_format_is_matched_with_lines(name, evaluate):
    flags = ["--target_lang=de"]
    assert is_right(evaluate(("a", lines(HYPS)), (name, FORMATS[name](REFS)), *flags, "--hyp_format=lines"))
    assert is_right(evaluate((name, FORMATS[name](HYPS)), ("a", lines(REFS)), *flags, "--ref_format=lines"))


@pytest.mark.parametrize("name", ["a.srt", "a.vtt", "a.jsonl", "pairs.csv", "excel.tsv", "raw.tsv"])
def test_a_format_under_another_name_is_refused_until_it_is_named(name, evaluate):
    hyp, ref, flag = ("a.txt", lines(HYPS)), ("a.txt", FORMATS[name](REFS)), f"--ref_format={name.split('.')[1]}"
    evaluate(hyp, ref, fails_with=flag)
    assert is_right(evaluate(hyp, ref, flag))


def test_wrapped_prose_is_scored_by_paragraph(evaluate):
    hyp, ref = (("a.txt", "\n\n".join(texts).replace(" ist ", "\nist ")) for texts in (HYPS, REFS))
    assert is_right(evaluate(hyp, ref, "--hyp_format=prose", "--ref_format=prose"))


def test_a_field_or_a_column_can_be_named(evaluate):
    both = ("a.jsonl", records(src=SOURCES, mt=HYPS, ref=REFS))
    evaluate(both, both, fails_with="--hyp_field")
    assert is_right(evaluate(both, both, "--hyp_field=mt"))
    headed, bare = ("a.csv", table(HYPS, REFS, heading=["ours", "theirs"])), ("a.csv", table(REFS, SOURCES))
    assert is_right(evaluate(headed, bare, "--hyp_field=ours", "--ref_field=1"))


@pytest.mark.parametrize(
    "ref",
    [
        table(REFS, "123", heading=["Text", "ID"]),
        table("123", REFS, [""] * 3, heading=["id", "text", ""]),
        table("123", SOURCES, REFS, heading=["id", "english", "text"]),
        table("123", REFS, heading=["id", "human"]),
    ],
)
def test_the_columns_of_two_tables_are_matched_by_their_headings(ref, evaluate):
    assert is_right(evaluate(("a.csv", table("123", HYPS, heading=["id", "text"])), ("a.csv", ref)))


def test_quotes_that_are_text_stay(evaluate):
    hyps = ['"Ja, mein Herr."', "Nein, mein Herr.", '"Gut."']
    ref = lines(map("\t".join, zip(['"Yes, sir."', "No, sir.", '"Fine."'], hyps, strict=True)))
    assert evaluate(("a", lines(hyps)), ("a.tsv", ref))["chrf"] == 100


@pytest.mark.parametrize(
    ("hyp", "ref", "message"),
    [
        (("a.srt", srt(HYPS, start=2)), ("a.srt", srt(REFS)), "2.000 s to 2.900 s where"),
        (("a.jsonl", records(text=[HYPS[:2], HYPS[2:]])), ("a.jsonl", records(text=[REFS[:1], REFS[1:]])), "record 1"),
        (("a.csv", table(SOURCES[::-1], HYPS[::-1])), ("a.csv", table(SOURCES, REFS)), "another order"),
        (
            ("a.csv", table(SOURCES[::-1], HYPS[::-1], heading=["en", "de"])),
            ("a.tsv", excel_tsv(REFS)),
            "another order",
        ),
        (("a.csv", table(SOURCES[:2], HYPS[:2])), ("a.csv", table(SOURCES, REFS)), "2 rows"),
        (("a", lines(f"{at} ||| {text} ||| -1" for at, text in enumerate(HYPS))), ("a", lines(REFS)), "n-best"),
        (("a", lines(HYPS)), ("a.csv", table(REFS, SOURCES)), "--ref_field"),
        (("a.tsv", table(SOURCES, HYPS)), ("a.tsv", table(SOURCES, REFS)), "--ref_format=csv"),
        (("a.csv", "Shop,\nid,text\n1,Ja.\n"), ("a.csv", "Shop,\nid,text\n1,Nein.\n"), "title"),
        (("a", "# Ja.\n"), ("a.md", "# Ja.\n"), "--hyp_format=markdown"),
        (("a.rst", "Ja.\n"), ("a.rst", "Nein.\n"), "cannot be scored"),
        (("a.srt", ""), ("a.srt", ""), "no text"),
    ],
)
def test_files_that_cannot_be_matched_are_refused(hyp, ref, message, evaluate):
    evaluate(hyp, ref, fails_with=message)


def test_folders_are_matched_by_name_and_each_file_is_a_document(cli, write, tmp_path):
    for side, texts in (("hyp", HYPS), ("ref", REFS)):
        write(f"{side}/a.md", f"# {texts[0]}\n")
        write(f"{side}/more/b.srt", srt(texts[1:]))
        write(f"{side}/build.py", "print('the same in both')\n")
    flags = [f"--{side}={tmp_path / side}" for side in ("hyp", "ref")]
    output = cli("evaluate", *flags, "--json")
    assert is_right(scores := json.loads(output.out))
    assert (scores["documents"], "build.py" in output.err) == (2, True)
    (tmp_path / "hyp/a.md").unlink()
    cli("evaluate", *flags, fails_with="lacks a.md")


@pytest.mark.parametrize(("encoding", "name"), [("cp1252", "a.txt"), ("utf-16-le", "a.txt"), ("latin-1", "a.tmx")])
def test_one_files_encoding_does_not_garble_the_other(encoding, name, evaluate):
    unit = '<tu><tuv xml:lang="en"><seg>Yes.</seg></tuv><tuv xml:lang="de"><seg>{}</seg></tuv></tu>'
    ref = lines(REFS) if name == "a.txt" else f"<tmx><body>{''.join(map(unit.format, REFS))}</body></tmx>"
    hyp = ("a.txt", lines(HYPS).encode(encoding))
    evaluate(hyp, (name, ref), f"--encoding={encoding}", fails_with="is UTF-8")
    assert is_right(evaluate(hyp, (name, ref.encode("utf-8-sig")), f"--encoding={encoding}"))


@pytest.mark.parametrize("flags", [[], ["--target_lang=cn"]])
@pytest.mark.parametrize(
    ("tokeniser", "hyp", "ref"),
    [
        ("zh", "他用 iPhone 给朋友打电话。", "他用 iPhone 给妈妈打电话。"),
        ("ja-mecab", "私は今日も東京に行きたい。", "私は今日も東京に帰りたい。"),
        ("char", "วันนี้อากาศดีมาก", "วันนี้อากาศร้อนมาก"),
        ("13a", "Das Wort 茶 heißt auf Deutsch Tee.", "Das Wort 茶 bedeutet auf Deutsch Tee."),
    ],
)
def test_the_script_chooses_the_tokeniser(flags, tokeniser, hyp, ref, evaluate):
    scores = evaluate(("a", hyp), ("a", ref), *flags)
    assert scores["bleu"] == pytest.approx(sacrebleu.corpus_bleu([hyp], [[ref]], tokenize=tokeniser).score)
    assert ("chunk_bleu" in scores) == (tokeniser == "13a")


def test_only_marked_documents_get_a_score(evaluate, write):
    hyp, ref = ("a", lines(HYPS) + "\n"), ("a", lines(REFS) + "\n")
    assert "document_chrf" not in evaluate(hyp, ref)
    whole = sacrebleu.corpus_chrf([" ".join(HYPS)], [[" ".join(REFS)]]).score
    assert evaluate(hyp, ref, f"--doc_ids={write('ids', lines('aaaa'))}")["document_chrf"] == pytest.approx(whole)
    assert "document_chrf" in evaluate(*(("a", "\n\n".join(texts)) for texts in (HYPS, REFS)))
