import concurrent.futures
import dataclasses
import itertools
from collections import Counter

import numpy as np
import pytest

from jaxdocmt.data.templates import OWN_TEMPLATE
from jaxdocmt.decoding import search
from jaxdocmt.decoding.constraints import TokenMasks
from jaxdocmt.decoding.spelling import Spelling
from jaxdocmt.engine import pool
from jaxdocmt.engine.requests import Method, ScoreRequest, SearchRequest
from jaxdocmt.runtime.kernels import QUERY_BLOCK
from jaxdocmt.vocabulary.subwords import EOS, SEPARATOR
from tests.helpers import answers, bare_engine, model_settings, random_params

SETTINGS = model_settings(7)
LONG_BEAM = Method(search.beam_step, 4, 3.0)
WORDS, SPACE = [4, 5, 6], 6
MASKS = TokenMasks(np.arange(7) >= 4, np.isin(np.arange(7), [4, 5]), EOS, SEPARATOR)


def engine(*seeds, settings=SETTINGS):
    return bare_engine(settings, [random_params(settings, seed) for seed in seeds], MASKS)


def request(**fields):
    return SearchRequest(**{"method": None} | fields)


def run_searches(model, tasks, method):
    return answers(model, [dataclasses.replace(task, method=method) for task in tasks])


def token_scores(model, source, targets):
    return answers(model, [ScoreRequest([(tuple(source), tuple(target)) for target in targets])])[0]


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
        request(source=[4, 5, EOS], limits=[3], terminator=EOS),
        request(source=[4, SEPARATOR, 5, EOS], limits=[2, 2], terminator=EOS),
        request(
            source=[4, SEPARATOR, 5, SEPARATOR, 6, EOS], limits=[3], terminator=SEPARATOR, prefix=[5, 5, SEPARATOR]
        ),
    ],
)
def test_a_wide_beam_finds_what_exhaustive_search_finds(task, penalty, seed):
    outputs = every_output(engine(seed), task)
    expected = sorted(outputs, key=lambda output: -outputs[output] / len(output) ** penalty)
    (found,) = run_searches(engine(seed), [task], Method(search.beam_step, 128, penalty))
    assert [tuple(hypothesis.tokens) for hypothesis in found] == expected
    assert [hypothesis.score for hypothesis in found] == pytest.approx([outputs[x] for x in expected], abs=1e-4)


@pytest.mark.parametrize(("limits", "free"), [([4], [0]), ([4], [1]), ([1, 3], [5, 0])])
def test_a_wide_beam_charges_for_each_repeated_pair_beyond_a_sentence_s_free_ones(limits, free):
    def cost(output):
        pairs = ([*itertools.pairwise(sentence)] for sentence in OWN_TEMPLATE.split(output))
        return 0.7 * sum(max(0, len(own) - len(set(own)) - count) for own, count in zip(pairs, free, strict=True))

    task = request(source=[4, SEPARATOR, 5, EOS], limits=limits, terminator=EOS, free_repeats=free)
    expected = {output: score - cost(output) for output, score in every_output(engine(0), task).items()}
    (found,) = run_searches(engine(0), [task], Method(search.beam_step, 128, 0.0, repeat_cost=0.7))
    assert any(map(cost, expected))
    assert {tuple(x.tokens): x.score for x in found} == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("banned", [[[4]], [[4, 5]], [[5], [4, 4]]])
def test_a_banned_word_is_written_in_no_tokens_but_may_begin_or_end_a_longer_one(banned):
    texts = ["", "", "", "", " a", "a", ","]
    task = request(source=[4, 5, EOS], limits=[3], terminator=EOS, banned=banned)

    def words(tokens):
        return set("".join(texts[x] for x in tokens).replace(",", " ").split())

    outputs, forbidden = every_output(engine(0), task), set().union(*map(words, banned))
    (found,) = run_searches(engine(0), [task], Method(search.beam_step, 16, 0.0, spelling=Spelling.of(texts)))
    written = set().union(*(words(x.tokens) for x in found))
    assert "aaa" in written
    assert not written & forbidden
    assert tuple(found[0].tokens) == max((x for x in outputs if not words(x) & forbidden), key=outputs.get)
    assert [x.score for x in found] == pytest.approx([outputs[tuple(x.tokens)] for x in found], abs=1e-4)


