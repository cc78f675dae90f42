"""Races a decoder-only model on 20 documents with context, and times longer and longer documents.

python -m benchmarks.chat_models [ROUNDS]

All contestants search greedily after the same prompts, with the same limits and stops. The peers take one line of each
document at a time, as one batch, which is the fastest way that they offer for conversations.
"""

import itertools
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jaxdocmt
from benchmarks.entrant import Job, enter
from jaxdocmt.runtime.process import prepare_process

MODEL, DOCUMENTS, SENTENCES = "HuggingFaceTB/SmolLM2-135M-Instruct", 20, 8  # So each document is one window.
CORES = os.cpu_count() or 1
OPTIONS: dict[str, Any] = {"source_lang": "en", "target_lang": "de", "guard": False, "split_sentences": False}

Generate = Callable[[list[list[int]], list[int], list[int]], list[list[int]]]  # Prompts, limits, stops -> answers.


def documents() -> list[list[str]]:
    from jaxdocmt.data.corpus import find_split
    from jaxdocmt.text.documents import group

    split = find_split(Path(os.environ["JAXDOCMT_DATA"], "chat-bcontrast-en-de/test"), "en", "de")
    assert split, "JAXDOCMT_DATA lacks chat-bcontrast-en-de"
    whole = ([row.texts[0] for row in document] for document in group(split.pairs()))
    return [*itertools.islice((x[:SENTENCES] for x in whole if len(x) >= SENTENCES), DOCUMENTS)]


def by_transformers(dtype: str) -> Generate:
    import torch
    import transformers

    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=dtype)
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL, padding_side="left")

    def generate(prompts: list[list[int]], limits: list[int], stops: list[int]) -> list[list[int]]:
        inputs = tokenizer.pad({"input_ids": prompts}, return_tensors="pt")
        start = inputs.input_ids.shape[1]
        at_limit = [lambda ids, _, **__: torch.tensor(limits) <= ids.shape[1] - start]
        options = {"do_sample": False, "max_new_tokens": max(limits), "eos_token_id": stops}
        return model.generate(**inputs, **options, stopping_criteria=at_limit)[:, start:].tolist()

    return generate


def by_ctranslate2(folder: str) -> Generate:
    import ctranslate2
    import transformers

    if not Path(folder).exists():
        ctranslate2.converters.TransformersConverter(MODEL).convert(folder, quantization="int8")
    model = ctranslate2.Generator(folder, compute_type="int8", inter_threads=CORES, intra_threads=1)
    as_pieces = transformers.AutoTokenizer.from_pretrained(MODEL).convert_ids_to_tokens

    def generate(prompts: list[list[int]], limits: list[int], stops: list[int]) -> list[list[int]]:
        found = model.generate_batch(
            [*map(as_pieces, prompts)],
            max_batch_size=DOCUMENTS // CORES,
            max_length=max(limits),
            end_token=stops,
            include_prompt_in_result=False,
        )
        return [x.sequences_ids[0] for x in found]

    return generate


def in_turns(generate: Generate) -> Callable[[list[list[str]]], list[list[str]]]:
    from jaxdocmt.prompts.chat import Turn

    model: Any = jaxdocmt.load(MODEL, **OPTIONS)
    settings, vocabulary = model.settings, model.target_vocabulary
    window_model = model.model_class(settings, vocabulary, vocabulary, None)
    stops = [*settings.prompting.stops, *(x for x, text in vocabulary.texts.items() if text.lstrip(" ")[:1] == "\n")]

    def translate(sources: list[list[str]]) -> list[list[str]]:
        talks: list[list[Turn]] = [[] for _ in sources]
        for lines in zip(*sources, strict=True):
            prompts = [window_model.chat.encode([*talk, Turn(x)]).ids for talk, x in zip(talks, lines, strict=True)]
            limits = [window_model.limit(vocabulary.encode(line)) for line in lines]
            for talk, line, ids, limit in zip(talks, lines, generate(prompts, limits, stops), limits, strict=True):
                own = [*itertools.takewhile(lambda x: x not in stops, ids[:limit])]
                talk.append(Turn(line, vocabulary.decode(own).strip()))
        return [[turn.answer for turn in talk] for talk in talks]

    return translate


def contestant(job: Job) -> dict[str, Any]:
    if job["by"] == "jaxdocmt":
        translate: Any = jaxdocmt.load(MODEL, dtype=job["dtype"], **OPTIONS).translate
    else:
        translate = in_turns(
            by_transformers(job["dtype"]) if job["by"] == "transformers" else by_ctranslate2(job["folder"])
        )
    translate([["Good morning.", "Is it far?"], ["Hello.", "Is it late?"], ["Hi.", "Is it hot?"]])
    started, outputs = time.perf_counter(), translate(job["documents"])
    lines = [*itertools.chain(*outputs)]
    return {"count": len(lines), "seconds": time.perf_counter() - started, "outputs": lines}


def main(rounds: str = "3") -> None:
    from benchmarks import report
    from benchmarks.contest import Contestant, Race, run_race

    def entry(name: str, needs: str, **options: Any) -> Contestant:
        return Contestant(name, "benchmarks.chat_models contestant", needs, {"by": needs, **options})

    race = Race(
        title=f"{DOCUMENTS} documents of {SENTENCES} sentences, with context",
        unit="sentences/s",
        contestants=[
            entry("jaxdocmt", "jaxdocmt", dtype=None),
            entry("transformers, bfloat16", "transformers", dtype="bfloat16"),
            entry("transformers, float32", "transformers", dtype="float32"),
            entry("CTranslate2, int8", "ctranslate2", folder="runs/benchmarks/chat-ctranslate2"),
        ],
        job={"documents": documents()},
        check_name="characters written",
        check=lambda result: f"{sum(map(len, result['outputs'])):,}",
    )
    print(report.machine(), report.table(race, run_race(race, int(rounds), ("",))), sep="\n", flush=True)
    system, lines = jaxdocmt.load(MODEL, **OPTIONS), documents()[0]
    system.translate([lines[:2]])
    for times in (2, 8):
        started, (found,) = time.perf_counter(), system.translate([lines * times])
        print(f"One document of {len(found)} sentences: {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    prepare_process()
    enter(contestant) if sys.argv[1:] == ["contestant"] else main(*sys.argv[1:])
