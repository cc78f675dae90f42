"""The manual's tables of the studies say what the studies wrote."""

import json

from jaxdocmt.experiments.tables import by_row, failure_table, score_table
from jaxdocmt.report.papers import LAW, NEWS, SUBTITLES
from tests.helpers import ROOT


def by_system(table):
    (_, *titles), *rows = table
    return {name.replace("`", ""): dict(zip(titles, cells, strict=True)) for name, *cells in rows}


def record(name):
    return by_row(json.loads((ROOT / f"results/{name}.json").read_bytes()))


def table_after(heading):
    section = (ROOT / "docs/results.md").read_text("utf-8").partition(f"\n## {heading}")[2]
    table = next(block for block in section.split("\n\n") if block.startswith("|"))
    titles, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
    return by_system([titles, *([cell.replace("\\*", "*") for cell in row] for row in rows)])


def test_the_german_romansh_table_has_the_study_s_rows_and_figures():
    results = record("de_rm")
    scores, failures = by_system(score_table(results, "bleu", intervals=True)), by_system(failure_table(results))
    printed = table_after("German to Romansh")
    assert [*printed] == [*results]
    for name, row in printed.items():
        assert row["`law` BLEU"] == scores[name]["law/test BLEU"]
        assert row["`blogs` BLEU"] == scores[name]["blogs/test BLEU"]
        assert row["`blogs` chrF"] == scores[name]["blogs/test chrF"].split()[0]
        for key in ("flagged", "repeating"):
            assert row[f"{key}, %"] == f"{failures[name][f'{key} in']} / {failures[name][f'{key} out']}"
        assert row["paper"] == " / ".join(map(str, LAW.row(name) or ()))


def test_the_english_german_table_has_the_study_s_rows_and_figures():
    results = record("en_de")
    scores, printed = by_system(score_table(results, "bleu", intervals=True)), table_after("English to German")
    assert [*printed] == [*results]
    for name, row in printed.items():
        assert row == {
            "TED BLEU": scores[name]["test BLEU"],
            "news BLEU": scores[name]["newstest2018 BLEU"],
            "ContraPro": scores[name]["contrapro-en-de"],
            "paper": " / ".join(map(str, NEWS.row(name) or ())),
            "formality": scores[name]["formality.opensubtitles.en-de.dev"],
            "CXMI: TED / news": " / ".join(filter(None, [scores[name][f"{x} CXMI"] for x in ("test", "newstest2018")])),
            "training, minutes": f"{results[name]['training'][0].get('seconds', 0) / 60:.0f}",
        }


def test_the_english_russian_table_has_the_study_s_rows_and_figures():
    results = record("en_ru")
    scores, printed = by_system(score_table(results, "bleu", intervals=True)), table_after("English to Russian")
    assert [*printed] == [*results]
    earlier = set()
    for name, row in printed.items():
        added = {model["seconds"] for model in results[name]["training"]} - earlier
        earlier |= added
        assert row.pop("paper: BLEU, deixis, cohesion, VP").startswith(f"{SUBTITLES.row(name)[0]}, ")
        assert row == {
            "subtitles BLEU": scores[name]["subtitles-en-ru/test BLEU"],
            "games BLEU": scores[name]["game-dialogue-en-ru/test BLEU"],
            "deixis": scores[name]["deixis_test"],
            "cohesion": scores[name]["lex_cohesion_test"],
            "inflection": scores[name]["ellipsis_infl"].split()[0],
            "VP ellipsis": scores[name]["ellipsis_vp"].split()[0],
            "training, minutes": f"{sum(added) / 60:.0f}",
        }
