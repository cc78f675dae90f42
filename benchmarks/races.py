"""Each race: its work, who runs in it, and what shows that they did the same work."""

import dataclasses
import importlib.util
import itertools
import os
import random
import statistics
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import sacrebleu

from benchmarks.contest import Contestant, Race
from benchmarks.entrant import Job
from benchmarks.work import OPUS_VOCABULARY, Work
from jaxdocmt.experiments import setups
from jaxdocmt.models.settings import SIZES
from jaxdocmt.runtime.kernels import fastest_dtype

CORES = len(os.sched_getaffinity(0))
ON_CPU = jax.default_backend() == "cpu"


def sentences(work: Work) -> Race:
    pairs = work.sentences(work.scaled(1000))
    contestants = [_ours(), _ours("jaxdocmt float32", dtype="float32"), *_ctranslate2(work, 32), _transformers(32)]
    return _translation(work, f"Beam 4, {len(pairs):,} sentences", "sentences/s", pairs, contestants)


def whole_command(work: Work) -> Race:
    return _commands(work, work.sentences(work.scaled(400)), _command("jaxdocmt"))


def one_document(work: Work) -> Race:
    contestants = [_ours(defaults=True), *_ctranslate2(work, 32)]
    return _translation(work, "One document, with default settings", "sentences/s", work.sentences(40), contestants)


def short_command(work: Work) -> Race:
    return _commands(work, work.sentences(40), _command("jaxdocmt"))


def one_line(work: Work) -> Race:
    return _commands(work, work.sentences(1), _command("jaxdocmt"), _command("jaxdocmt with a cold cache", cold=True))


