import contextlib
import dataclasses
import functools
import itertools
from types import SimpleNamespace

import jax
import numpy as np
import optax
import pytest
from flax import traverse_util
from jax._src.array import ArrayImpl

from jaxdocmt.data import packing
from jaxdocmt.data.context import ContextScheme
from jaxdocmt.data.corpus import find_split
from jaxdocmt.data.examples import Examples, Tokeniser, write_examples
from jaxdocmt.errors import UserError
from jaxdocmt.extensions import Extension, register
from jaxdocmt.models.inference import TransformerDecoder
from jaxdocmt.models.transformer import Transformer
from jaxdocmt.runtime import sharding
from jaxdocmt.training import loop, step
from jaxdocmt.training.objective import target_logits
from jaxdocmt.training.optimizer import learning_rate, make_optimizer
from jaxdocmt.training.settings import SCHEDULES, RunSettings, TrainSettings
from tests.helpers import model_settings, random_params, small_vocabulary


@pytest.fixture
def train(corpus, tmp_path):
    """Trains a very small model. A name that was used before resumes."""
    write_examples(
        tmp_path,
        [find_split(corpus / "train", "en", "de")],
        [Tokeniser(small_vocabulary())] * 2,
        ContextScheme(),
        False,
    )

    def run(name, dropout=0.1, device_tokens=256, on_step=lambda history: None, terms=(), log_every=1, **changes):
        model = model_settings(len(small_vocabulary()), dropout=dropout, decoder_layers=1)
        settings = TrainSettings(steps=4, batch_tokens=256, learning_rate=0.01, warmup_steps=2, validate_every=1)
        job = loop.Job(
            model=Transformer(model),
            initial_params=lambda: random_params(model),
            examples=Examples.open(tmp_path),
            dev_examples=Examples.open(tmp_path),
            settings=dataclasses.replace(settings, **changes),
            run=RunSettings(log_every=log_every, checkpoint_every=log_every, device_tokens=device_tokens),
            checkpoint_folder=tmp_path / name,
            curve_folder=tmp_path / "curves",
            losses=[*map(Extension.of, terms)],
        )
        return *loop.train(job, on_step), job

    return run


def losses(history):
    return [point.value for point in history.train]


def assert_close(left, right):
    jax.tree.map(lambda x, y: np.testing.assert_allclose(x, y, atol=1e-6), left, right)


def test_a_users_term_that_negates_the_cross_entropy_leaves_no_loss_and_no_gradient(train):
    @register("test_training.negated", version=1)
    def negated(model, params, batch, seeds):
        log_probs = jax.nn.log_softmax(target_logits(model, params, batch, seeds))
        return (jax.nn.one_hot(batch.target_BT, log_probs.shape[-1]) * log_probs).sum(
            where=batch.target_examples_BT[..., None] > 0
        )

    params, history, job = train(
        "a", device_tokens=128, terms=[negated], label_smoothing=0, optimizer="nesterov", steps=2
    )
    assert losses(history) == pytest.approx([0, 0], abs=1e-4)
    assert_close(params, job.initial_params())
    with pytest.raises(UserError, match="must return one number"):
        train("b", terms=[register("test_training.rows", version=1)(lambda model, params, batch, seeds: seeds)])


def test_the_schedule_is_the_papers():
    rates = [learning_rate(TrainSettings(steps=1), step) for step in (0, 2000, 4000, 16_000)]
    assert rates == pytest.approx([1e-7, 2.5e-4, 5e-4, 2.5e-4], rel=1e-3)


def test_the_losses_are_those_of_a_plain_optax_loop(train):
    _, history, job = train("run", dropout=0.0, label_smoothing=0.0, clip_norm=0.5)
    adam = optax.adam(
        lambda count: 0.01 * jax.numpy.minimum((count + 1) / 2, (2 / (count + 1)) ** 0.5), 0.9, 0.98, 1e-9
    )
    optimizer = optax.chain(optax.clip_by_global_norm(0.5), adam)

    @jax.jit
    @jax.value_and_grad
    def loss_of(params, batch):
        return (
            -TransformerDecoder(job.model.settings, job.model.dtype)
            .score(params, batch)
            .mean(where=batch.target_examples_BT > 0)
        )

    params = job.initial_params()
    state, update, apply = jax.jit(optimizer.init)(params), jax.jit(optimizer.update), jax.jit(optax.apply_updates)
    for found, (batch, _) in zip(
        losses(history), packing.batches(job.examples, 256, 0, packing.Cursor()), strict=False
    ):
        loss, gradients = loss_of(params, batch)
        assert found == pytest.approx(float(loss), rel=1e-4)
        updates, state = update(gradients, state)
        params = apply(params, updates)


def first_moves(train, optimizer):
    """Each array before the first update, and what that update adds for each unit of the learning rate."""
    params, _, job = train("run", optimizer=optimizer, steps=1, warmup_steps=1)
    before, after = (traverse_util.flatten_dict(x) for x in (job.initial_params(), params))
    return {path: (before[path], (after[path] - before[path]) / 0.01) for path in before}


