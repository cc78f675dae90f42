import itertools
from collections import Counter

import numpy as np
import pytest

from jaxdocmt.data.templates import OWN_TEMPLATE
from jaxdocmt.decoding import pool, search
from jaxdocmt.decoding.constraints import TokenMasks
from jaxdocmt.decoding.decoder import Ensemble
from jaxdocmt.decoding.pool import Method, Task, run_searches
from jaxdocmt.decoding.scoring import score_pairs
from jaxdocmt.decoding.workers import make_workers
from jaxdocmt.models.inference import TransformerDecoder
from jaxdocmt.models.transformer import Transformer
from jaxdocmt.runtime.kernels import QUERY_BLOCK
from jaxdocmt.vocabulary.subwords import EOS, SEPARATOR
from tests.helpers import model_settings, random_params

SETTINGS = model_settings(7)
DECODER = Ensemble(TransformerDecoder(Transformer(SETTINGS)))
WORDS, SPACE = [4, 5, 6], 6
ALPHABET = TokenMasks(np.arange(7) >= 4, np.isin(np.arange(7), [4, 5]), EOS, SEPARATOR)


def workers(*seeds):
    return make_workers([random_params(SETTINGS, seed) for seed in seeds])


def token_scores(model, source, targets):
    return score_pairs(DECODER, model, [(tuple(source), tuple(target)) for target in targets])


def every_output(model, task):
    """Each output that the rules allow, with its log-probability from the full forward pass."""

    def sentences(limit):
        everything = (x for length in range(1, limit + 1) for x in itertools.product(WORDS, repeat=length))
        return [sentence for sentence in everything if set(sentence) != {SPACE}]

    outputs = [
        OWN_TEMPLATE.join(document, task.terminator == EOS)
        for document in itertools.product(*map(sentences, task.limits))
    ]
    scores = token_scores(model, task.source, [[*task.prefix, *output] for output in outputs])
    return {tuple(output): score[len(task.prefix) :].sum() for output, score in zip(outputs, scores, strict=True)}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("penalty", [0.0, 1.0])
@pytest.mark.parametrize(
    "task",
    [
        Task(source=[4, 5, EOS], limits=[3], terminator=EOS),
        Task(source=[4, SEPARATOR, 5, EOS], limits=[2, 2], terminator=EOS),
        Task(source=[4, SEPARATOR, 5, SEPARATOR, 6, EOS], limits=[3], terminator=SEPARATOR, prefix=[5, 5, SEPARATOR]),
    ],
)
def test_a_wide_beam_finds_what_exhaustive_search_finds(task, penalty, seed):
    outputs = every_output(workers(seed), task)
    expected = sorted(outputs, key=lambda output: -outputs[output] / len(output) ** penalty)
    (found,) = run_searches(DECODER, workers(seed), ALPHABET, [task], Method(search.beam_step, 128, penalty))
    assert [tuple(hypothesis.tokens) for hypothesis in found] == expected
    assert [hypothesis.score for hypothesis in found] == pytest.approx([outputs[x] for x in expected], abs=1e-4)


def test_a_beam_of_one_is_greedy_search():
    model, source, output = workers(1), [5, 4, 6, EOS], []
    while EOS not in output:
        allowed = [EOS] if len(output) == 6 else WORDS if output else [4, 5, 6]
        allowed = [*allowed, EOS] if set(output) - {SPACE} else allowed[:2] if len(output) == 5 else allowed
        scores = token_scores(model, source, [[*output, token] for token in allowed])
        output.append(allowed[np.argmax([score[-1] for score in scores])])
    task = Task(source=source, limits=[6], terminator=EOS)
    assert run_searches(DECODER, model, ALPHABET, [task], Method(search.beam_step, 1, 1.0))[0][0].tokens == output


def test_a_task_gives_the_same_alone_in_a_refilled_pool_and_after_outgrowing_it(monkeypatch):
    monkeypatch.setattr(pool, "MOST_HYPOTHESES", 8)
    monkeypatch.setattr(pool, "SHORTEST_POOL", 32)
    rng, model, method = np.random.default_rng(0), workers(0), Method(search.beam_step, 2, 3.0)
    tasks = [
        Task(
            source=[*rng.choice(WORDS, rng.integers(1, 9)), EOS], limits=rng.integers(1, 16, 4).tolist(), terminator=EOS
        )
        for _ in range(24)
    ]
    together = run_searches(DECODER, model, ALPHABET, tasks, method)
    assert {len(found[0].tokens) > pool.SHORTEST_POOL for found in together} == {True, False}
    for task, found in zip(tasks, together, strict=True):
        (alone,) = run_searches(DECODER, model, ALPHABET, [Task(**vars(task) | {"likely_length": 64})], method)
        assert [hypothesis.tokens for hypothesis in found] == [hypothesis.tokens for hypothesis in alone]


