import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxdocmt.data.batches import Batch, pad
from jaxdocmt.data.templates import Template
from jaxdocmt.models.inference import TransformerDecoder
from jaxdocmt.models.transformer import Transformer, output_logits
from jaxdocmt.training.reconstruction import Reconstruction, straight_through
from jaxdocmt.training.settings import ReconstructionSettings
from jaxdocmt.vocabulary.subwords import EOS, SEPARATOR
from tests.helpers import model_settings, random_params

# For each direction, the source's opening and the target's.
TAGS, LIKE_T5, LIKE_M2M = (
    (((10,), ()), ((11,), ())),
    (((9, 10, 11), ()), ((9, 11, 10), ())),
    (((10,), (11,)), ((11,), (10,))),
)
ROWS = [[(0, [4, 5, 6], [7, 8, 4]), (1, [7, SEPARATOR, 4], [5, SEPARATOR, 6, 6])], [(1, [8, 8], [5])], []]
SEEDS = np.arange(3, dtype=np.uint32)


def packed(rows):
    """Each row is a list of examples, each a source and a target."""
    arrays = []
    for side in (0, 1):
        arrays.append(pad([[token for x in row for token in x[side]] for row in rows], len(rows), 32)[0])
        arrays.append(pad([[n for n, x in enumerate(row, 1) for _ in x[side]] for row in rows], len(rows), 32)[0])
    return Batch(*map(jnp.asarray, arrays))


def prepare(openings=TAGS, noise=1.0, **shape):
    model = Transformer(model_settings(12, dropout=0.0, decoder_layers=1, **shape))
    (source, target), (back_source, back_target) = openings
    objective = Reconstruction(
        ReconstructionSettings(noise=noise),
        Template(EOS, SEPARATOR, source, back_target),
        Template(EOS, SEPARATOR, target, back_source),
    )
    batch = packed(
        [[([*openings[way][0], *x, EOS], [*openings[way][1], *y, EOS]) for way, x, y in row] for row in ROWS]
    )
    return model, random_params(model.settings), objective, batch


def sampled(model, params, objective, batch, seeds=SEEDS):
    """Each example of `ROWS`, with its sample past the opening."""
    tokens, numbers = map(np.asarray, jax.jit(objective.sample, static_argnums=0)(model, params, batch, seeds))
    return [
        (way, source, tokens[index][numbers[index] == number][len(objective.source.opening) :].tolist())
        for index, row in enumerate(ROWS)
        for number, (way, source, _) in enumerate(row, start=1)
    ]


@pytest.mark.parametrize(("openings", "shape"), [(TAGS, {}), (LIKE_T5, {"focused": True}), (LIKE_M2M, {})])
def test_the_forward_pass_is_the_plain_loss_of_each_source_given_its_samples_tokens(openings, shape):
    model, params, objective, batch = prepare(openings, **shape)
    back = [
        [([*openings[1 - way][0], *sample], [*openings[1 - way][1], *source, EOS])]
        for way, source, sample in sampled(model, params, objective, batch)
    ]
    score = jax.jit(
        lambda batch: (
            -TransformerDecoder(model.settings, model.dtype)
            .score(params, batch)
            .sum(where=batch.target_examples_BT > 0)
        )
    )
    found = jax.jit(objective.summed_loss, static_argnums=(0, 4))(model, params, batch, SEEDS, 0.0)
    assert float(found) == pytest.approx(float(score(batch) + score(packed(back))) / 2, rel=1e-5)


@pytest.mark.parametrize(("openings", "shape"), [(LIKE_T5, {}), (LIKE_M2M, {"focused": True})])
def test_a_sample_without_noise_is_its_own_sources_greedy_translation(openings, shape):
    model, params, objective, batch = prepare(openings, noise=0.0, **shape)
    params = params | {"target_embedding": params["target_embedding"] * 0.1}  # Or a token would only repeat itself.
    apply = jax.jit(model.apply)
    for way, source, sample in sampled(model, params, objective, batch):
        alone = packed([[([*openings[way][0], *source, EOS], [*openings[way][1], *sample])]])
        likeliest = output_logits(apply({"params": params}, alone), params, "float32").argmax(-1)[0]
        assert sample[-1] == EOS
        assert sample[:-1] == likeliest[len(openings[way][1]) :][: len(sample) - 1].tolist()


def test_with_gumbel_noise_a_first_token_follows_the_models_distribution():
    model, params, objective, batch = prepare()
    many = Batch(*(jnp.repeat(x[1:2, :8], 4000, axis=0) for x in batch[:4]))
    tokens, _ = jax.jit(objective.sample, static_argnums=0)(model, params, many, np.arange(4000, dtype=np.uint32))
    expected = jax.nn.softmax(output_logits(jax.jit(model.apply)({"params": params}, batch), params, "float32")[1, 0])
    np.testing.assert_allclose(np.bincount(tokens[:, 1], minlength=12) / 4000, expected, atol=0.025)


def test_the_gradient_reaches_the_model_that_sampled_although_the_loss_does_not_move_with_it():
    model, params, objective, batch = prepare()
    loss = jax.jit(jax.value_and_grad(lambda sampler: objective.loss_back(model, sampler, params, batch, SEEDS, 0.0)))
    value, gradients = loss(params)
    for stack in ("encoder", "decoder"):
        assert np.abs(gradients[stack]["layers_0"]["feed_forward"]["inner"]["kernel"]).max() > 1e-4
    # Soft tokens would change the loss. One-hot ones stay the same until another is the likeliest.
    assert loss(jax.tree.map(lambda x, gradient: x + 1e-5 * np.asarray(gradient), params, gradients))[0] == value


def test_the_gradient_in_bfloat16_is_close_to_that_in_float32():
    model, params, objective, batch = prepare(noise=100.0)  # The noise decides, so both draw the same samples.
    gradient = jax.jit(jax.grad(objective.summed_loss, argnums=1), static_argnums=(0, 4))
    found, expected = (
        gradient(model.clone(dtype=dtype), params, batch, SEEDS, 0.0)["target_embedding"]
        for dtype in ("bfloat16", "float32")
    )
    assert np.linalg.norm(found - expected) < 0.1 * np.linalg.norm(expected)


def test_straight_through_is_one_hot_forward_and_the_softmax_backward():
    logits, table, weights = (
        np.random.default_rng(0).normal(size=x).astype("f") for x in [(2, 3, 5), (5, 4), (2, 3, 4)]
    )
    tokens = logits.argmax(-1)

    def embed(logits):
        return straight_through(tokens, jax.nn.softmax(logits / 2), table)

    assert (embed(logits) == table[tokens]).all()
    found, expected = (
        jax.grad(lambda x, f=f: (f(x) * weights).sum())(logits)
        for f in (embed, lambda x: jax.nn.softmax(x / 2) @ table)
    )
    np.testing.assert_allclose(found, expected, atol=1e-6)
