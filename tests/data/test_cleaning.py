import dataclasses

import pytest
from sacremoses import MosesTokenizer

from jaxdocmt.data.cleaning import DUPLICATE, KEPT, OVERLAP, RATIO, UNUSABLE, Cleaning, fingerprint, judge_pairs
from jaxdocmt.data.corpus import Split
from jaxdocmt.errors import UserError
from jaxdocmt.experiments.config import load_config
from jaxdocmt.experiments.settings import Setup
from jaxdocmt.experiments.steps.datasets import find_datasets
from jaxdocmt.experiments.steps.detokenising import detokenised
from jaxdocmt.experiments.store import Store

LONG = ("This one stands in the test set too .", "der steht auch im Testsatz .")
ROWS = [
    ("1", "Yes.", "Ja.", KEPT),
    ("1", "No.", "Nein, " * 9, RATIO),
    ("1", "", "Eine Waise.", UNUSABLE),
    ("1", "Yes.", "Ja.", KEPT),
    ("1", *LONG, OVERLAP),
    ("1", "The house is small, but we like living in it.", "房子很小，但我们喜欢住在里面。", KEPT),
    ("1", "Sorry.", "大変申し訳ございませんでした。", KEPT),
    ("2", "Yes.", "Ja.", KEPT),
    ("3", "Yes.", "Ja.", DUPLICATE),
]


@pytest.fixture
def split(write):
    columns = zip(("docids", "en", "de"), zip(*ROWS, strict=True), strict=False)
    ids, source, target = (write(f"train.{suffix}", "\n".join(lines)) for suffix, lines in columns)
    return Split(source, target, ids)


@pytest.fixture
def data(split, write, tmp_path):
    write("test.en", "This one stands in the test set too.")
    write("test.de", "Der steht auch im Testsatz.")
    setup = Setup.from_config(load_config("configs/sent.py:cpu", {"data.path": str(tmp_path)}).config)
    return find_datasets(setup.data, Store(tmp_path / "run"))


def test_a_duplicate_is_a_whole_document_or_else_a_pair(split):
    rules, held_out = Cleaning(max_ratio=3, drop_duplicates=True, stock_length=30), {fingerprint(LONG)}
    assert judge_pairs([split], rules, held_out)[0].tolist() == [row[-1] for row in ROWS]
    first, second = judge_pairs([dataclasses.replace(split, doc_ids=None)] * 2, rules, held_out)
    assert (first == KEPT).nonzero()[0].tolist() == [0, 5, 6]
    assert KEPT not in second


@pytest.mark.parametrize(("in_order", "kept"), [(True, "AxAxAy"), (False, "xy")])
def test_a_stock_line_stays_in_running_text_unless_it_is_part_of_a_held_out_passage(write, in_order, kept):
    lines = "AxAxAyABC"
    path = write("train.en", "\n".join(lines))
    rules = Cleaning(max_ratio=0, drop_duplicates=True, stock_length=30, pseudo_documents=in_order)
    (verdicts,) = judge_pairs([Split(path, path)], rules, {fingerprint([x, x]) for x in "ABC"})
    assert "".join(line for line, verdict in zip(lines, verdicts, strict=True) if verdict == KEPT) == kept


def test_the_neighbours_of_a_dropped_pair_are_not_joined_and_each_reason_is_counted(data):
    pairs = [*data.train[0].split.pairs()]
    assert [row.texts for row in pairs] == [row[1:3] for row in ROWS if row[-1] == KEPT]
    assert [row.opens_document for row in pairs] == [True, True, True, False, True]
    assert [*data.dropped["path"].values()] == [1, 1, 1]


def test_one_side_alone_keeps_the_same_lines(data):
    assert [row.texts[0] for row in data.train[0].target_alone().split.pairs()] == [x[2] for x in ROWS if x[-1] == KEPT]