@pytest.mark.parametrize(
    ("changes", "method"),
    [
        ({"local": True}, Method(search.beam_step, 3, 1.0)),
        (
            {"sentence_aware": False, "positions": "relative", "position_rows": 8, "max_distance": 20},
            Method(search.sample_step, 2, 1.0),
        ),
    ],
)
def test_a_prefix_read_in_one_pass_gives_what_forcing_it_step_by_step_gives(changes, method, monkeypatch):
    monkeypatch.setattr(pool, "SHORTEST_POOL", 64)
    monkeypatch.setattr(pool, "_source_room", lambda length: 16)  # The longer prefixes are read only in part.
    rng, settings = np.random.default_rng(0), model_settings(7, **changes)
    decoder, model = Ensemble(TransformerDecoder(Transformer(settings))), make_workers([random_params(settings)])
    tasks = [
        Task(
            source=[4, 5, EOS],
            limits=[4, 4],
            terminator=EOS,
            prefix=rng.choice([*WORDS, SEPARATOR], length),
            seed=length,
        )
        for length in (0, 1, 5, 15, 16, 17, 40)
    ]
    skipped, skip_prefix = [], search.skip_prefix
    monkeypatch.setattr(search, "skip_prefix", lambda *x: skipped.append(x[1]) or skip_prefix(*x))
    in_one_pass = run_searches(decoder, model, ALPHABET, tasks, method)
    assert set(skipped) == {16}
    monkeypatch.setattr(pool, "LONGEST_OPENING", 40)
    for found, expected in zip(in_one_pass, run_searches(decoder, model, ALPHABET, tasks, method), strict=True):
        assert [x.tokens for x in found] == [x.tokens for x in expected]
        assert [x.score for x in found] == pytest.approx([x.score for x in expected], abs=1e-4)


def test_a_prefix_is_read_beside_a_source_that_is_attended_to_in_blocks():
    model, prefix = workers(0), [5, 4, SEPARATOR]
    task = Task(source=[4, SEPARATOR, *[5] * QUERY_BLOCK, EOS], limits=[2], terminator=EOS, prefix=prefix)
    ((best,),) = run_searches(DECODER, model, ALPHABET, [task], Method(search.beam_step, 1, 1.0))
    (scores,) = token_scores(model, task.source, [prefix + best.tokens])
    assert best.score == pytest.approx(scores[len(prefix) :].sum(), abs=1e-4)


def test_a_search_that_runs_out_of_slots_starts_again_with_more(monkeypatch):
    model, method, lengths = workers(0), Method(search.beam_step, 4, 3.0), []
    task = Task(source=[4, 5, EOS], limits=[12], terminator=EOS)
    expected, shape = run_searches(DECODER, model, ALPHABET, [task], method), pool._shape

    def cramped(length, *others):
        lengths.append(length)
        return shape(length, *others)._replace(**{"slots": 8} if len(lengths) == 1 else {})

    monkeypatch.setattr(pool, "_shape", cramped)
    (found,) = run_searches(DECODER, model, ALPHABET, [task], method)
    assert len(lengths) == 2
    assert [hypothesis.tokens for hypothesis in found] == [hypothesis.tokens for hypothesis in expected[0]]


def test_samples_follow_the_models_distribution():
    model, source = workers(2), [4, EOS]
    tasks = [Task(source=source, limits=[1], terminator=EOS, seed=seed) for seed in range(500)]
    found = run_searches(DECODER, model, ALPHABET, tasks, Method(search.sample_step, 4, 2.0))
    counts = Counter(hypothesis.tokens[0] for hypotheses in found for hypothesis in hypotheses)
    weights = np.exp(np.concatenate(token_scores(model, source, [[4], [5]])) / 2.0)
    assert counts.total() == counts[4] + counts[5] == 2000
    assert counts[4] / 2000 == pytest.approx(weights[0] / weights.sum(), abs=0.035)


def test_an_ensemble_averages_its_members_probabilities():
    task = Task(source=[4, 5, EOS], limits=[4], terminator=EOS)
    ((best, _),) = run_searches(DECODER, workers(0, 1), ALPHABET, [task], Method(search.beam_step, 2, 1.0))
    members = [np.exp(token_scores(workers(seed), task.source, [best.tokens])[0]) for seed in (0, 1)]
    assert best.score == pytest.approx(np.log(np.mean(members, axis=0)).sum(), abs=1e-4)


def test_focused_searches_encode_their_document_once_and_score_as_the_full_pass_does(monkeypatch):
    settings, admit, encoded = model_settings(7, focused=True), pool.programs.admit, []
    decoder, model = Ensemble(TransformerDecoder(Transformer(settings))), make_workers([random_params(settings)])
    sources = [(word, SEPARATOR, 5, 6, SEPARATOR, word, 4, EOS) for word in WORDS]
    tasks = [
        Task(source=x, limits=[3], terminator=[SEPARATOR, EOS][at == 2], focus=at) for x in sources for at in range(3)
    ]
    monkeypatch.setattr(
        pool.programs, "admit", lambda *x: encoded.append(x[4].present_US.any(axis=1).sum()) or admit(*x)
    )
    found = run_searches(decoder, model, ALPHABET, tasks, Method(search.beam_step, 2, 1.0))
    assert sum(encoded) == len(sources)
    for task, (best, _) in zip(tasks, found, strict=True):
        (scores,) = score_pairs(decoder, model, [(task.source, (*[4, SEPARATOR] * task.focus, *best.tokens))])
        assert best.score == pytest.approx(scores[2 * task.focus :].sum(), abs=1e-4)
