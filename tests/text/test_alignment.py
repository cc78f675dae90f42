import itertools

import numpy as np
import pytest

from jaxdocmt.engine.coroutines import gather, run
from jaxdocmt.text.alignment import best_run, word_alignment


@pytest.mark.parametrize("seed", range(20))
def test_the_best_run_is_that_of_trying_all(seed):
    rng = np.random.default_rng(seed)
    gains, (may_begin, may_end) = rng.normal(size=7), rng.random((2, 7)) < 0.5
    gains[rng.integers(7)] = -np.inf
    runs = [(x, y) for x, y in itertools.combinations(range(8), 2) if may_begin[x] and may_end[y - 1]]
    finite = [x for x in runs if np.isfinite(gains[slice(*x)].sum())]
    assert best_run(gains, may_begin, may_end) == max(finite, key=lambda x: gains[slice(*x)].sum(), default=None)


def test_subwords_find_their_words_though_the_model_reads_another_spelling():
    source, target = "DVOŘÁK'S OIL", "Öl Dvořáks"
    pieces = ["Dvo", "rák", "'s", " ", "oil"], ["\ufffd", "l", " Dvorák", "s"]
    attention = np.array([[0, 0, 0, 0, 1], [0, 0, 0, 0, 0.5], [0.5, 0.5, 0, 0, 0], [0, 0, 1, 0, 0]])
    found = word_alignment(source, target, *pieces, attention)
    np.testing.assert_allclose(found.weights_TS, [[0, 0, 0, 0.75], [0.5, 0.25, 0.25, 0]])
    assert (target[slice(*found.in_target((9, 12)))], source[slice(*found.turned().in_target((0, 2)))]) == ("Öl", "OIL")


def test_a_pair_is_aligned_alike_alone_and_among_others(untrained):
    pairs = [([5, 6, 7], [8, 9]), ([5, 6, 7], [8, 10, 11]), ([12], [13, 14, 15, 16])]
    together = run(gather(untrained.model.align(*pair) for pair in pairs))
    for (source, target), found in zip(pairs, together, strict=True):
        assert found.shape == (len(target), len(source))
        np.testing.assert_allclose(found, run(untrained.model.align(source, target)), atol=1e-5)
