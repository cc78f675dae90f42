"""Small corpora, models and runs that many tests use."""

import dataclasses
import functools
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from random import Random

import jax
import numpy as np

from jaxdocmt.data.context import ContextScheme
from jaxdocmt.data.synthetic.grammar import filler
from jaxdocmt.data.synthetic.lexicon import EVERYDAY
from jaxdocmt.data.templates import Template
from jaxdocmt.engine.engine import Engine
from jaxdocmt.models.inference import TransformerDecoder
from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.models.transformer import initial_params
from jaxdocmt.systems import translator
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.language_model import LanguageModel
from jaxdocmt.systems.noisy_channel import NoisyChannel
from jaxdocmt.systems.settings import DirectSettings, RerankSettings, SearchSettings
from jaxdocmt.systems.window_model import WindowModel
from jaxdocmt.text.alignment import Alignment, words_in
from jaxdocmt.vocabulary.subwords import EOS, SEPARATOR, VocabularySettings, train_vocabulary

ROOT = Path(__file__).parents[1]


def pairs(count, seed=0):
    rng = Random(seed)
    return [filler(EVERYDAY, rng) for _ in range(count)]


def write_corpus(folder):
    """40 training pairs, in documents of four."""
    folder.mkdir()
    for seed, (split, count) in enumerate([("train", 40), ("dev", 8), ("test", 8)]):
        columns = [*zip(*pairs(count, seed), strict=True), [number // 4 for number in range(count)]]
        for suffix, lines in zip(("en", "de", "docids"), columns, strict=True):
            (folder / f"{split}.{suffix}").write_bytes("".join(f"{line}\n" for line in lines).encode())
    return folder


@functools.cache
def small_vocabulary():
    return train_vocabulary([text for pair in pairs(100) for text in pair], VocabularySettings(size=400))


def model_settings(vocabulary, **changes):
    settings = ModelSettings(
        width=16,
        heads=2,
        feed_forward=32,
        encoder_layers=1,
        decoder_layers=2,
        source_vocabulary=vocabulary,
        target_vocabulary=vocabulary,
        start_id=EOS,
        separator_id=SEPARATOR,
        sentence_aware=True,
    )
    return dataclasses.replace(settings, **changes)


@functools.cache
def random_params(settings, seed=0):
    return jax.device_get(initial_params(settings, jax.random.key(seed)))


def untrained_system(max_sentences=3, seeds=(0,), stepwise=False, **shape):
    vocabulary = small_vocabulary()
    model = model_settings(len(vocabulary), **shape)
    settings = DirectSettings(
        source_lang="en",
        target_lang="de",
        model=model,
        context=ContextScheme(max_sentences=max_sentences, max_tokens=112, stepwise=stepwise),
        search=SearchSettings(beam_size=2),
        max_sentence_tokens=16,
        length_ratio=3.0,
    )
    members = [random_params(model, seed) for seed in seeds]
    return DirectSystem(
        settings=settings, source_vocabulary=vocabulary, target_vocabulary=vocabulary, members=members, dtype="float32"
    )


def untrained_lm(max_sentences=3):
    system = untrained_system(max_sentences, encoder_layers=0)
    settings = dataclasses.replace(system.settings, target_frame=Template(SEPARATOR, SEPARATOR))
    fields = {field.name: getattr(system, field.name) for field in dataclasses.fields(system) if field.init}
    return LanguageModel(**fields | {"settings": settings})


def untrained_reranker(lm_sentences=3, direct=None, **settings):
    return NoisyChannel(
        settings=RerankSettings(**{"nbest": 2, "weights": (0.7, 0.4, 1.0, 2.0)} | settings),
        direct=direct or untrained_system(1),
        channel=untrained_system(1, seeds=[1]),
        lm=untrained_lm(lm_sentences),
    )


def job(corpus, workdir, config="sent", **settings):
    """The arguments of a short main job. In a key, two underscores stand for a dot."""
    defaults = {"data__path": corpus, "train__steps": 6, "train__batch_tokens": 256, "train__log_every": 1}
    defaults |= {"model__size": "micro", "train__dtype": "float32", "model__dropout": 0.1, "search__beam_size": 1}
    flags = [f"--config.{key.replace('__', '.')}={value}" for key, value in (defaults | settings).items()]
    return [f"--config=configs/{config}.py", f"--workdir={workdir}", *flags]


def start(arguments, devices=1, **options):
    """The command line as a process of its own, on so many virtual CPU devices."""
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    command = [sys.executable, "-m", "jaxdocmt.main", *map(str, arguments)]
    return subprocess.Popen(command, cwd=ROOT, env=environment, encoding="utf-8", **streams)


def finish(process, status=0):
    output, log = process.communicate(timeout=600)
    assert process.returncode == status, log
    return output, log


def results(workdir, name="sent"):
    return json.loads((workdir / "systems" / name / "results.json").read_bytes())


def weights(workdir, name="sent"):
    return (workdir / "systems" / name / "weights-0.safetensors").read_bytes()


def replace_search(monkeypatch, search):
    """Gives every model a function from a prompt to its hypotheses, in the place of search. Returns the prompts."""

    async def replaced(model, prompt, keep=1):
        prompts.append(prompt)
        return search(prompt) if search else await real(model, prompt, keep)

    prompts, real = [], WindowModel.search
    monkeypatch.setattr(WindowModel, "search", replaced)
    return prompts


def swap_case(text):
    """But for the stand-ins, which models copy."""
    return re.sub(r"(?!\b[XYZQ]\d*\b).", lambda match: match[0].swapcase(), text)


def replace_model(monkeypatch, vocabulary, notes):
    """Makes every system translate with `notes.function`, and note its input in `notes.read` and `notes.prefixes`."""

    def search(prompt):
        texts = [*map(vocabulary.decode, prompt.sources[len(prompt.known) :][: prompt.wanted])]
        notes.read += texts
        notes.prefixes.append([*map(vocabulary.decode, prompt.known)])
        return [[vocabulary.encode(notes.function(text)) for text in texts]]

    replace_search(monkeypatch, search)
    notes.aligned = replace_alignment(monkeypatch)
    monkeypatch.setattr(translator, "untranslated", lambda *_: False)  # These models copy, and would be asked twice.


def alignment_of(source, target, **links):
    """Links the words that are alike but for case, and each source word that is a keyword with its value's words."""
    own, other = ([text[slice(*x)].lower() for x in words_in(text)] for text in (source, target))
    linked = {x.lower(): y.lower().split() for x, y in links.items()}
    weights = np.array([[x == y or y in linked.get(x, ()) for x in own] for y in other], float)
    return Alignment(source, target, words_in(source), words_in(target), weights.reshape(len(other), len(own)))


def replace_alignment(monkeypatch, **links):
    """Makes every model align as `alignment_of` does. Returns the sources that are aligned."""

    async def replaced(model, source, target, *ids):
        sources.append(source)
        return alignment_of(source, target, **links)

    sources = []
    monkeypatch.setattr(WindowModel, "align_words", replaced)
    return sources


def replace_scores(monkeypatch):
    """Makes every model score 0. Returns the windows that are scored."""

    async def replaced(model, own):
        windows.extend(own)
        return [[0.0] * len(targets) for _, targets in own]

    windows = []
    monkeypatch.setattr(WindowModel, "score", replaced)
    return windows


def bare_engine(settings, members, masks=None):
    return Engine(TransformerDecoder(settings), members, masks, EOS)


def answers(engine, requests):
    return [future.result() for future in engine.submit(requests)]
