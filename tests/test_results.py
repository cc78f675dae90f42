"""The manual's table of a study says what the study wrote."""

import json

from jaxdocmt.experiments.report.papers import LAW
from jaxdocmt.experiments.tables import failure_table, score_table
from tests.helpers import ROOT


def by_system(table):
    (_, *titles), *rows = table
    return {name.strip("`"): dict(zip(titles, cells, strict=True)) for name, *cells in rows}


def table_after(heading):
    section = (ROOT / "docs/results.md").read_text("utf-8").partition(f"\n## {heading}")[2]
    table = next(block for block in section.split("\n\n") if block.startswith("|"))
    titles, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
    return by_system([titles, *([cell.replace("\\*", "*") for cell in row] for row in rows)])


def test_the_german_romansh_table_has_the_study_s_rows_and_figures():
    results = json.loads((ROOT / "results/de_rm.json").read_bytes())
    scores, failures = by_system(score_table(results, "bleu", intervals=True)), by_system(failure_table(results))
    printed = table_after("German to Romansh")
    assert [*printed] == [*results]
    for name, row in printed.items():
        assert row["`law` BLEU"] == scores[name]["law/test BLEU"]
        assert row["`blogs` BLEU"] == scores[name]["blogs/test BLEU"]
        assert row["`blogs` chrF"] == scores[name]["blogs/test chrF"].split()[0]
        assert row["flagged, %"] == f"{failures[name]['flagged in']} / {failures[name]['flagged out']}"
        assert row["paper"] == " / ".join(map(str, LAW.row(name) or ()))