def test_the_english_german_setup_has_only_the_sets_that_it_names_and_trains_on_no_pair_of_theirs(real_data, tmp_path):
    data = find_datasets(Setup.from_config(load_config("configs/sent.py:en_de", {}).config).data, Store(tmp_path))
    tests = [[row.texts for row in x.split.pairs()] for x in (*data.dev, *data.test.values())]
    assert [*map(len, tests)] == [861, 2271, 2998]
    contrapro, formality = (suite.examples for suite in data.suites.values())
    assert (len(contrapro), len(formality)) == (12_000, 1000)
    held_out = set().union(*tests, *(zip(x.source, x.right, strict=True) for x in contrapro))
    assert held_out.isdisjoint(row.texts for x in data.train for row in x.split.pairs())
    assert not held_out.isdisjoint(
        row.texts for x in data.train for row in dataclasses.replace(x.split, verdicts=None).pairs()
    )


def test_detokenising_makes_tokenised_files_plain_and_leaves_the_others(tmp_path):
    plain, tokenised = "I didn't go, Zoë.\n\nWait... why?\n", "I didn 't go , Zoë .\n\nWait ... why ?\n"
    german = "Ich ging nicht, Zoë.\n\nMoment ... warum? Sag es.\n"
    for split in ("train", "test"):
        (tmp_path / f"{split}.en").write_text(tokenised, encoding="cp1252")
        (tmp_path / f"{split}.de").write_text(german, encoding="cp1252")
    changes = {"path": tmp_path, "mono": tmp_path, "detokenise": True, "encoding": "cp1252", "drop_overlap": False}
    config = load_config("configs/sent.py:cpu", {f"data.{key}": str(value) for key, value in changes.items()}).config
    data = find_datasets(Setup.from_config(config).data, Store(tmp_path / "run"))
    expected = [(pair, True) for pair in zip(plain.splitlines(), german.splitlines(), strict=True) if pair[0]]
    for dataset in (*data.train, *data.test.values()):
        assert [(row.texts, row.opens_document) for row in dataset.split.pairs()] == expected
    assert data.mono[0].split.target == tmp_path / "train.de"


def test_detokenising_reaches_further_references(write, tmp_path):
    lines = {"en": "No, thanks.", "de": "Nein, danke.", "second.de": "Danke , nein ."}
    source, target, further = (write(f"test.{suffix}", f"{line}\n") for suffix, line in lines.items())
    split = detokenised(Split(source, target, references=(further,)), ("en", "de"), Store(tmp_path / "run"))
    assert [row.references for row in split.pairs()] == [("Danke, nein.",)]


def test_detokenising_undoes_the_escapes_that_moses_writes(write, tmp_path):
    plain = """I didn't say "no" to A & B, sir."""
    source = write("train.en", MosesTokenizer("en").tokenize(plain, return_str=True) + "\n")
    assert "&apos;" in source.read_text()
    split = detokenised(Split(source, write("train.de", "Nein.\n")), ("en", "de"), Store(tmp_path / "run"))
    assert [row.texts[0] for row in split.pairs()] == [plain]


def test_an_error_in_detokenised_files_names_the_user_s_own(write, tmp_path):
    split = Split(write("train.en", "No , thanks .\nYes .\n"), write("train.de", "Nein , danke .\n"))
    with pytest.raises(UserError, match=r"train\.en has 2 lines but .*train\.de has 1"):
        [*detokenised(split, ("en", "de"), Store(tmp_path / "run")).pairs()]


def test_detokenising_reaches_monolingual_text(tmp_path):
    for folder, name, text in (
        ("pairs", "train.en", "No, thanks."),
        ("pairs", "train.de", "Nein, danke."),
        ("mono", "train.de", "Ja , gern ."),
    ):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / name).write_text(f"{text}\n", encoding="utf-8")
    changes = {"data.path": str(tmp_path / "pairs"), "data.mono": str(tmp_path / "mono"), "data.detokenise": "true"}
    data = find_datasets(
        Setup.from_config(load_config("configs/sent.py:cpu", changes).config).data, Store(tmp_path / "run")
    )
    assert [row.texts[1] for row in data.mono[0].split.pairs()] == ["Ja, gern."]
