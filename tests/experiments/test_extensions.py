"""A config file outside the package adds a context scheme, a loss term and a reranking feature."""

import dataclasses
import json
import runpy
import shutil

import pytest

import jaxdocmt
from jaxdocmt import extensions
from jaxdocmt.experiments import parts
from jaxdocmt.extensions import Extension
from tests.helpers import job, results

CONFIG = """
import dataclasses

import jax.numpy as jnp

import jaxdocmt
from jaxdocmt.experiments import parts, setups


@jaxdocmt.register("after_words", version=1)
@dataclasses.dataclass(frozen=True)
class ContextUnless:
    openings: tuple[str, ...]

    def __call__(self, sources):
        return not sources[-1].startswith(self.openings)


@jaxdocmt.register("toll", version=1)
def toll(model, params, batch, seeds):
    return 100.0 * jnp.sum(batch.target_examples_BT > 0)


@jaxdocmt.register("pairs", version=2)
def is_known(source, candidates):
    return [1e6 * (text == "Bekannt.") for text in candidates]


def get_config(setup="demo"):
    config = setups.load(setup)
    config.rerank.nbest = 2
    config.context.max_tokens = 64
    context = parts.window(scheme=ContextUnless(("New", "Next")))
    direct = parts.model(context=context, losses=[toll])
    config.system = parts.noisy_channel(
        direct=direct,
        channel=parts.model(context=parts.sentence(), reverse=True),
        lm=parts.language_model(context=parts.sentence()),
        features=[is_known],
    )
    return config
"""


@pytest.fixture(autouse=True)
def registry(monkeypatch):
    monkeypatch.setattr(extensions, "_registry", known := {})
    return known


def test_a_users_three_extensions_train_save_load_and_translate(cli, corpus, write, registry, tmp_path):
    config, run = write("ideas.py", CONFIG), tmp_path / "run"
    for path in corpus.glob("test.*"):
        path.unlink()
    assert f"--extensions={config}" in cli(f"--config={config}", *job(corpus, run)[1:]).out
    direct, channel, _ = results(run, "ideas")["training"]
    assert direct["train"][0][1] > 100 > max(direct["dev"][0][1], channel["train"][0][1])

    model = shutil.copytree(run / "systems/ideas", tmp_path / "copy")
    assert not any(b"startswith" in path.read_bytes() for path in model.rglob("*") if path.is_file())
    assert json.loads((model / "system.json").read_bytes())["features"] == [
        {"name": "pairs", "version": 2, "fields": {}}
    ]
    registry.clear()
    flags = f"--model={model}", f"--input={write('in.en', 'I see.')}", "--dtype=float32"
    cli("translate", *flags, fails_with="needs the extension after_words, version 1, whose code is not loaded")
    newer = write("newer.py", CONFIG.replace("version=2", "version=3"))
    cli("translate", *flags, f"--extensions={newer}", fails_with="version 2, but the one that is loaded has version 3")
    assert len(cli("translate", *flags, f"--extensions={config}").out.splitlines()) == 1

    registry.clear()
    runpy.run_path(str(config))  # As importing it does.
    system = jaxdocmt.load(model, dtype="float32")
    assert [*map(len, system.translate([["One.", "Two.", "Next one."]]))] == [3]
    for last, has_context in (("Next one.", False), ("That one.", True)):
        (_, after), (alone,) = system.direct.score([["One.", last], [last]], [["Eins.", "Das."], ["Das."]])
        assert (abs(after - alone) > 1e-3) == has_context
    assert system.score([["Known."]], [["Bekannt."]])[0][0] > 1e5


def test_a_record_makes_the_same_instance_again_and_tells_its_fields_apart():
    @jaxdocmt.register("idea", version=1)
    @dataclasses.dataclass(frozen=True)
    class Idea:
        size: float = 0.5
        words: tuple = ("a", ("b", None))

        def __call__(self): ...

    assert Extension.of(Idea()).resolve() == Idea()
    assert len({Extension.of(Idea()), Extension.of(Idea(0.5)), Extension.of(Idea(2))}) == 2
    for value, message in [(Idea, "Give an instance"), (Idea(words={"a"}), "Idea.words is"), (len, "not a registered")]:
        with pytest.raises(jaxdocmt.UserError, match=message):
            parts.model(context=parts.sentence(), losses=[value])
    with pytest.raises(jaxdocmt.UserError, match="no longer takes"):
        Extension("idea", 1, {"former": 1}).resolve()


def test_a_function_whose_name_another_has_taken_is_refused():
    first, _ = (jaxdocmt.register("same", version=1)(lambda sources: True) for _ in range(2))
    with pytest.raises(jaxdocmt.UserError, match="a name that no other has"):
        parts.window(scheme=first)


def test_a_file_of_extensions_that_is_missing_or_fails_is_named(cli, saved, write, tmp_path):
    flags = "translate", f"--model={saved}"
    cli(*flags, f"--extensions={tmp_path / 'none.py'}", fails_with="There is no file")
    broken = write("broken.py", "import os\nos.nothing\n")
    cli(*flags, f"--extensions={broken}", fails_with=f"Line 2 of {broken} failed")