def test_only_a_sentence_that_the_prefix_has_begun_may_end_at_once():
    tasks = [request(source=[4, EOS], prefix=[5], limits=[1], terminator=EOS, begun=x) for x in (True, False)]
    begun, new = run_searches(engine(0), tasks, Method(search.beam_step, 128, 1.0))
    assert sorted(x.tokens for x in begun) == [[EOS], [4, EOS], [5, EOS], [SPACE, EOS]]
    assert sorted(x.tokens for x in new) == [[4, EOS], [5, EOS]]


def test_a_beam_of_one_is_greedy_search():
    model, source, output = engine(1), [5, 4, 6, EOS], []
    while EOS not in output:
        allowed = [EOS] if len(output) == 6 else WORDS if output else [4, 5, 6]
        allowed = [*allowed, EOS] if set(output) - {SPACE} else allowed[:2] if len(output) == 5 else allowed
        scores = token_scores(model, source, [[*output, token] for token in allowed])
        output.append(allowed[np.argmax([score[-1] for score in scores])])
    task = request(source=source, limits=[6], terminator=EOS)
    assert run_searches(model, [task], Method(search.beam_step, 1, 1.0))[0][0].tokens == output


def test_a_task_gives_the_same_alone_in_a_refilled_pool_and_after_outgrowing_it(monkeypatch):
    monkeypatch.setattr(pool, "MOST_HYPOTHESES", 8)
    monkeypatch.setattr(pool, "SHORTEST_POOL", 32)
    rng, model, method = np.random.default_rng(0), engine(0), Method(search.beam_step, 2, 3.0)
    tasks = [
        request(
            source=[*rng.choice(WORDS, rng.integers(1, 9)), EOS], limits=rng.integers(1, 16, 4).tolist(), terminator=EOS
        )
        for _ in range(24)
    ]
    together = run_searches(model, tasks, method)
    assert {len(found[0].tokens) > pool.SHORTEST_POOL for found in together} == {True, False}
    for task, found in zip(tasks, together, strict=True):
        (alone,) = run_searches(model, [request(**vars(task) | {"likely_length": 64})], method)
        assert [hypothesis.tokens for hypothesis in found] == [hypothesis.tokens for hypothesis in alone]