def long_input(work: Work) -> Race:
    count = work.scaled(10_000)
    ours = dataclasses.replace(_command("jaxdocmt"), rehearses=False)  # The races before it have filled the cache.
    return _commands(work, work.sentences(count // 10) + work.everyday(count - count // 10), ours)


def marian(work: Work) -> Race:
    # A peer's batch then has one length, so that it writes no more than we do.
    rng, lengths = random.Random(0), [x for x in range(12, 50, 5) for _ in range(32 * work.scaled(2))]
    sources = [rng.choices(range(2, OPUS_VOCABULARY - 1), k=x) for x in rng.sample(lengths, len(lengths))]
    model, module = work.random_marian(), "benchmarks.translators.forced"
    job = {"model": str(model), "lines": sources, "warm_up": sources[:64]}
    peers = (dataclasses.replace(x, module=module) for x in _ctranslate2(work, 32, model) if "int8" in x.name)
    return Race(
        title=f"Beam 4, {len(sources):,} random sentences, a Marian model of OPUS-MT's shape",
        unit="sentences/s",
        contestants=[Contestant("jaxdocmt int8", module, "jaxdocmt", {"dtype": "int8"}), *peers],
        job=job,
        trial=job | {"lines": sorted(sources, key=len)[:128], "warm_up": []},
        check_name="tokens written",
        check=lambda result: f"{sum(result['outputs']):,}",
    )


def scoring(work: Work) -> Race:
    lists = work.scaled(40)
    pairs = work.nbest_pairs(lists, size=50)
    job = {"model": str(work.model), "scoring": True, "lines": pairs, "warm_up": pairs[:8]}
    return Race(
        title=f"Scoring {lists:,} 50-best lists",
        unit="pairs/s",
        contestants=[_ours(warm_up=pairs), *_ctranslate2(work, 16)],
        job=job,
        trial=job | {"lines": pairs[: len(pairs) // 4]},
        check_name="mean log p",
        check=lambda result: f"{statistics.mean(result['outputs']):.3f}",
    )


def reranking(work: Work) -> Race:
    groups = itertools.groupby(work.nbest_pairs(work.scaled(40), size=50), lambda pair: pair[0])
    short = [(source, [text for _, text in pairs]) for source, pairs in itertools.islice(groups, 10)]
    long = short * 10  # The same sentences, so that only the length differs.
    return Race(
        title="NoisyChannelDoc over 50-best lists, with a beam of 5",
        unit="sentences/s",
        contestants=[
            Contestant(
                f"jaxdocmt{how}, {len(lines)} sentences in chunks of {chunk}",
                "benchmarks.reranker",
                "jaxdocmt",
                {"lines": lines, "rereading": bool(how), "chunk": chunk},
            )
            for chunk in (10, 4)
            for how, lines in (("", short), ("", long), (" rereading each prefix", short))
        ],
        job={"corpus": str(work.training_corpus()), "warm_up": short},
        check_name="checksum of the first 8 picks",
        check=lambda result: f"{zlib.crc32(repr(result['outputs'][:8]).encode()):08x}",
    )


def training(work: Work) -> Race:
    corpus, shape, vocabulary = work.training_corpus(), SIZES["small"], setups.load("cpu").vocabulary.size
    source_length, target_length = (
        statistics.mean(len(line.split()) + 1 for line in (corpus / f"ids.{side}").read_text().splitlines())
        for side in ("en", "de")
    )
    train = {"learning_rate": 2e-3, "warmup_steps": 400, "label_smoothing": 0.1, "clip_norm": 1.0}  # All run Adam.
    job = {
        "corpus": str(corpus),
        "size": "small",
        "shape": shape,
        "vocabulary": vocabulary,
        "dropout": 0.1,
        "train": train | {"batch_tokens": 1024 * (1 if ON_CPU else 16)},
        "target_length": target_length,
        "warm_up_steps": 50,
        "timed_steps": 50 * work.scaled(2),
    }
    flops = _flops_a_target_token(shape, vocabulary, source_length / target_length)

    def share_of_peak(result: dict[str, Any]) -> str:
        rate, peak = flops * result["count"] / result["seconds"], result.get("peak_flops")
        return f"{rate / 1e9:,.0f}" + (f", {rate / peak:.0%} of a peak of {peak / 1e9:,.0f}" if peak else "")

    module = "benchmarks.trainers"
    return Race(
        title=f"Training {shape['encoder_layers']}+{shape['decoder_layers']} layers of width {shape['width']}",
        unit="target tokens/s",
        contestants=[
            Contestant("jaxdocmt", f"{module}.ours", "jaxdocmt"),
            Contestant(f"PyTorch {fastest_dtype()}", f"{module}.pytorch", "torch", {"dtype": fastest_dtype()}),
            Contestant("Sockeye", f"{module}.toolkits", "sockeye", {"toolkit": "sockeye"}),
            Contestant("JoeyNMT", f"{module}.toolkits", "joeynmt", {"toolkit": "joeynmt"}),
        ],
        job=job,
        check_name="GFLOP/s",
        check=share_of_peak,
    )


_TRANSLATING = (sentences, one_document, marian, whole_command, short_command, one_line, long_input)
RACES: dict[str, Callable[[Work], Race]] = {x.__name__: x for x in (*_TRANSLATING, scoring, reranking, training)}


def _commands(work: Work, pairs: Sequence[tuple[str, ...]], *ours: Contestant) -> Race:
    peers = (dataclasses.replace(x, whole_process=True) for x in _ctranslate2(work, 32))
    race = _translation(work, f"The whole command, {len(pairs):,} lines", "lines/s", pairs, [*ours, *peers])
    trial: Job = race.job | {"lines": race.job["lines"][:128], "warm_up": []}
    return dataclasses.replace(race, job=race.job | {"warm_up": []}, trial=trial)


def _translation(
    work: Work, title: str, unit: str, pairs: Sequence[tuple[str, ...]], contestants: Sequence[Contestant]
) -> Race:
    sources, references = zip(*pairs, strict=True)
    # Other sentences of every length, and enough to fill a pool, so that jaxdocmt has compiled each shape.
    warm_up = sorted((row.texts[0] for row in work.news[1000:]), key=len)[::-32]
    job = {"model": str(work.model), "scoring": False, "lines": sources, "warm_up": warm_up}
    return Race(
        title=title,
        unit=unit,
        contestants=contestants,
        job=job,
        trial=job | {"lines": sources[: 128 if len(sources) > 128 else 16], "warm_up": []},
        check_name="BLEU",
        check=lambda result: f"{sacrebleu.corpus_bleu(result['outputs'], [references]).score:.2f}",
    )


def _ours(name: str = "jaxdocmt", **options: Any) -> Contestant:
    return Contestant(name, "benchmarks.translators.ours", "jaxdocmt", options)


def _command(name: str, **options: Any) -> Contestant:
    return Contestant(name, "benchmarks.translators.command", "jaxdocmt", options, rehearses=not options.get("cold"))


def _ctranslate2(work: Work, batch: int, model: Path | None = None) -> list[Contestant]:
    converted = str(work.converted(model or work.model)) if importlib.util.find_spec("ctranslate2") else ""
    return [
        Contestant(
            f"CTranslate2 {dtype}",
            "benchmarks.translators.ct2",
            "ctranslate2",
            {"converted": converted, "dtype": dtype},
            _settings(batch),
        )
        for dtype in (("float32", "int8") if ON_CPU else ("float32", "bfloat16", "int8"))
    ]


def _transformers(batch: int) -> Contestant:
    return Contestant("transformers", "benchmarks.translators.hugging_face", "transformers", {}, _settings(batch)[::2])


def _settings(batch: int) -> list[Job]:
    """One worker on all cores, or a worker for each, which may do better with smaller batches."""
    if ON_CPU:
        shares = dict.fromkeys([(1, batch), (CORES, batch), (CORES, batch // 2)])
        return [{"workers": workers, "threads": CORES // workers, "batch": size} for workers, size in shares]
    return [{"workers": workers, "threads": 1, "batch": 8 * batch} for workers in (1, 2)]


def _flops_a_target_token(shape: dict[str, int], vocabulary: int, sources_a_target: float) -> float:
    """Six for each weight that a token passes, forwards and back. Attention, a small part, is left out."""
    square, feed_forward = shape["width"] ** 2, 2 * shape["width"] * shape["feed_forward"]
    source = shape["encoder_layers"] * (4 * square + feed_forward) + shape["decoder_layers"] * 2 * square
    target = shape["decoder_layers"] * (6 * square + feed_forward) + vocabulary * shape["width"]
    return 6 * (sources_a_target * source + target)
