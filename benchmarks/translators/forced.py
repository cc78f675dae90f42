"""Beam search on a model with random weights. Those never end a sentence, so each gets as many tokens as its source."""

import json
import sys
from pathlib import Path
from typing import Any

from benchmarks.entrant import Job, enter, timed
from benchmarks.translators.batching import in_batches

BEAM = 4


def ours(job: Job) -> dict[str, Any]:
    import jaxdocmt
    from jaxdocmt.runtime.process import prepare_process

    prepare_process()
    from jaxdocmt.decoding.search import beam_step
    from jaxdocmt.engine.requests import Method, SearchRequest

    system: Any = jaxdocmt.load(job["model"], dtype=job["dtype"])
    method, eos = Method(beam_step, BEAM, 1.0), system.settings.target_frame.eos

    def search(sources: list[list[int]]) -> list[int]:
        requests = [SearchRequest(source=[*x, eos], method=method, limits=[len(x)], terminator=eos) for x in sources]
        return [len(future.result()[0].tokens) for future in system.engine.submit(requests)]

    return timed(job, search)


def peer(job: Job) -> dict[str, Any]:
    sys.modules.update(dict.fromkeys(["torch", "transformers"]))  # type: ignore[arg-type]  # As in ct2.py.
    import ctranslate2

    pieces = [*json.loads(Path(job["model"], "vocab.json").read_bytes())]
    threads = {"inter_threads": job["workers"], "intra_threads": job["threads"]}
    translator = ctranslate2.Translator(job["converted"], device="auto", compute_type=job["dtype"], **threads)

    def search(sources: list[list[int]]) -> list[int]:
        length, texts = len(sources[0]) + 1, [[*(pieces[x] for x in source), "</s>"] for source in sources]
        found = translator.translate_batch(
            texts, beam_size=BEAM, min_decoding_length=length, max_decoding_length=length
        )
        return [len(x.hypotheses[0]) for x in found]

    return timed(job, lambda sources: in_batches(job, sources, len, search))


if __name__ == "__main__":
    enter(lambda job: (peer if "converted" in job else ours)(job))
