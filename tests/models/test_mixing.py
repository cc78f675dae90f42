import jax
import numpy as np

from jaxdocmt.models import adapters
from jaxdocmt.models.mixing import mixed


def test_an_adapted_matrix_moves_back_by_the_share_and_a_new_mark_stays_whole():
    rng = np.random.default_rng(0)
    first = adapters.with_new({"layer": {"kernel": rng.normal(size=(4, 3))}, "focus_embedding": np.zeros(3)}, 2, 0)
    tuned = jax.tree.map(lambda x: x + rng.normal(size=x.shape), first)
    found = mixed(tuned, first, 0.25)
    start, end, between = (adapters.merged(x)["layer"]["kernel"] for x in (first, tuned, found))
    np.testing.assert_allclose(between, 0.75 * end + 0.25 * start, atol=1e-5)
    np.testing.assert_array_equal(found["focus_embedding"], tuned["focus_embedding"])
