import jax
import numpy as np
import pytest

from jaxdocmt.data.batches import Batch, pad
from jaxdocmt.models import attention, layers
from jaxdocmt.models.inference import TransformerDecoder
from jaxdocmt.models.settings import SIZES
from jaxdocmt.models.token_positions import TokenPositions, locate, recall_bias, token_bias
from jaxdocmt.models.transformer import Transformer, param_shapes
from jaxdocmt.runtime.sharding import count_weights
from jaxdocmt.training.objective import summed_loss
from jaxdocmt.vocabulary.subwords import EOS
from tests.helpers import model_settings, random_params

SOURCES, TARGETS = [[5, 6, 3, 7, 2], [8, 3, 9, 2]], [[6, 3, 5, 5, 2], [7, 7, 7, 3, 4, 2]]
VARIANTS = [
    {},
    {"local": True},
    {"local": True, "priors": True},
    {"sentence_aware": False, "pre_norm": False, "shared_embeddings": False},
    {"sentence_aware": False, "positions": "relative", "position_rows": 8, "max_distance": 6, "head_width": 4},
]


def scorer(settings):
    score = jax.jit(TransformerDecoder(settings).score)
    return lambda batch: np.asarray(score(random_params(settings), batch))


def one_a_row(sources, targets, length=8):
    return Batch(*pad(sources, len(sources), length), *pad(targets, len(targets), length))


@pytest.mark.parametrize("by_kernel", [False, True])
@pytest.mark.parametrize("variant", VARIANTS)
def test_cached_decoding_equals_the_full_forward_pass_however_the_beam_is_reordered(variant, by_kernel):
    settings, rng = model_settings(10, **variant), np.random.default_rng(0)
    decoder, params, score = TransformerDecoder(settings), random_params(settings), scorer(settings)
    params = decoder.cast(params) if by_kernel else params
    cache = jax.jit(decoder.start, static_argnums=(3, 4, 5))(params, *pad(SOURCES, 2, 6), 3, 16, 8)
    step, rows = jax.jit(decoder.step), np.arange(2)[:, None]
    written, last, parents = np.zeros((2, 3, 0), int), np.full((2, 3), EOS), np.zeros((2, 3), int)
    for length in range(8):  # 24 tokens go into the 16 slots, so those of dead branches are used again.
        log_probs, cache = step(params, cache, last, parents)
        assert not decoder.overflowed(cache).any()
        parents, last = rng.integers(3, size=(2, 3)), rng.integers(3, 7, size=(2, 3))
        written = np.concatenate([written[rows, parents], last[..., None]], axis=2)
        whole = score(one_a_row([source for source in SOURCES for _ in range(3)], written.reshape(6, -1)))
        np.testing.assert_allclose(log_probs[rows, parents, last].ravel(), whole[:, length], atol=1e-5)


@pytest.mark.parametrize("variant", VARIANTS)
def test_examples_packed_into_a_row_do_not_see_each_other(variant):
    def packed(examples):
        numbers = [number for number, example in enumerate(examples, start=1) for _ in example]
        return pad([np.concatenate(examples)], 1, 16)[0], pad([numbers], 1, 16)[0]

    score, apart = scorer(model_settings(10, **variant)), one_a_row(SOURCES, TARGETS)
    together = score(Batch(*packed(SOURCES), *packed(TARGETS)))
    np.testing.assert_allclose(together[0, :11], score(apart)[apart.target_examples_BT > 0], atol=1e-5)


def test_a_local_head_weighs_a_token_by_a_power_of_its_distance():
    places = TokenPositions(np.ones((1, 5), int), np.array([[0, 1, 1, 1, 1]]), np.array([[0, 0, 1, 2, 3]]))
    weights = np.exp(token_bias(places, places, heads=4)[0, :, 2])
    assert weights == pytest.approx(np.array([9, 2, 1, 2, 3]) ** -(np.array([[2], [1], [0.5], [0.25]]) / np.log(2)))


def test_one_head_recalls_what_followed_the_same_token_in_earlier_sentences():
    tokens = np.array([[5, 6, 3, 7, 5, 8, 3, 5, 5, 9]])
    places = locate(tokens, np.ones_like(tokens), separator_id=3)
    _, heads, queries, keys = np.asarray(recall_bias(places, places, heads=4)).nonzero()
    read = [None, *tokens[0].tolist()]
    assert set(heads) == {2}
    assert [(query, read[key]) for query, key in zip(queries, keys, strict=True)] == [
        (5, 6),
        (8, 6),
        (8, 8),
        (9, 6),
        (9, 8),
    ]


@pytest.mark.parametrize("local", [False, True])
def test_sentence_awareness_changes_documents_and_not_lone_sentences(local):
    batch = one_a_row([[5, 6, 2], SOURCES[0]], [[7, 8, 9, 4, 2], TARGETS[0]])
    aware, plain = (
        scorer(model_settings(10, sentence_aware=flag, local=local))(batch)[:, :5] for flag in (True, False)
    )
    np.testing.assert_allclose(aware[0], plain[0], atol=1e-6)
    assert np.abs(aware[1] - plain[1]).max() > 0.01


