import json
from collections import Counter

import pytest

from jaxdocmt.errors import UserError
from jaxdocmt.evaluation.suites.finding import read_suites


def read(path, target="de"):
    return read_suites([path], ["en", target])


def contrapro(write, context_lines):
    errors = [[{"contrastive": "Er."}, {"contrastive": "Sie."}], [{"contrastive": "Er."}]]
    entries = [{"src segment": "It.", "ref segment": "Sie.", "errors": x, "ref pronoun": "Sie"} for x in errors]
    for language in ("en", "de"):
        write(f"contrapro.context.{language}", "".join(f"{line and line + language}\n" for line in context_lines))
    return write("contrapro.json", json.dumps(entries))


def test_contrapros_context_files_have_lines_for_every_candidate(write):
    first, second = read(contrapro(write, ["", "a"] * 3 + ["b", "c"] * 2))["contrapro"]
    assert (first.source, first.right, first.wrong) == (("aen", "It."), ("ade", "Sie."), [("ade", "Er.")])
    assert (second.right, second.groups) == (("bde", "cde", "Sie."), {"pronoun": "sie"})
    with pytest.raises(UserError, match="each of its 5 candidates"):
        read(contrapro(write, ["a", "b"]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("src,dst", "not JSON"),
        ("[]", "list of objects"),
        ('[{"src": "a", "dst": "b", "true_ind": 0}]', "Example 1 .* needs"),
        ('[{"src": "a", "dst": ["b"], "true_ind": 1}]', "true_ind 1"),
        ('[{"src": "a _eos b", "dst": ["b"], "true_ind": 0}]', "more or fewer sentences"),
        ('{"src": "a", "dst": ["b"], "true_ind": 0}', "Give a list"),
        ('[{"errors": [1]}]', "ref segment"),
        ('[{"expected": "du"}]', "needs its sources"),
    ],
)
def test_a_malformed_set_is_explained(write, content, message):
    with pytest.raises(UserError, match=message):
        read(write("set.json", content))


@pytest.mark.parametrize(
    ("name", "labels", "message"),
    [
        ("sentence_groups", "0\n2\n", "to the 3 lines"),
        ("genders", "x\nx\nx\n", "m, f or n"),
        ("genders", "m\n", "has 3 lines"),
    ],
)
def test_labels_that_do_not_fit_their_text_are_explained(write, name, labels, message):
    write("en.txt", "a <SEP> b\n" * 3), write("de.txt", "a <SEP> b\n" * 3)
    with pytest.raises(UserError, match=message):
        read(write(f"{name}.txt", labels).parent)


def test_contrapro_has_its_published_counts(real_data):
    suites = read(real_data / "contrastive/contrapro-en-de")
    assert Counter(x.groups.get("pronoun") for x in suites["contrapro-en-de"]) == {"er": 4000, "sie": 4000, "es": 4000}
    assert Counter(len(x.wrong) for x in suites["contrapro_subset"]) == {1: 1531}


def test_contracat_has_its_right_pronoun_in_the_right_candidate(real_data):
    suites = read(real_data / "contrastive/contracat-en-de")
    assert len(suites) == 23
    assert all(x.right[-1].split()[1] == x.groups["pronoun"] for x in suites["1_entity_step"])


def test_bawdens_json_holds_what_her_text_files_do(real_data):
    folder = real_data / "contrastive/bawden-en-fr"
    for name, examples in read(folder, "fr").items():
        lines = (folder / f"{name.replace('-', '_')}.current.fr").read_text(encoding="utf-8").splitlines()
        assert [y[-1] for x in examples for y in (x.right, *x.wrong)] == [line.strip() for line in lines]


def test_ctxpro_gives_the_sets_of_the_systems_languages(real_data):
    suites = read(real_data / "contrastive/ctxpro")
    assert sorted(map(len, suites.values())) == [615, 9000]
    assert suites["formality.opensubtitles.en-de.dev"][0].source[-1] == "I cannot see you nod."
