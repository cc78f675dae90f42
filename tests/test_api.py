import json
import subprocess
import sys

import pytest
import sacrebleu

import jaxdocmt

HYPS = ["Die Lampe ist schon sehr alt.", "Die Tür ist grün und das Haus groß.", "Er ging\tnach Hause; das war es."]
REFS = ["Die Lampe ist sehr alt.", "Die Tür ist grün und das Haus ist groß.", "Er ging nach Hause; das war alles."]
OTHERS = ["Die Lampe ist schon alt.", "Die Tür ist grün, das Haus groß.", "Er ging heim; das war es."]


def documents(lines):
    return [lines[:2], lines[2:]]


@pytest.mark.parametrize("references", [[REFS], [REFS, OTHERS]])
def test_lines_documents_and_files_get_sacrebleus_score(write, references):
    paths = [write(f"{at}.de", "\n".join(lines)) for at, lines in enumerate([HYPS, *references])]
    forms = [(HYPS, references), (documents(HYPS), [*map(documents, references)]), (HYPS, paths[1:])]
    forms += [(str(paths[0]), paths[1:])]
    if len(references) == 1:
        forms += [(HYPS, REFS), (documents(HYPS), REFS), (paths[0], documents(REFS)), (paths[0], str(paths[1]))]
    for form in forms:
        assert jaxdocmt.evaluate(*form)["bleu"] == pytest.approx(sacrebleu.corpus_bleu(HYPS, references).score)


def test_documents_are_scored_as_such_and_a_baseline_is_compared():
    results = jaxdocmt.evaluate(documents(HYPS), documents(REFS), baseline=documents(OTHERS))
    joined = [[*map(" ".join, documents(lines))] for lines in (HYPS, REFS)]
    assert results["document_chrf"] == pytest.approx(sacrebleu.corpus_chrf(joined[0], joined[1:]).score)
    assert results["against"]["baseline"]["bleu"]["baseline"] == pytest.approx(
        sacrebleu.corpus_bleu(OTHERS, [REFS]).score
    )
    assert results == jaxdocmt.evaluate(HYPS, REFS, baseline=OTHERS, doc_ids=["a", "a", "b"])


@pytest.mark.parametrize(
    ("hypotheses", "references", "message"),
    [
        (HYPS, REFS[:2], "hypotheses has 3 lines but references has 2"),
        (HYPS, [[line] for line in REFS], "hypotheses has 3 lines but references has 1"),
        (documents(HYPS), [REFS[:1], REFS[1:]], "Document 1 has 2 lines in one text but 1"),
        ([*HYPS[:2], None], REFS, "Give hypotheses as a list of strings"),
        ([], [], "no text to score"),
    ],
)
def test_texts_that_do_not_match_are_refused(hypotheses, references, message):
    with pytest.raises(jaxdocmt.UserError, match=message):
        jaxdocmt.evaluate(hypotheses, references)


def test_importing_is_light_and_evaluating_needs_no_jax():
    code = (
        "import sys, jaxdocmt; assert 'numpy' not in sys.modules;"
        "jaxdocmt.evaluate(['Ja.'], ['Ja.']); assert 'jax' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_contrastive_suite_gives_what_the_command_prints(cli, saved, write):
    example = {"src": "One. _eos Two.", "dst": ["Eins. _eos Zwei.", "Eins. _eos Drei."], "true_ind": 0}
    suite = write("pairs.json", json.dumps([example, example | {"true_ind": 1}]))
    results = jaxdocmt.evaluate_contrastive(jaxdocmt.load(saved), str(suite))
    assert results["pairs"]["accuracy"] == 50
    assert results == json.loads(cli("contrastive", f"--model={saved}", f"--suite={suite}", "--json").out)


def test_ratings_are_prepared_and_analysed(write, tmp_path):
    source, good, bad = (str(write(f"{at}.txt", "\n".join(x))) for at, x in enumerate([REFS, HYPS, OTHERS]))
    rated = jaxdocmt.RatingSet(source=source, hyp={"good": good, "bad": bad}, name="news")
    campaign = jaxdocmt.prepare_ratings(str(tmp_path / "study"), raters=["r1"], judgements=1, sets=[rated])
    (page,) = campaign.pages
    rows = (f"{page.id}-{at},{90 if x.systems == ['good'] else 20}\n" for at, x in enumerate(page.tasks, start=1))
    returned = write("study/returned/r1.csv", "task,answer\n" + "".join(rows))
    scores = jaxdocmt.analyse_ratings(str(returned), min_ratings=0).groups["news"]
    assert {name: own["raw"] for name, own in scores.items()} == {"good": 90, "bad": 20}
