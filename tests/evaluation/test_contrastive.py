import gzip
import json
from types import SimpleNamespace

import pytest

from jaxdocmt.errors import UserError
from jaxdocmt.evaluation.contrastive import score_suite
from jaxdocmt.evaluation.suites import find_suites, read_suite
from tests.helpers import untrained_system

ENTRIES = [
    {"src": "a _eos b", "dst": ["c _eos d", "c _eos long", "c _eos d"], "true_ind": 0},
    {"src": "a _eos b", "dst": ["c _eos d", "c _eos long"], "true_ind": 1},
    {"src": "a _eos b", "dst": ["c _eos d", "c _eos e", "c _eos long"], "true_ind": 1},
    {"src": "a _eos b", "dst": ["c _eos long", "c _eos e"], "true_ind": 1},
]


@pytest.mark.parametrize(("score", "accuracy", "ties"), [(lambda text: -len(text), 50, 25), (lambda text: 0, 0, 100)])
def test_only_a_strict_win_counts(write, score, accuracy, ties):
    system = SimpleNamespace(score_last=lambda sources, targets, context: [score(target[-1]) for target in targets])
    results = score_suite(system, read_suite(write("set.json", json.dumps(ENTRIES))))
    assert (results["accuracy"], results["ties"]) == (accuracy, ties)


@pytest.mark.parametrize(("context", "kept"), [(None, 3), (0, 1), (1, 2)])
def test_the_last_sentence_is_scored_after_as_many_as_are_asked_for(untrained, context, kept):
    source, target = ["a", "b", "c"], ["d", "e", "f"]
    ((*_, expected),) = untrained.score([source[-kept:]], [target[-kept:]])
    sliding = untrained.with_search(context_sentences=1)  # That is how it translates, not all that it can read.
    assert sliding.score_last([source], [target], context) == [pytest.approx(expected, abs=1e-4)]


def test_the_command_ranks_as_score_does_and_names_a_set_after_its_file(cli, saved, untrained, write):
    path = write("suite/deixis_test.JSON.gz", gzip.compress(json.dumps(ENTRIES[1:2]).encode("utf-8-sig")))
    short, long = untrained.score([["a", "b"]] * 2, [["c", "d"], ["c", "long"]])
    results = json.loads(cli("contrastive", f"--model={saved}", f"--suite={path.parent}", "--json").out)
    assert results["deixis_test"]["accuracy"] == 100 * (sum(long) > sum(short))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("src,dst", "not JSON"),
        ("[]", "list of objects"),
        ('[{"src": "a", "dst": "b", "true_ind": 0}]', "Example 1 .* needs"),
        ('[{"src": "a", "dst": ["b"], "true_ind": 1}]', "true_ind 1"),
        ('[{"src": "a _eos b", "dst": ["b"], "true_ind": 0}]', "more or fewer sentences"),
    ],
)
def test_a_malformed_set_is_explained(write, content, message):
    with pytest.raises(UserError, match=message):
        read_suite(write("set.json", content))


def test_a_system_without_context_gets_the_published_chance_on_deixis(real_data):
    examples = read_suite(find_suites([real_data / "contrastive/voita-en-ru"])["deixis_dev"])
    assert score_suite(untrained_system(max_sentences=1), examples)["accuracy"] == 50
