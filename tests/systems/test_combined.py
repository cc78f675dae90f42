"""The systems that are made of others, against plain loops over their parts."""

import dataclasses
import itertools

import numpy as np
import pytest
from hypothesis import given, settings

import jaxdocmt
from jaxdocmt.data.templates import Template
from jaxdocmt.engine.coroutines import run
from jaxdocmt.systems.repair import RepairSystem
from jaxdocmt.systems.saving import save_system
from jaxdocmt.systems.sentence import Line
from jaxdocmt.text.documents import Candidate, Row
from jaxdocmt.vocabulary.subwords import EOS
from tests.helpers import replace_scores, replace_search, untrained_reranker, untrained_system
from tests.systems.test_promises import DOCUMENTS, assert_one_line_for_each

SOURCE, TARGET = ["We are.", "I am.", "Nobody."], ["Wir sind.", "Ich bin.", "Niemand."]
ROWS = [Row((line,), False) for line in SOURCE]


def untrained_repair():
    repairer = untrained_system(seeds=[1])
    scheme = dataclasses.replace(repairer.settings.context, max_tokens=448)  # An untrained draft is long.
    repairer = dataclasses.replace(repairer, settings=dataclasses.replace(repairer.settings, context=scheme))
    return RepairSystem(draft=untrained_system(1), repairer=repairer)


SYSTEMS = {
    "doc2sent": lambda: untrained_system(focused=True),
    "window": lambda: untrained_system(2, stepwise=True).with_search(context_sentences=1),
    "repair": untrained_repair,
    "reranker": untrained_reranker,
    "overlapping reranker": lambda: untrained_reranker(2, untrained_system(focused=True), context_sentences=1),
}


@pytest.fixture(scope="module", params=SYSTEMS)
def system(request):
    return SYSTEMS[request.param]()


@settings(max_examples=5)
@given(documents=DOCUMENTS)
def test_n_lines_in_give_n_lines_out(system, documents):
    assert_one_line_for_each(documents, system.translate(documents))


def test_a_saved_copy_translates_alike_whatever_its_neighbours_and_blocks(system, tmp_path, monkeypatch):
    (alone,) = system.translate([SOURCE])
    save_system(system, tmp_path)
    monkeypatch.setattr("jaxdocmt.text.documents.BLOCK_LINES", 2)
    assert jaxdocmt.load(tmp_path, dtype="float32", guard=False).translate([["I am not."], SOURCE])[1] == alone


def test_an_nbest_score_is_what_score_gives(system):
    lists = list(system.nbest_lines([ROWS], 2))
    best = [alternatives[0].text for alternatives in lists]
    for line, alternatives in enumerate(lists):
        for text, score in alternatives:
            assert system.score([SOURCE], [[*best[:line], text, *best[line + 1 :]]])[0][line] == pytest.approx(
                score, abs=1e-3
            )


def test_a_language_model_s_window_goes_by_a_target_s_own_length_or_the_direct_model_s_estimate(monkeypatch):
    def listed(blocks):
        return (Line(row, [system.direct._pair(text, text)]) for block in blocks for row in block)

    async def note(window):
        windows.append(window)
        return [sentence.target for sentence in window.new]

    system, scored, windows = untrained_reranker(), replace_scores(monkeypatch), []
    text = "We are here. " * 5
    assert 112 / 3.45 / 2 < system.lm.length(text) < 112 / 3  # Three fit as they are, and one at a ratio of 3.
    system.lm.score([[text] * 3], [[text] * 3])
    list(system.in_windows([[Row((text,), False)] * 3], listed, note))
    assert ([len(targets) for _, targets in scored], [len(window.new) for window in windows]) == ([3], [1, 1, 1])


def by_the_formula(system, target):
    """Each sentence's share of equation 1, or of the formula of section 3.4."""
    direct, lm = (np.array(model.score([SOURCE], [target])[0]) for model in (system.direct, system.lm))
    channel = np.array([system.channel.score([[y]], [[x]])[0][0] for x, y in zip(SOURCE, target, strict=True)])
    s, t = (np.array([len(system.direct.target_vocabulary.encode(x)) + 1 for x in side]) for side in (SOURCE, target))
    if system.settings.formula == "per_source_token":
        return direct / t + system.settings.weights[1] * (channel + lm) / s
    return 0.7 * direct + 0.4 * channel + lm + 2.0 * t


@pytest.mark.parametrize(
    "options", [{}, {"lm_sentences": 1, "formula": "per_source_token", "weights": (1, 0.6, 0.6, 0)}]
)
def test_reranking_finds_the_best_of_every_combination_by_the_papers_formula(options):
    system = untrained_reranker(**options)
    assert system.score([SOURCE], [TARGET])[0] == pytest.approx(by_the_formula(system, TARGET), abs=1e-3)
    assert system.score_last([SOURCE], [TARGET]) == pytest.approx(by_the_formula(system, TARGET)[-1:], abs=1e-3)

    def best_of(lists):
        return list(max(itertools.product(*lists), key=lambda target: by_the_formula(system, target).sum()))

    own = [[text for text, _ in alternatives] for alternatives in system.direct.nbest_lines([ROWS], 2)]
    assert system.translate([SOURCE]) == [best_of(own)]
    offered = [[text, "Hier."] for text in TARGET]
    rows = [
        row._replace(alternatives=[Candidate(x, 0) for x in texts]) for row, texts in zip(ROWS, offered, strict=True)
    ]
    assert list(system.rerank_lines([rows])) == best_of(offered)


def test_a_reranker_leaves_a_sliding_window_its_context():
    assert untrained_reranker(direct=SYSTEMS["window"]()).with_search().direct.settings.search.context_sentences == 1


def test_a_text_that_recurs_is_sampled_anew_only_if_that_is_asked_for():
    system = untrained_system(1).with_search(temperature=1.0)
    assert len(set(*system.translate([["We."] * 4]))) == 1
    assert len(set(*system.with_search(fresh_samples=True).translate([["We."] * 4]))) == 4


def test_repair_is_the_repairer_on_the_draft():
    system = SYSTEMS["repair"]()
    draft = system.draft.translate([SOURCE])
    assert system.translate([SOURCE]) == system.repairer.translate(draft)
    assert system.score([SOURCE], [TARGET]) == system.repairer.score(draft, [TARGET])
    assert system.score_last([SOURCE], [TARGET]) == system.repairer.score_last(draft, [TARGET])


def test_a_window_writes_one_sentence_at_a_time_across_documents(monkeypatch):
    prompts = replace_search(monkeypatch, None)
    SYSTEMS["window"]().translate([["a", "b", "c"], ["d", "e"], [""]])
    assert [(len(x.sources), len(x.known), x.wanted) for x in prompts] == [(1, 0, 1)] * 2 + [(2, 1, 1)] * 3


def test_a_model_without_a_separator_reads_its_context_as_one_sentence():
    own = untrained_system(1, sentence_aware=False)
    frames = {"source_frame": Template(EOS), "target_frame": Template(EOS)}
    system = dataclasses.replace(own, settings=dataclasses.replace(own.settings, **frames)).with_search(
        context_sentences=1
    )
    (joined,), (first,) = own.score([[" ".join(SOURCE[:2])]] * 2, [[" ".join(TARGET[:2])], [TARGET[0]]])
    ids = own.target_vocabulary.encode
    ((opening, _),) = run(system.model.score([([*map(ids, SOURCE[:2])], [*map(ids, TARGET[:2])])]))
    assert opening > first  # Which has its end token too.
    assert system.score([SOURCE[:2]], [TARGET[:2]])[0][1] == pytest.approx(joined - opening, abs=1e-3)
