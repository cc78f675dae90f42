import csv
import json

import pytest

from jaxdocmt.evaluation.human.campaign import Campaign
from jaxdocmt.formats.tables import Table
from jaxdocmt.report.differences import differences
from jaxdocmt.report.sections import read_sections
from tests import helpers
from tests.helpers import job, results

ODD = "</td></script><img src=x onerror=alert(1)> שלום"


def test_differences_are_whole_words_or_single_ideographs():
    assert differences("Sie ist alt.", "Es ist alt.") == [("Sie", True), (" ist alt.", False)]
    assert differences("她很老", "他很老") == [("她", True), ("很老", False)]


def test_a_cell_stays_text_in_every_format():
    files = Table("t", [["system", "z"], ["=1+1|a_b&", "-0.5*"]]).as_files()
    assert files["csv"].splitlines()[1] == "'=1+1|a_b&,-0.5*"
    assert files["md"].splitlines()[2] == r"| =1+1\|a_b\& | -0.5\* |"
    assert r"=1+1\textbar{}a\_b\& & -0.5{*} \\" in files["tex"]


def test_a_folder_without_systems_is_refused(cli, tmp_path):
    cli("report", f"--workdir={tmp_path}", fails_with="no saved system in")


@pytest.mark.parametrize(("now", "sections"), [("first", ["sent, doc"]), ("second", ["sent", "doc"])])
def test_a_star_is_only_for_the_baseline_that_was_compared(write, tmp_path, now, sections):
    common = {"format_version": 1, "metric": "bleu", "synthetic": False, "languages": ["en", "de"], "contrastive": {}}
    compared = {"t": {"bleu": 2, "against": {"sent": {"bleu": {"p_value": 0.001}}}}}
    write("systems/sent/results.json", json.dumps(common | {"fingerprint": now, "test": {"t": {"bleu": 1}}}))
    write("systems/doc/results.json", json.dumps(common | {"baseline": {"sent": "first"}, "test": compared}))
    found = read_sections(tmp_path)
    assert [section.title for section in found] == sections
    assert next(found[-1].tables()).rows[-1][1] == ("2.0*" if now == "first" else "2.0")


@pytest.mark.slow
def test_the_report_shows_a_runs_results_and_its_ratings(cli, corpus, visit, write, tmp_path):
    far, workdir = helpers.write_corpus(tmp_path / "$far$"), tmp_path / "run"
    (far / "test.en").write_text(f"{ODD}\n" * 8, encoding="utf-8")
    suite = write("suite.json", json.dumps([{"src": "A _eos B", "dst": ["C _eos D", "C _eos E"], "true_ind": 0}]))
    cli(*job(corpus, workdir, "doc2doc", data__test=far / "test", data__suites=suite))
    cli("human", "prepare", f"--workdir={workdir}", "--protocol=adequacy", "--raters=a", f"--output={workdir}/ratings")
    (sheet,) = Campaign.load(workdir / "ratings/key.json").pages
    write(
        "run/ratings/returned/a.csv",
        "task,answer\n" + "".join(f"{sheet.id}-{n + 1},yes\n" for n in range(len(sheet.tasks))),
    )
    cli("report", f"--workdir={workdir}")

    scores = results(workdir, "doc2doc")["test"]["corpus/test"]
    with open(workdir / "report/scores-of-sent-doc2doc.csv", encoding="utf-8-sig") as file:
        row = {row[""]: row for row in csv.DictReader(file)}["doc2doc"]
    assert row["corpus/test chrF"].replace("*", "") == "{:.1f} ({:.1f}–{:.1f})".format(
        scores["chrf"], *scores["intervals"]["chrf"]
    )
    assert row["paper's ContraPro"] == "81.0"
    with visit(workdir / "report.html") as page:
        assert page.eval_on_selector_all("img", "all => all.map(x => x.naturalWidth > 0 && x.alt)") == [
            "Consistency against BLEU",
            "BLEU by system and domain",
            "Learning curve of sent",
            "Learning curve of doc2doc",
            "Adequacy against fluency",
        ]
        assert ODD in page.locator(".excerpt .text").all_text_contents()
        assert page.locator(".excerpt mark").count()
        assert page.locator(".excerpt .risky").count()
