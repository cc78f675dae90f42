import pytest

from jaxdocmt.formats.nbest import read_entries
from jaxdocmt.text.documents import Candidate, Row
from tests.helpers import untrained_reranker

SOURCE = "We are.\n\nI am.\n"
LIST = "0 ||| Wir &#124; sind. ||| F0= 0 ||| -9\n0||| Hi@@ er. ||| a: 1 2 ||| -1 ||| 0-0\n2 ||| Ich bin. |||  ||| -1\n"


@pytest.fixture
def rerank(cli, saved, write):
    def run(entries, *flags, source=SOURCE, **options):
        files = f"--nbest_file={write('list', entries)}", f"--source={write('source', source)}"
        return cli("rerank", f"--model={saved}", "--dtype=float32", *files, *flags, **options)

    return run


def test_the_best_score_a_subword_wins_unless_the_lists_own_outweighs_it(rerank, untrained):
    best = max(
        ["Wir | sind.", "Hier."], key=lambda x: untrained.score([["We are."]], [[x]])[0][0] / untrained.length(x)
    )
    assert rerank(LIST, "--join_bpe").out == f"{best}\n\nIch bin.\n"
    assert rerank(LIST, "--join_bpe", "--list_weight=1000").out.startswith("Hier.")
    assert rerank(LIST, "--join_bpe", "--list_weight=-1000").out.startswith("Wir | sind.")
    assert "--join_bpe" in rerank(LIST).err


@pytest.mark.parametrize("formula", [None, "sums", "per_source_token", "means"])
@pytest.mark.parametrize("totals", [(0.5, 0.7), (0.7, 0.5), (-0.5, -0.7), (-0.7, -0.5)])
def test_with_a_large_weight_the_lists_best_entry_wins_whatever_its_length(untrained, formula, totals):
    system = untrained_reranker(formula=formula, weights=(0.0, 0.4, 1.0, 2.0)) if formula else untrained
    texts = ["Ja.", "Wir sind heute alle hier."]
    entries = [Candidate(text, 10_000 * total) for text, total in zip(texts, totals, strict=True)]
    assert [*system.rerank_lines([[Row(("We are.",), True, entries)]])] == [texts[totals.index(max(totals))]]


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ("Wir sind.\n", "Line 1 of"),
        ("0 ||| a ||| b ||| F0= 1 ||| 1\n", "&#124;"),
        ("0 ||| a ||| ||| nan\n", "Line 1 of"),
        ("1 ||| a ||| ||| 1\n", "numbered 1 where those numbered 0"),
        ("0 ||| a ||| ||| 1\n", "its end where those numbered 2"),
        (f"{LIST}3 ||| a ||| ||| 1\n", "has 3 lines"),
    ],
)
def test_a_list_that_does_not_fit_is_explained(rerank, entries, message):
    rerank(entries, fails_with=message)


@pytest.mark.parametrize(("name", "lines", "entries"), [("moses/NBEST", 3, 300), ("marian/nbest.expected", 100, 500)])
def test_other_toolkits_lists_are_read(real_data, name, lines, entries):
    found = list(read_entries(real_data / "formats/nbest" / name, join_bpe=True))
    assert (len({number for number, _ in found}), len(found)) == (lines, entries)