def test_attention_in_blocks_equals_attention_at_once(monkeypatch):
    batch = one_a_row(SOURCES, TARGETS)
    expected = scorer(model_settings(10))(batch)
    monkeypatch.setattr(attention, "QUERY_BLOCK", 2)
    # A model that differs only in training, so that JAX traces it anew.
    np.testing.assert_allclose(scorer(model_settings(10, dropout=0.123))(batch), expected, atol=1e-5)


@pytest.mark.parametrize("key", ["attention_dropout", "activation_dropout"])
def test_each_further_dropout_acts_in_training_and_nowhere_else(key):
    plain, batch = model_settings(10, dropout=0.0), one_a_row(SOURCES, TARGETS)
    loss, seeds = jax.jit(summed_loss, static_argnums=(0, 4)), np.array([1, 2], np.uint32)
    dropping = Transformer(model_settings(10, dropout=0.0, **{key: 0.5}))
    expected = float(loss(Transformer(plain), random_params(plain), batch, seeds, 0.0))
    assert loss(dropping, random_params(plain), batch, None, 0.0) == pytest.approx(expected)
    assert loss(dropping, random_params(plain), batch, seeds, 0.0) != pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("block", [2, 1024])
def test_attention_dropout_drops_each_weight_on_its_own_and_scales_the_rest(block, monkeypatch):
    monkeypatch.setattr(attention, "QUERY_BLOCK", block)
    layer, rows = layers.Attention(model_settings(10, sentence_aware=False, attention_dropout=0.2), "float32"), 200
    # Eight equal keys, whose values and output layer copy each head's weights to the output.
    memory = attention.KeyValues(np.zeros((rows, 2, 8, 8), "f"), np.broadcast_to(np.eye(8, dtype="f"), (rows, 2, 8, 8)))
    view = attention.AttentionSpec(*(locate(*[np.ones((rows, length), int)] * 2, None) for length in (4, 8)))
    params = {name: {"kernel": np.eye(16, dtype="f"), "bias": np.zeros(16, "f")} for name in ("query", "output")}
    queries, seeds = np.ones((rows, 4, 16), "f"), np.random.default_rng(0).integers(2**32, size=rows, dtype=np.uint32)
    weights = np.asarray(layer.apply({"params": params}, queries, memory, view, seeds))
    assert np.unique(weights) == pytest.approx([0, 1 / 8 / 0.8])
    assert np.mean(weights == 0) == pytest.approx(0.2, abs=0.02)
    assert np.mean((weights[:, :2] == 0) & (weights[:, 2:] == 0)) == pytest.approx(0.2**2, abs=0.02)


def test_rematerialisation_changes_no_gradient():
    settings, seeds = model_settings(10), np.array([1, 2], np.uint32)
    gradient = jax.jit(jax.grad(summed_loss, argnums=1), static_argnums=(0, 4))
    plain, remat = (
        gradient(Transformer(settings, remat=flag), random_params(settings), one_a_row(SOURCES, TARGETS), seeds, 0.1)
        for flag in (False, True)
    )
    jax.tree.map(lambda left, right: np.testing.assert_allclose(left, right, atol=1e-4), plain, remat)


@pytest.mark.parametrize(("size", "millions"), [("base", 65), ("big", 213)])
def test_sizes_match_table_3_of_attention_is_all_you_need(size, millions):
    assert count_weights(param_shapes(model_settings(37_000, **SIZES[size]))) / 1e6 == pytest.approx(millions, rel=0.03)


def test_a_mark_acts_as_if_it_were_added_to_the_states_of_the_querys_sentence():
    rng, layer = np.random.default_rng(0), layers.Attention(model_settings(10, sentence_aware=False), "float32")
    queries, states, mark = (rng.normal(size=shape).astype("f") for shape in ((1, 2, 16), (1, 5, 16), 16))
    asking, asked = (TokenPositions(np.ones_like(x), x, x) for x in (np.array([[0, 1]]), np.array([[0, 0, 1, 1, 2]])))

    def attend(module, states, mark):
        return module(queries, module.project_kv(states, None), attention.AttentionSpec(asking, asked, mark_D=mark))

    params = jax.tree.map(lambda x: x + 0.1, layer.init(jax.random.key(0), states, mark, method=attend))
    found = layer.apply(params, states, mark, method=attend)
    for sentence in (0, 1):
        plain = layer.apply(params, states + (asked.sentence == sentence)[..., None] * mark, None, method=attend)
        np.testing.assert_allclose(found[0, sentence], plain[0, sentence], atol=1e-4)


@pytest.mark.parametrize("aware", [False, True])
def test_a_focused_sentence_reads_the_whole_source_and_no_other_target(aware):
    score = scorer(model_settings(10, focused=True, sentence_aware=aware))
    sources = [[5, 3, 6, 3, 7, 2]] * 3 + [[5, 3, 6, 3, 8, 2]]
    base, other_target, first, other_source = score(
        one_a_row(sources, [[4, 3, 5, 3], [9, 3, 5, 3], [5, 3], [4, 3, 5, 3]])
    )
    np.testing.assert_allclose(base[2:4], other_target[2:4], atol=1e-6)
    assert abs(base[2] - first[0]) > 1e-4
    assert abs(base[2] - other_source[2]) > 1e-5
