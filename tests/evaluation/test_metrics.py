import json
from random import Random

import pytest
import sacrebleu
from sacrebleu.significance import PairedTest

import jaxdocmt
from jaxdocmt.evaluation.significance import compare
from jaxdocmt.metrics.corpus import measure
from jaxdocmt.text.documents import Row
from tests.helpers import pairs

REFERENCES = [f"{first.german} {second.german}" for first, second in zip(pairs(120), pairs(120, 1), strict=True)]


def damaged(share, seed):
    rng = Random(seed)
    return [" ".join(word if rng.random() > share else "x" for word in line.split()) for line in REFERENCES]


def rows(*columns, document=6):
    return [Row(texts, number % document == 0) for number, texts in enumerate(zip(*columns, strict=True))]


def test_every_metric_equals_sacrebleus_own_call():
    def joined(lines, *spans):
        return [" ".join(lines[start + first : start + stop]) for start in range(0, 120, 6) for first, stop in spans]

    hypotheses = [line.replace("Ich", "ich") for line in damaged(0.2, 0)]
    documents = joined(hypotheses, (0, 6)), [joined(REFERENCES, (0, 6))]
    chunks = joined(hypotheses, (0, 4), (4, 6)), [joined(REFERENCES, (0, 4), (4, 6))]
    expected = {
        "bleu": sacrebleu.corpus_bleu(hypotheses, [REFERENCES]).score,
        "chrf": sacrebleu.corpus_chrf(hypotheses, [REFERENCES]).score,
        "document_bleu": sacrebleu.corpus_bleu(*documents).score,
        "document_chrf": sacrebleu.corpus_chrf(*documents).score,
        "chunk_bleu": sacrebleu.corpus_bleu(*chunks, lowercase=True, tokenize="none", smooth_method="none").score,
    }
    found = measure(rows(hypotheses, REFERENCES))
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("language", "tokeniser", "hypothesis", "reference"),
    [
        ("zh-Hans", "zh", "我今天很想去北京。", "我今天很想去上海。"),
        ("ja", "ja-mecab", "私は今日も東京に行きたい。", "私は今日も東京に帰りたい。"),
    ],
)
def test_the_target_language_chooses_the_tokeniser(language, tokeniser, hypothesis, reference):
    found = measure(rows([hypothesis], [reference]), language)
    assert found["bleu"] == pytest.approx(sacrebleu.corpus_bleu([hypothesis], [[reference]], tokenize=tokeniser).score)
    assert f"tok:{tokeniser}" in found["signatures"]["bleu"]


@pytest.mark.parametrize("share", [0.2, 0.23, 0.4])
def test_the_bootstrap_agrees_with_sacrebleus(share):
    ours, baseline = damaged(share, 1), damaged(0.2, 2)
    test = PairedTest([("a", baseline), ("b", ours)], {"BLEU": sacrebleu.BLEU()}, [REFERENCES], test_type="bs")
    expected = test()[1]["BLEU"][1].p_value
    assert compare(rows(ours, REFERENCES, baseline))["bleu"]["p_value"] == pytest.approx(expected, abs=0.05)


def test_a_system_does_not_differ_from_itself():
    assert compare(rows(damaged(0.2, 1), REFERENCES, damaged(0.2, 1)))["chrf"]["p_value"] == 1


def test_wmt22_scores_are_the_published_ones(cli, real_data):
    folder = real_data / "human-eval/wmt22-da-de-en/txt"
    hypothesis = folder / "system-outputs/generaltest2022.de-en.hyp.Lan-Bridge.en.gz"
    reference = folder / "references/generaltest2022.de-en.ref.A.en.gz"
    scores = json.loads(cli("evaluate", f"--hyp={hypothesis}", f"--ref={reference}", "--json").out)
    assert "document_chrf" not in scores
    assert (round(scores["bleu"], 4), round(scores["chrf"], 4)) == (33.4488, 58.4829)


def test_no_document_is_kept_once_it_is_scored():
    measure([Row(("A b c.", "A b d."), opens_document=True)])
    tokeniser = sacrebleu.BLEU().tokenizer
    assert [type(x).__call__.cache_info().currsize for x in (tokeniser, tokeniser._post_tokenizer)] == [0, 0]


def test_one_chunk_is_no_evidence_of_a_difference():
    rows = [Row(("a b c d x", "a b c d e", "a b c d e"), False), Row(("f g h i", "f g h i", "f g h i"), False)]
    assert compare(rows)["chunk_bleu"]["p_value"] == 1


def test_names_of_files_are_not_scored_as_lines(write):
    path = str(write("a.de", "Es regnet.\nEs schneit.\n"))
    with pytest.raises(jaxdocmt.UserError, match="Give each as a Path"):
        jaxdocmt.evaluate(path, [path, path])
