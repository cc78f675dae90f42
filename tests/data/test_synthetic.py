from collections import Counter, defaultdict

import pytest

from jaxdocmt.data.corpus import find_split
from jaxdocmt.data.synthetic.corpus import write_corpus
from jaxdocmt.evaluation.suites.finding import read_suites
from jaxdocmt.experiments.store import digest
from jaxdocmt.text.documents import group

SETS = ["pronoun", "formality", "ellipsis", "cohesion"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("synthetic")
    write_corpus(folder)
    return folder


def suite(folder, name):
    return [(x.source, x.right, x.wrong) for x in read_suites([folder / "contrastive"], ["en", "de"])[name]]


def english(prefix):
    return {tuple(row.texts[0] for row in document) for document in group(find_split(prefix, "en", "de").pairs())}


def test_no_held_out_document_is_in_train(folder):
    suites = {source for name in SETS for source, *_ in suite(folder, name)}
    for domain in (folder, folder / "factory"):
        assert not english(domain / "train") & (english(domain / "dev") | english(domain / "test") | suites)


@pytest.mark.parametrize("name", SETS)
def test_without_context_every_candidate_is_right_equally_often(folder, name):
    rights = defaultdict(Counter)
    for source, right, wrong in suite(folder, name):
        rights[source[-1], frozenset(target[-1] for target in (right, *wrong))][right[-1]] += 1
    for (_, candidates), counts in rights.items():
        assert len(candidates) > 1
        assert len({counts[candidate] for candidate in candidates}) == 1


@pytest.mark.parametrize("name", SETS)
def test_the_source_decides_every_set_but_cohesion(folder, name):
    by_source, by_target = defaultdict(set), defaultdict(set)
    for source, right, _ in suite(folder, name):
        by_source[tuple(source)].add(right[-1])
        by_target[*right[:-1], source[-1]].add(right[-1])
    assert {len(answers) for answers in by_source.values()} == {2 if name == "cohesion" else 1}
    assert {len(answers) for answers in by_target.values()} == {1}


def test_the_corpus_is_the_same_every_time(folder, tmp_path):
    write_corpus(tmp_path)
    assert digest(sorted(tmp_path.rglob("*.*"))) == digest(sorted(folder.rglob("*.*")))
