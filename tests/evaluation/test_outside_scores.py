import json

import pytest

import jaxdocmt

LANGUAGES = "--source_lang=en", "--target_lang=de"


@pytest.fixture
def suite(write):
    nouns = [("lamp", "Lampe", 1), ("table", "Tisch", 0), ("house", "Haus", 2), ("door", "Tür", 1)]
    examples = [
        {
            "src": f"Where is the {english}? _eos It is old.",
            "dst": [f"Wo ist {german}? _eos {pronoun} ist alt." for pronoun in ("Er", "Sie", "Es")],
            "true_ind": right,
            "ctx_dist": 1,
        }
        for english, german, right in nouns
    ]
    return write("suites/nouns.json", json.dumps(examples))


def test_scores_of_the_written_candidates_give_the_model_s_own_results(cli, saved, suite, tmp_path, write):
    cli("contrastive", f"--suite={suite}", *LANGUAGES, f"--write_candidates={tmp_path}/out", "--separator= | ")
    sides = [(tmp_path / f"out/nouns.{side}").read_text().splitlines() for side in ("source", "target")]
    assert sides[1][0] == "Wo ist Lampe? | Sie ist alt."
    losses = [-x for x in jaxdocmt.load(saved).score_last(*([line.split(" | ") for line in side] for side in sides))]
    write("out/nouns.scores", "\n".join(map(str, losses)))
    found = []
    for flags in ([f"--model={saved}"], [f"--scores={tmp_path}/out", "--lower_is_better", *LANGUAGES]):
        output = cli("contrastive", f"--suite={suite}", "--json", f"--by_example={tmp_path}/each.jsonl", *flags).out
        found.append([json.loads(line) for line in (tmp_path / "each.jsonl").read_text().splitlines()])
        assert json.loads(output)["nouns"]["accuracy"] == 25 * sum(record["correct"] for record in found[-1])
    for own, outside in zip(*found, strict=True):
        assert own["correct"] == (own["scores"][0] > max(own["scores"][1:]))
        assert own.pop("scores") == pytest.approx([-x for x in outside.pop("scores")])
        assert own == outside


def test_mistakes_are_named_and_nothing_is_replaced(cli, saved, suite, write):
    flags, scores = ("contrastive", f"--suite={suite}"), write("short.scores", "1\n2\n")
    cli(*flags, fails_with="Give one of --model")
    cli(*flags, f"--scores={scores}", fails_with="--source_lang")
    cli(*flags, f"--scores={scores}", *LANGUAGES, fails_with="2 scores for 12 candidates")
    cli(*flags, f"--write_candidates={suite.parent}", *LANGUAGES, fails_with="Give a new folder")
    cli(*flags, f"--model={saved}", f"--by_example={suite}", fails_with="would replace")


def test_a_tie_is_no_win_and_scores_that_look_like_losses_get_a_warning(suite, write, caplog):
    scores = write("scores", "\n".join("321123212331"))
    found = jaxdocmt.evaluate_candidate_scores(scores, suite, source_lang="en", target_lang="de")["nouns"]
    assert (found["accuracy"], found["ties"]) == (25, 50)
    assert "give --lower_is_better" in caplog.text
