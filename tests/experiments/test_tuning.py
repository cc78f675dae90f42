import itertools
from fractions import Fraction

import numpy as np
import pytest
import sacrebleu

from jaxdocmt.engine.coroutines import gather, run
from jaxdocmt.errors import UserError
from jaxdocmt.experiments.steps.tuning import FIRST_WEIGHTS, grid, search_weights
from jaxdocmt.extensions import Extension, register
from jaxdocmt.metrics.corpus import new_metrics
from jaxdocmt.metrics.mert import Pool, coordinate_ascent
from jaxdocmt.systems.sentence import Translation
from jaxdocmt.systems.settings import Formula
from tests.helpers import pairs, untrained_reranker


@pytest.mark.parametrize(("lm_sentences", "formula"), [(1, "per_source_token"), (2, "sums")])
def test_the_weights_come_to_trust_the_one_model_that_knows_the_reference(lm_sentences, formula):
    system, bleu = (
        untrained_reranker(lm_sentences, formula=formula, weights=FIRST_WEIGHTS[formula], nbest=4),
        new_metrics("de")["bleu"],
    )
    (sources, references), wrong = zip(*pairs(12), strict=True), [text for _, text in pairs(12, seed=1)]
    lists = [
        (x, [Translation(z, score=-8.0), Translation(y, score=-1.0)])
        for x, y, z in zip(sources, references, wrong, strict=True)
    ]
    gathered = run(system.terms(lists))
    counts = [np.array([bleu.add(text, y) for text in x.texts]) for x, y in zip(gathered, references, strict=True)]
    windows, counts = ([x[at : at + lm_sentences] for at in range(0, 12, lm_sentences)] for x in (gathered, counts))

    def true_bleu(weights):
        picks = itertools.chain(
            *(best.picks for (best,) in run(gather(system.read(x, weights, keep=1) for x in windows)))
        )
        return sacrebleu.corpus_bleu(
            [x.texts[pick] for x, pick in zip(gathered, picks, strict=True)], [references]
        ).score

    best = search_weights(system, windows, counts, bleu)
    assert true_bleu(FIRST_WEIGHTS[formula]) < best["bleu"] == pytest.approx(true_bleu(best["weights"]))
    assert best["bleu"] == pytest.approx(100)


@pytest.mark.parametrize(("lm_sentences", "scale"), [(1, 1), (1, -500), (2, -0.5)])
def test_a_users_feature_that_knows_the_reference_gets_a_weight_of_its_sign(lm_sentences, scale):
    @register("test_tuning.oracle", version=1)
    def oracle(source, candidates):
        return [scale * (text == references[source]) for text in candidates]

    references, bleu = dict(pairs(6)), new_metrics("de")["bleu"]
    system = untrained_reranker(lm_sentences, weights=(1, 1, 1, 1, 1), features=(Extension.of(oracle),))
    lists = [(x, [Translation("Nein.", score=0.0), Translation(y, score=-20.0)]) for x, y in references.items()]
    found = run(system.terms(lists))
    counts = [
        [np.array([bleu.add(text, y) for text in x.texts])] for x, y in zip(found, references.values(), strict=True)
    ]
    best = search_weights(system, [[x] for x in found], counts, bleu)
    assert best["bleu"] == pytest.approx(100)
    assert best["weights"][4] * scale > 0


@pytest.mark.parametrize("values", [None, 1.0, [1.0], [1.0, np.nan], ["a", "b"], [[1.0], [1.0, 2.0]]])
def test_a_feature_must_give_one_finite_number_for_each_candidate(values):
    feature = register("test_tuning.wrong", version=1)(lambda source, candidates: values)
    system = untrained_reranker(1, weights=(1, 1, 1, 1, 1), features=(Extension.of(feature),))
    with pytest.raises(UserError, match="one finite number for each"):
        run(system.terms([("Yes.", [Translation("Ja."), Translation("Nein.")])]))


def papers_grid():
    tenths, hundredths = ({Fraction(n, scale) for n in range(11)} for scale in (10, 100))
    return {(x, 1 - x - lm, lm) for x in tenths for lm in tenths | hundredths if x + lm <= 1}


def test_the_grid_has_the_papers_points():
    assert len(papers_grid()) == 156
    assert sorted(map(tuple, grid(Formula.MEANS)[:, :3])) == sorted(tuple(map(float, x)) for x in papers_grid())


def test_the_grid_search_finds_the_best_point_of_a_plain_loop_over_the_papers_formula():
    rng, bleu, (sources, references) = np.random.default_rng(0), new_metrics("de")["bleu"], zip(*pairs(10), strict=True)
    system = untrained_reranker(1, formula="means", weights=(1, 0, 0, 0), nbest=6)
    encode = system.lm.target_vocabulary.encode
    system = system.with_settings(unseen=encode("Niemand"))
    lists = [
        [Translation(y, score=-3 * rng.random()) for _, y in dict.fromkeys(pairs(6, seed))] for seed in range(1, 11)
    ]

    def means(x, y, direct):
        channel, lm = system.channel.score([[y]], [[x]])[0][0], system.lm.score([[x]], [[y]])[0][0]
        length = len(encode(y)) + 1
        return direct / length, channel / (len(encode(x)) + 1), -100 if "Niemand" in y else lm / length

    terms = [np.array([means(x, each.text, each.score) for each in own]) for x, own in zip(sources, lists, strict=True)]

    def plain_bleu(weights):
        picks = [own[np.argmax(x @ np.array(weights, float))].text for x, own in zip(terms, lists, strict=True)]
        return sacrebleu.corpus_bleu(picks, [references]).score

    gathered = run(system.terms(list(zip(sources, lists, strict=True))))
    counts = [[np.array([bleu.add(text, y) for text in x.texts])] for x, y in zip(gathered, references, strict=True)]
    best = search_weights(system, [[x] for x in gathered], counts, bleu)
    assert best["bleu"] == pytest.approx(max(map(plain_bleu, papers_grid()))) == plain_bleu(best["weights"][:3])
    assert 0 < best["gain"] == pytest.approx(best["bleu"] - plain_bleu((1, 0, 0)))


def test_coordinate_search_finds_weights_that_pick_every_reference():
    rng, bleu = np.random.default_rng(0), new_metrics("de")["bleu"]
    features, hidden = rng.normal(size=(15, 3, 3)), np.array([1, -0.5, 0])
    counts = [
        np.array([bleu.add(y if n == np.argmax(own @ hidden) else "Nein.", y) for n in range(3)])
        for own, (_, y) in zip(features, pairs(15), strict=True)
    ]
    picks = [
        np.argmax(features @ weights, axis=1)
        for weights in (hidden, coordinate_ascent(Pool(features, counts, bleu), np.ones(3)))
    ]
    np.testing.assert_array_equal(*picks)
