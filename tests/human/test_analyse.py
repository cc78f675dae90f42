import csv
from collections import Counter

import openpyxl
import pytest

from jaxdocmt.evaluation.human.agreement import alpha
from jaxdocmt.evaluation.human.campaign import Campaign

# Krippendorff (2011), "Computing Krippendorff's alpha-reliability": four observers and twelve units.
UNITS = ["111", "2232", "3333", "3333", "2222", "1234", "4444", "1121", "2222", "555", "11", "3"]
SCORES = [["Rater", "Item", "System", "Score"]] + [
    [rater, str(item), system, f"{base + item}.5"]
    for rater in ("Zoë", "Ana")
    for item in range(5)
    for system, base in (("a", 40), ("b", 60))
]


@pytest.fixture
def prepare(cli, write, tmp_path):
    def run(name, *flags):
        text = write("text", "".join(f"Line {number}.\n" for number in range(90)))
        sets = [f"--source={text}", *(f"--hyp={system}={text}" for system in "xyz"), "--sample=10"]
        cli("human", "prepare", *sets, "--raters=a,b,c,d,e", f"--output={tmp_path / name}", *flags)
        return Campaign.load(tmp_path / name / "key.json")

    return run


def test_wmt21s_official_scores_and_clusters(real_data, analyse):
    def rows(name):
        return csv.DictReader((folder / name).read_text().splitlines(), delimiter=" ")

    folder = real_data / "human-eval/wmt21-da-raw"
    found, clusters = analyse(folder / "ad-good-raw-redup.csv.gz"), list(rows("clusters.csv"))
    assert len(clusters) == sum(map(len, found.values())) == 29
    for pair, systems in found.items():
        official = {row["SYS"]: float(row["Z.SCR"]) for row in rows(f"ad-sys-scores-{pair}.csv")}
        assert {name: x["z"] for name, x in systems.items()} == pytest.approx(official, abs=1e-6)
    for row in clusters:
        own = found[f"{row['SRC']}-{row['TRG']}"][row["SYSTEM"]]
        assert [own["wins"], *own["cluster"]] == [int(row[key]) for key in ("WINS", "CLUSTER_START", "CLUSTER_END")]


@pytest.mark.parametrize(("level", "published"), [("nominal", 0.743), ("ordinal", 0.815), ("interval", 0.849)])
def test_alpha_is_the_published_one(level, published):
    assert alpha([[*map(int, unit)] for unit in UNITS], level) == pytest.approx(published, abs=5e-4)


def test_a_spreadsheet_gives_one_result_however_it_is_saved_or_often_it_is_sent(analyse, write, tmp_path):
    clean = write("clean.csv", "\n".join(map(",".join, SCORES)))
    german = write("de.CSV", ("sep=;\r\n" + "\r\n".join(map(";".join, SCORES)).replace(".", ",")).encode("utf-8-sig"))
    unicode_text = write("tabs.txt", "\r\n".join(map("\t".join, SCORES)).encode("utf-16"))
    book = openpyxl.Workbook()
    for row in SCORES:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    expected = analyse(clean)
    assert expected["all"]["b"]["raw"] == 62.5
    for files in ([german], [unicode_text], [tmp_path / "book.xlsx"], [clean, german, clean]):
        assert analyse(*files) == expected


def test_a_rater_with_few_ratings_is_dropped_and_a_contradiction_is_named(analyse, cli, write):
    clean, heading = write("clean.csv", "\n".join(map(",".join, SCORES))), "rater,item,system,score\n"
    assert analyse(clean, write("few.csv", f"{heading}Kim,0,a,50")) == analyse(clean)
    for line, message in (
        ("Ana,0,a,99", "two ratings"),
        ("Kim,0,a,101", "Line 2 of"),
        ("Kim,0,a,7,5", "more cells"),
        ('Kim,"0,a,7\nKim,1,a,7', "quotation mark"),
    ):
        cli("human", "analyse", "--ratings", clean, write("bad.csv", heading + line), fails_with=message)


def test_one_new_score_does_not_settle_a_dispute_and_two_do(analyse, write):
    def found(*second):
        rows = [f"{who},1,{n},a,{score},1" for who, score in zip("xyz", (95, 10, 10), strict=True) for n in range(2)]
        rows += [f"{who},1,0,a,80,2" for who in second] + [f"{who},2,0,a,50,1" for who in "xyz"]
        table = write("table.csv", "\n".join(["rater,document,segment,system,score,round", *rows]))
        return [analyse(table, "--min_ratings=0")["all"]["a"][key] for key in ("items", "disputed")]

    assert [found(), found("x"), found("x", "y")] == [[1, 2], [1, 2], [2, 1]]


def test_the_sample_is_seeded_and_balanced_and_a_key_is_never_replaced(prepare, cli, tmp_path):
    campaign = prepare("one")
    assert campaign == prepare("two")
    assert campaign.passages != prepare("three", "--seed=1").passages
    tasks = [(page.rater, task.passage, *task.systems) for page in campaign.pages for task in page.tasks]
    assert len(set(tasks)) == 90
    assert set(Counter((rater, system) for rater, _, system in tasks).values()) == {6}
    assert set(Counter((passage, system) for _, passage, system in tasks).values()) == {3}
    cli("human", "prepare", "--raters=a,b,c", f"--output={tmp_path}/one", fails_with="is not empty")


def test_a_further_round_waits_for_missing_ratings_unless_it_is_asked_for(prepare, analyse, write, tmp_path):
    for page in prepare("study").pages[1:]:
        scores = [f"{page.id}-{n + 1},{10 if page.rater == 'b' else 80 + n % 3}" for n in range(len(page.tasks))]
        write(f"study/returned/{page.rater}.csv", "\n".join(["task,answer", *scores]))
    for flags in ([], ["--next_round"]):
        analyse(tmp_path / "study/returned", *flags)
        assert (tmp_path / "study/round-2").exists() == bool(flags)


def test_a_filled_in_sheet_counts_as_its_page(prepare, analyse, tmp_path):
    for page in prepare("study", "--protocol=preference", "--pair=x,y").pages:
        book = openpyxl.load_workbook(tmp_path / f"study/round-1/{page.rater}.xlsx")
        (rule,) = book.active.data_validations.dataValidation
        assert (rule.formula1, len(rule.sqref.ranges)) == ('"A,equal,B"', len(page.tasks))
        for row, task in zip(book.active.iter_rows(min_row=2), page.tasks, strict=True):
            row[-1].value = "ab"[task.systems.index("y")]
        book.save(tmp_path / f"study/returned/{page.rater}.xlsx")
    assert analyse(tmp_path / "study/returned")["text"]["y"]["against"]["x"]["better"] == 100
