import jax
import numpy as np
import pytest

from jaxdocmt.data.batches import Batch, pad
from jaxdocmt.engine.requests import ScoreRequest
from jaxdocmt.models.inference import TransformerDecoder
from tests.helpers import answers, bare_engine, model_settings, random_params


@pytest.mark.parametrize(
    "changes", [{}, {"local": True, "priors": True}, {"positions": "relative", "position_rows": 8, "max_distance": 6}]
)
def test_targets_scored_as_trees_score_as_they_do_alone(changes):
    rng, settings = np.random.default_rng(0), model_settings(6, **changes)
    decoder, params = TransformerDecoder(settings), random_params(settings)

    def tokens():  # So few kinds that targets share prefixes, and some are a prefix of another. 3 is the separator.
        return tuple(rng.integers(3, 6, rng.integers(1, 12)).tolist())

    pairs = [(source, tokens()) for source in [tokens() for _ in range(4)] for _ in range(40)]
    (source, in_source), (target, in_target) = (pad(side, len(pairs), 12) for side in zip(*pairs, strict=True))
    expected = np.asarray(jax.jit(decoder.score)(params, Batch(source, in_source, target, in_target)))
    (found,) = answers(bare_engine(settings, [params]), [ScoreRequest(pairs)])
    np.testing.assert_allclose(np.concatenate(found), expected[in_target > 0], atol=1e-5)
