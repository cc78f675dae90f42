"""A workdir is reused only while the same settings give the same names, so the names of release b150d23 are pinned.

`stored_names.json` holds what that release gives under `names_of`. The steps that run a model are stand-ins here,
and a step's content is its name, so that the names depend on no machine's arithmetic. Where a setup has
changed since, the command's flags give it the values that it had.
"""

import dataclasses
import json
import re
from pathlib import Path

import pytest

from jaxdocmt.data.templates import Template
from jaxdocmt.experiments import store
from jaxdocmt.experiments.building import build
from jaxdocmt.experiments.config import load_config
from jaxdocmt.experiments.context import RunContext
from jaxdocmt.experiments.dry_run import plan_steps
from jaxdocmt.experiments.plan import make_plan
from jaxdocmt.experiments.results import Baseline, results_of
from jaxdocmt.experiments.settings import Setup
from jaxdocmt.experiments.steps.datasets import find_datasets
from jaxdocmt.progress import no_progress
from jaxdocmt.settings import encode_settings
from jaxdocmt.systems.settings import SearchSettings
from jaxdocmt.vocabulary.subwords import OwnVocabulary
from tests import helpers

PINNED = json.loads(Path(__file__).with_name("stored_names.json").read_bytes())
# A step of another kind may be made again under a higher version, since no training follows from it.
BEFORE_TRAINING = ("lines", "cleaning", "vocabulary", "examples", "corpus", "model")
RESULTS = {
    "model": {"steps": 1, "chosen_loss": 1.0},
    "scores": {"bleu": 1.0, "chunk_bleu": 1.0, "chrf": 1.0},
    "weights": {"weights": [1.0, 0.5, 0.5, 0.5], "bleu": 1.0, "gain": 0.0},
    "contrastive": [[True, True]],
}


class Bytes(OwnVocabulary):
    def __init__(self):
        self.files = {"spm": b"bytes"}

    def __len__(self):
        return 260

    def encode(self, text):
        return [4 + byte for byte in text.encode()]


class NamingStore(store.Store):
    def __init__(self, workdir):
        super().__init__(workdir)
        self.names = set()

    def step(self, kind, inputs, make, *_, **__):
        _, name, folder = self._locate(kind, inputs, None)
        self.names.add(name)
        folder.mkdir(parents=True, exist_ok=True)
        if kind == "corpus":
            for file, text in (("source", "One.\nTwo.\n"), ("target", "Eins.\nZwei.\n"), ("docids", "1\n1\n")):
                (folder / file).write_text(text)
        result = make(folder) if kind in ("cleaning", "examples", "oov") else RESULTS.get(kind, {})
        return store.Step(name, folder, store.as_json(result), [name])


def names_of(command, folder, monkeypatch):
    spec, *flags = command.split()
    corpus = helpers.write_corpus(folder / "corpus")
    other = helpers.write_corpus(folder / "other")
    suite = folder / "suite.json"
    suite.write_text(json.dumps([{"src": "A _eos B", "dst": ["C _eos D", "C _eos E"], "true_ind": 0, "ctx_dist": 1}]))
    overrides = {"path": corpus, "mono": corpus, "dev": "", "test": other / "test", "suites": suite, "own_sets": True}
    overrides = {f"data.{key}": str(x) for key, x in (overrides | {"source_lang": "en", "target_lang": "de"}).items()}
    named = load_config(f"configs/{spec}", overrides | dict(flag.split("=") for flag in flags))
    monkeypatch.setattr("jaxdocmt.experiments.steps.preprocessing.read_vocabulary", lambda *_: Bytes())
    monkeypatch.setattr("jaxdocmt.experiments.steps.training.load_weights", lambda _: {})
    monkeypatch.setattr("jaxdocmt.systems.thot.installed", lambda: False)
    for kind in store.VERSIONS.keys() - set(BEFORE_TRAINING):
        monkeypatch.setitem(store.VERSIONS, kind, 0)
    setup, names = Setup.from_config(named.config), NamingStore(folder / "run")
    shop = RunContext(setup, find_datasets(setup.data, names), names)
    plan = make_plan(named.config, named.name, "")
    systems = [build(shop, part, label) for label, part in plan.items()]
    for built in systems:
        results_of(shop, plan, built, Baseline(systems[0], shop))
    return sorted(names.names)


@pytest.mark.parametrize("command", PINNED)
def test_the_shipped_configs_ask_for_the_steps_that_the_release_stored(command, tmp_path, monkeypatch):
    assert names_of(command, tmp_path, monkeypatch) == PINNED[command].split()


@pytest.mark.parametrize("config", ["doc_bt", "doc_repair", "distillation", "noisy_channel_doc"])
def test_a_dry_run_counts_the_models_that_a_run_trains(config, tmp_path, monkeypatch):
    flags = {"model.ensemble": "3", "augment.ensemble": "2"}
    names = names_of(" ".join([f"{config}.py", *map("=".join, flags.items())]), tmp_path, monkeypatch)
    monkeypatch.setattr("jaxdocmt.experiments.dry_run._size", lambda *_: (0, None))
    steps = plan_steps(load_config(f"configs/{config}.py", flags), tmp_path / "dry", None, None, no_progress)
    times = [re.search(r"(\d+) times|$", step.action)[1] or 1 for step in steps if step.action.startswith("train ")]
    assert sum(map(int, times)) == sum(name.startswith("model") for name in names)


def test_a_new_field_is_written_only_when_it_differs_from_its_default():
    fields = [("fast", bool, False), ("frame", Template, dataclasses.field(default_factory=lambda: Template(2)))]
    later = dataclasses.make_dataclass("SearchSettings", fields, bases=(SearchSettings,), frozen=True, kw_only=True)
    today = encode_settings(SearchSettings(beam_size=2))
    assert (today["beam_size"], today["seed"]) == (2, 0)
    assert encode_settings([later(beam_size=2)]) == store.as_json([later(beam_size=2)]) == [today]
    assert encode_settings(later(beam_size=2, fast=True, frame=Template(7))) == today | {
        "fast": True,
        "frame": {"eos": 7, "separator": None, "opening": [], "turned_opening": None},
    }


def test_a_baseline_that_is_trained_on_costs_one_model_and_keeps_the_stored_ones(tmp_path, monkeypatch):
    (command,) = (command for command in PINNED if command.startswith("doc2doc.py:cpu"))
    names = names_of(command.replace(" model.equal_steps=false", ""), tmp_path, monkeypatch)
    now, released = (
        {name for name in own if name.startswith(BEFORE_TRAINING)} for own in (names, PINNED[command].split())
    )
    assert released < now
    assert [name.split("-")[0] for name in now - released] == ["model"]