def test_muon_moves_a_layer_evenly_in_all_directions_and_the_embeddings_as_adam_does(train):
    moves = first_moves(train, "muon")
    before, move = moves["decoder", "layers_0", "feed_forward", "inner", "kernel"]
    strengths = np.linalg.svd(move + 0.1 * before, compute_uv=False) / (0.2 * max(move.shape) ** 0.5)
    assert strengths[:8] == pytest.approx(np.ones(8), abs=0.35)
    sizes = np.abs(moves["target_embedding",][1])
    assert np.quantile(sizes, 0.05) == pytest.approx(2 * (1 + 0.9 / 1.9), rel=0.01)  # With Nesterov's momentum.


def test_adam_takes_its_second_decay_and_its_epsilon_from_the_settings(train):
    settings = TrainSettings(steps=1, adam_beta2=0.5, adam_epsilon=0.25)
    adam = make_optimizer("adam", settings.adam_beta2, settings.adam_epsilon)
    _, state = adam.update(np.float32(2), adam.init(np.float32(0)))
    mean, square = (0.09 * 2 + 0.1 * 1) / (1 - 0.9**2), (0.25 * 4 + 0.5 * 1) / (1 - 0.5**2)
    assert adam.update(np.float32(1), state)[0] == pytest.approx(mean / (square**0.5 + 0.25), rel=1e-5)
    params, _, job = train("still", adam_epsilon=1e9)
    assert_close(params, job.initial_params())


def test_adafactor_moves_each_array_in_proportion_to_its_size(train):
    for path, (before, move) in first_moves(train, "adafactor").items():
        if path[-1] in ("kernel", "scale", "target_embedding"):
            assert np.linalg.norm(move) == pytest.approx(np.linalg.norm(before), rel=0.01), path


def test_adafactor_moves_arrays_that_start_at_zero_and_doc2sents_mark_the_most():
    zeros = {"focus_embedding": np.zeros((2, 8), np.float32), "decoder": {"kernel": np.zeros((8, 8), np.float32)}}
    adafactor = make_optimizer("adafactor", 0.98, 1e-9)
    moves, _ = adafactor.update(jax.tree.map(np.ones_like, zeros), adafactor.init(zeros), zeros)
    assert (moves["focus_embedding"].min(), moves["decoder"]["kernel"].min()) == pytest.approx((3, 0.03))


@pytest.mark.parametrize("optimizer", ["muon", "adafactor"])
def test_an_optimiser_resumes_with_its_state(train, optimizer):
    def interrupt(history):
        if history.step == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train("broken", optimizer=optimizer, on_step=interrupt)
    assert_close(*(train(name, optimizer=optimizer)[0] for name in ("broken", "unbroken")))


def test_accumulating_gradients_changes_no_loss(train):
    assert losses(train("parts", device_tokens=64)[1]) == pytest.approx(losses(train("whole")[1]), rel=1e-5)


@pytest.mark.parametrize(("mean_loss", "expected"), [(0.9, (3, 4)), (1.1, (1, 1))])
def test_the_result_is_the_mean_of_the_last_checkpoints_unless_the_best_beats_it(
    train, monkeypatch, mean_loss, expected
):
    members = [train(f"run{steps}", steps=steps)[0] for steps in expected]
    dev_losses = iter([1.0, 2.0, 2.0, 2.0, mean_loss])
    monkeypatch.setattr(loop, "_validate", lambda *arguments: (next(dev_losses), {}))
    assert_close(train("mean", average_last=2)[0], jax.tree.map(lambda x, y: (x + y) / 2, *members))


def test_training_stops_when_patience_runs_out_and_keeps_the_best(train, monkeypatch):
    second = train("two", steps=2, average_last=1)[0]
    dev_losses = iter([3.0, 1.0, 2.0, 1.5, 0.5])
    monkeypatch.setattr(loop, "_validate", lambda *arguments: (next(dev_losses), {}))
    params, history, _ = train("run", steps=9, patience=2)
    assert history.step == 4
    assert_close(params, second)


@pytest.mark.parametrize("validate_every", [1, 100])
def test_a_loss_that_is_not_finite_stops_the_run_and_the_last_checkpoint_stays(train, monkeypatch, validate_every):
    train = functools.partial(train, validate_every=validate_every)
    unbroken = train("unbroken")[0]
    with monkeypatch.context() as patch:
        patch.setattr(
            "jaxdocmt.training.step.learning_rate", lambda s, at, dev: learning_rate(s, at) * [1, 1e38][at > 2]
        )
        with pytest.raises(UserError, match="not finite at step 3"):
            train("run")
    steps = []
    assert_close(train("run", on_step=lambda history: steps.append(history.step))[0], unbroken)
    assert steps == [2, 3, 4]


