import gzip
import json
from types import SimpleNamespace

import pytest

from jaxdocmt.evaluation.contrastive import Verdict, judge, summarise
from jaxdocmt.evaluation.significance import compare_wins
from jaxdocmt.evaluation.suites.example import Example
from jaxdocmt.evaluation.suites.finding import read_suites
from jaxdocmt.text.styles import Style
from tests.helpers import untrained_system

ENTRIES = [
    {"src": "a _eos b", "dst": ["c _eos d", "c _eos long", "c _eos d"], "true_ind": 0, "ctx_dist": 1},
    {"src": "a _eos b", "dst": ["c _eos d", "c _eos long"], "true_ind": 1, "ctx_dist": 1},
    {"src": "a _eos b", "dst": ["c _eos d", "c _eos e", "c _eos long"], "true_ind": 1, "ctx_dist": 4},
    {"src": "a _eos b", "dst": ["c _eos long", "c _eos e"], "true_ind": 1, "ctx_dist": 9},
]


def stand_in(score=len, max_sentences=4, **style):
    def score_last(sources, targets):
        system.asked += zip(sources, targets, strict=True)
        return [score(target[-1]) for target in targets]

    system = SimpleNamespace(
        score_last=score_last, max_sentences=max_sentences, languages=("en", "ru"), style=Style(**style), asked=[]
    )
    return system


@pytest.mark.parametrize(("score", "accuracy", "ties"), [(lambda text: -len(text), 50, 25), (lambda text: 0, 0, 100)])
def test_only_a_strict_win_counts(write, score, accuracy, ties):
    examples = read_suites([write("set.json", json.dumps(ENTRIES))], ["en", "de"])["set"]
    results = summarise(examples, judge(stand_in(score), examples))
    assert (results["accuracy"], results["ties"]) == (accuracy, ties)
    assert results["by_distance"] == {name: {"accuracy": accuracy, "examples": 2} for name in ("1", ">3")}


def test_the_interval_is_wilsons():
    """Newcombe (1998), Table 2: 81 of 263."""
    results = summarise([Example(["a"])] * 263, [Verdict(number < 81) for number in range(263)])
    assert results["interval"] == pytest.approx([25.53, 36.62], abs=0.01)


def test_mcnemars_test_counts_only_the_disagreements():
    assert compare_wins([True] * 56, [False] * 6 + [True] * 50)["p_value"] == pytest.approx(2 / 2**6)
    assert compare_wins([True, False], [True, False])["p_value"] == 1


@pytest.mark.parametrize(
    ("options", "source", "target"),
    [
        ({}, ["Oh.", "We weren't, Jon."], ["Ох.", "Нет, Джон."]),
        ({"max_sentences": 1, "tokenised": True}, ["We weren 't , Jon ."], ["Нет , Джон ."]),
        ({"max_sentences": 1, "tokenised": True, "lower_case": True}, ["we weren 't , jon ."], ["нет , джон ."]),
    ],
)
def test_a_suite_is_put_as_the_training_text_was(options, source, target):
    system = stand_in(**options)
    judge(system, [Example(["Oh .", "We weren 't , Jon ."], ["Ох .", "Нет , Джон ."])])
    assert system.asked == [(source, target)]


def test_generated_output_must_hold_the_word_in_its_last_sentence():
    system = stand_in()
    system.with_search = lambda **_: SimpleNamespace(translate=lambda documents: documents)
    sources = [["Ja.", "Kommen Sie?"], ["Sie.", "Kommst du?"], ["Ja.", "Siehst du?"]]
    assert [verdict.win for verdict in judge(system, [Example(x, expected="sie") for x in sources])] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize("context", [0, 1])
def test_the_command_ranks_as_score_does_and_names_a_set_after_its_file(cli, saved, untrained, write, context):
    entries = [{"src": "a _eos b", "dst": [f"{x} _eos d", f"{x} _eos e"], "true_ind": 0} for x in "fghijklmnopq"]
    path = write("suite/deixis_test.JSON.gz", gzip.compress(json.dumps(entries).encode("utf-8-sig")))
    scores = [
        untrained.score([["a", "b"][-1 - context :]] * 2, [[x, y][-1 - context :] for y in "de"])
        for x in "fghijklmnopq"
    ]
    flags = f"--model={saved}", f"--suite={path.parent}", f"--context_sentences={context}", "--dtype=float32"
    results = json.loads(cli("contrastive", *flags, "--json").out)["deixis_test"]
    assert results["accuracy"] == pytest.approx(100 * sum(right[-1] > wrong[-1] for right, wrong in scores) / 12)
    assert f"{results['accuracy']:.2f}" in cli("contrastive", *flags).out


@pytest.mark.slow
@pytest.mark.parametrize(("name", "accuracy"), [("deixis_test", 50), ("lex_cohesion_test", 45.8667)])
def test_a_system_without_context_gets_the_published_chance(real_data, name, accuracy):
    examples = read_suites([real_data / f"contrastive/voita-en-ru/{name}.json"], ["en", "ru"])[name]
    assert summarise(examples, judge(untrained_system(1), examples))["accuracy"] == pytest.approx(accuracy, abs=1e-4)