@pytest.mark.parametrize(
    ("changes", "method"),
    [
        ({"local": True}, Method(search.beam_step, 3, 1.0)),
        ({"local": True, "priors": True}, Method(search.beam_step, 3, 1.0)),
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
    model = engine(0, settings=settings)
    tasks = [
        request(
            source=[4, 5, EOS],
            limits=[4, 4],
            terminator=EOS,
            prefix=rng.choice([*WORDS, SEPARATOR], length),
            seed=length,
        )
        for length in (0, 1, 5, 15, 16, 17, 40)
    ]
    monkeypatch.setattr("jaxdocmt.runtime.disk_cache.folder", lambda: None)  # A kept program would call nothing.
    skipped, skip_prefix = [], search.skip_prefix
    monkeypatch.setattr(search, "skip_prefix", lambda *x: skipped.append(x[1]) or skip_prefix(*x))
    in_one_pass = run_searches(model, tasks, method)
    assert set(skipped) == {16}
    monkeypatch.setattr(pool, "LONGEST_OPENING", 40)
    for found, expected in zip(in_one_pass, run_searches(model, tasks, method), strict=True):
        assert [x.tokens for x in found] == [x.tokens for x in expected]
        assert [x.score for x in found] == pytest.approx([x.score for x in expected], abs=1e-4)


def test_a_prefix_is_read_beside_a_source_that_is_attended_to_in_blocks():
    model, prefix = engine(0), [5, 4, SEPARATOR]
    task = request(source=[4, SEPARATOR, *[5] * QUERY_BLOCK, EOS], limits=[2], terminator=EOS, prefix=prefix)
    ((best,),) = run_searches(model, [task], Method(search.beam_step, 1, 1.0))
    (scores,) = token_scores(model, task.source, [prefix + best.tokens])
    assert best.score == pytest.approx(scores[len(prefix) :].sum(), abs=1e-4)


def test_a_search_that_runs_out_of_slots_starts_again_with_more(monkeypatch):
    model, method, lengths = engine(0), Method(search.beam_step, 4, 3.0), []
    task = request(source=[4, 5, EOS], limits=[12], terminator=EOS)
    expected, shape = run_searches(model, [task], method), pool.shapes

    def cramped(kind, worker):
        lengths.append(kind.length)
        return [x._replace(**{"slots": 8} if kind.length == 128 else {}) for x in shape(kind, worker)]

    monkeypatch.setattr(pool, "shapes", cramped)
    (found,) = run_searches(engine(0), [task], method)
    assert set(lengths) == {128, 256}
    assert [hypothesis.tokens for hypothesis in found] == [hypothesis.tokens for hypothesis in expected[0]]


def test_samples_follow_the_models_distribution():
    model, source = engine(2), [4, EOS]
    tasks = [request(source=source, limits=[1], terminator=EOS, seed=seed) for seed in range(500)]
    found = run_searches(model, tasks, Method(search.sample_step, 4, 2.0))
    counts = Counter(hypothesis.tokens[0] for hypotheses in found for hypothesis in hypotheses)
    weights = np.exp(np.concatenate(token_scores(model, source, [[4], [5]])) / 2.0)
    assert counts.total() == counts[4] + counts[5] == 2000
    assert counts[4] / 2000 == pytest.approx(weights[0] / weights.sum(), abs=0.035)


def test_an_ensemble_averages_its_members_probabilities():
    task = request(source=[4, 5, EOS], limits=[4], terminator=EOS)
    ((best, _),) = run_searches(engine(0, 1), [task], Method(search.beam_step, 2, 1.0))
    members = [np.exp(token_scores(engine(seed), task.source, [best.tokens])[0]) for seed in (0, 1)]
    assert best.score == pytest.approx(np.log(np.mean(members, axis=0)).sum(), abs=1e-4)


def test_focused_searches_encode_their_document_once_and_score_as_the_full_pass_does(monkeypatch):
    settings, admit, encoded = model_settings(7, focused=True), pool.programs.admit, []
    model = engine(0, settings=settings)
    sources = [(word, SEPARATOR, 5, 6, SEPARATOR, word, 4, EOS) for word in WORDS]
    tasks = [
        request(source=x, limits=[3], terminator=[SEPARATOR, EOS][at == 2], focus=at, sentences=3)
        for x in sources
        for at in range(3)
    ]
    monkeypatch.setattr(
        pool.programs, "admit", lambda *x: encoded.append(x[5].present_US.any(axis=1).sum()) or admit(*x)
    )
    found = run_searches(model, tasks, Method(search.beam_step, 2, 1.0))
    assert sum(encoded) == len(sources)
    for task, (best, _) in zip(tasks, found, strict=True):
        (scores,) = token_scores(model, task.source, [[*[4, SEPARATOR] * task.focus, *best.tokens]])
        assert best.score == pytest.approx(scores[2 * task.focus :].sum(), abs=1e-4)


def tasks_of_many_lengths(count):
    rng = np.random.default_rng(0)
    sources = ([*rng.choice(WORDS, rng.integers(1, 9)), EOS] for _ in range(count))
    return [request(source=x, limits=[rng.integers(1, 40)], terminator=EOS, method=LONG_BEAM) for x in sources]


def test_a_search_goes_on_unchanged_when_its_pool_grows_and_shrinks(monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")  # With the kernels, a pool only grows.
    monkeypatch.setattr(pool, "MOST_STEPS", 1)
    monkeypatch.setattr(pool, "PATIENCE_SECONDS", -1)
    model, tasks, sizes, with_rows = engine(0), tasks_of_many_lengths(150), [], pool.programs.with_rows
    monkeypatch.setattr(pool.programs, "with_rows", lambda *x: sizes.append(len(x[1])) or with_rows(*x))
    expected = [answers(model, [task])[0] for task in tasks[:20]]
    assert not sizes  # A lone request has the smallest pool.
    found = answers(model, tasks)[:20]
    assert min(sizes) == 4
    assert [[x.tokens for x in own] for own in found] == [[x.tokens for x in own] for own in expected]


def test_an_error_fails_only_its_request_and_a_cancelled_one_holds_up_none():
    model, tasks = engine(0), tasks_of_many_lengths(6)
    expected = [own[0].tokens for own in answers(model, tasks)]
    cancelled, bad, *good = model.submit([tasks[0], dataclasses.replace(tasks[0], source=["not a token"] * 3), *tasks])
    cancelled.cancel()
    assert isinstance(bad.exception(), ValueError)
    assert [future.result()[0].tokens for future in good] == expected


def test_an_urgent_request_overtakes_those_that_wait():
    model, order = engine(0), []
    *others, task = tasks_of_many_lengths(400)
    futures = [*model.submit(others, deadline=2.0), *model.submit([task], deadline=1.0)]
    for future in futures:
        future.add_done_callback(order.append)
    concurrent.futures.wait(futures)
    assert order.index(futures[-1]) < 200