def test_no_update_between_two_log_lines_reads_from_the_device(train, monkeypatch):
    """A CPU's arrays pass the transfer guard, so their reads are counted too."""

    def on_step(history):
        done.append(history.step)
        guard.close()
        if (history.step + 1) % 4 and history.step < 12:
            guard.enter_context(jax.transfer_guard_device_to_host("disallow_explicit"))

    def read(array):
        reads.update(at + 1 for at in done[-1:] if at < 12)
        return value.fget(array)

    done, reads, value = [], set(), ArrayImpl._value
    monkeypatch.setattr(ArrayImpl, "_value", property(read))
    with contextlib.ExitStack() as guard:
        _, history, _ = train("run", on_step=on_step, log_every=4, steps=12, validate_every=12)
    assert reads == {4, 8, 12}
    assert history.tokens == train("each", steps=12, validate_every=12)[1].tokens


def test_a_loss_that_is_read_late_stops_the_run_before_a_checkpoint_is_replaced(train, monkeypatch, tmp_path):
    monkeypatch.setattr(step, "learning_rate", lambda s, at, dev: 1e38 if at == 5 else 0.01)
    with pytest.raises(UserError, match="not finite at step 6"):
        train("run", log_every=4, steps=12, validate_every=12)
    assert [path.name for path in (tmp_path / "run").iterdir()] == ["4"]


def test_an_update_that_does_not_fit_takes_fewer_rows_then_recomputes_and_then_says_so(train, monkeypatch, caplog):
    def refuse():
        raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Ran out of memory in memory space hbm.")

    expected = losses(train("roomy")[1])
    monkeypatch.setattr(loop, "cached_train_step", step.TrainStep)
    monkeypatch.setattr(sharding, "device_memory", lambda: 2e9)
    sizes, compile = iter([3e9, 1e9]), step._compile
    refusals = iter([SimpleNamespace(lower=refuse)])  # A TPU's compiler does not return a program that is too large.
    monkeypatch.setattr(step, "_compile", lambda traced: compile(next(refusals, traced)))
    monkeypatch.setattr(step, "memory_of", functools.cache(lambda program: next(sizes)))
    with caplog.at_level("INFO", step.__name__):
        assert losses(train("tight", device_tokens=128)[1]) == pytest.approx(expected, rel=1e-5)
    assert [message.split(". ")[1] for message in caplog.messages if "device's 1.7 GB" in message] == [
        "Taking 64 tokens at a time, in rows of 64.",
        "Recomputing layers in the backward pass, for rows of 64.",
    ]
    sizes = itertools.repeat(3e9)
    with pytest.raises(UserError, match="even with one row of 64 subwords"):
        train("too tight", device_tokens=64)


def test_muon_s_updates_and_state_are_optax_s():
    params = {
        "layer": {"kernel": np.ones((24, 10), "f"), "bias": np.ones(10, "f")},
        "wide": {"kernel": np.ones((6, 9), "f")},
    }
    axes = {"layer": {"kernel": optax.contrib.MuonDimensionNumbers(), "bias": None}}
    axes["wide"] = {"kernel": optax.contrib.MuonDimensionNumbers()}
    options = {"ns_steps": 4, "preconditioning": "aol", "weight_decay": 0.1, "adam_b2": 0.98, "consistent_rms": 0.2}
    theirs, ours = optax.contrib.muon(-1.0, muon_weight_dimension_numbers=axes, **options), make_optimizer("muon", 0, 0)
    states, rng = (theirs.init(params), ours.init(params)), np.random.default_rng(0)
    for _ in range(2):
        gradients = jax.tree.map(lambda x: rng.normal(size=x.shape).astype("f"), params)
        updates, states = zip(
            *(jax.jit(x.update)(gradients, y, params) for x, y in zip((theirs, ours), states, strict=True)), strict=True
        )
        jax.tree.map(functools.partial(np.testing.assert_allclose, atol=1e-4), *updates)
    assert_close(states[0], states[1][0])  # So checkpoints that optax's has written go on.


def test_wsd_holds_its_rate_and_then_falls_in_a_line():
    settings = TrainSettings(steps=10, learning_rate=1.0, warmup_steps=2, schedule="wsd", decay_share=0.4)
    assert [learning_rate(settings, x) for x in range(1, 11)] == pytest.approx(
        [0.5, *[1] * 6, 0.75, 0.5, 0.25], abs=1e-6
    )


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_the_steps_before_the_decay_have_the_rates_of_any_longer_run(schedule):
    for steps, longer in itertools.combinations(range(1, 14), 2):
        own, other = (TrainSettings(steps=x, warmup_steps=3, schedule=schedule) for x in (steps, longer))
        assert own.steps_before_decay <= other.steps_before_decay
        assert all(learning_rate(own, x) == learning_rate(other, x) for x in range(1, own.steps_before_decay + 1))
