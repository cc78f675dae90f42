"""CTranslate2."""

import sys
from collections import defaultdict
from typing import Any

import tokenizers

from benchmarks.entrant import Job, enter, timed
from benchmarks.translators.batching import REQUEST, in_batches, length_limit


def run(job: Job) -> dict[str, Any]:
    # Its converters import these where they are installed, which would cost it seconds and memory that it need not pay.
    sys.modules.update(dict.fromkeys(["torch", "transformers"]))  # type: ignore[arg-type]
    import ctranslate2

    tokenizer = tokenizers.Tokenizer.from_file(f"{job['model']}/tokenizer.json")
    ids = defaultdict(int, tokenizer.get_vocab())  # The model has a few rows that stand for nothing.
    translator = ctranslate2.Translator(
        job["converted"],
        device="auto",
        compute_type=job["dtype"],
        inter_threads=job["workers"],
        intra_threads=job["threads"],
    )

    def translate_batch(sources: list[list[str]]) -> list[str]:
        results = translator.translate_batch(sources, beam_size=4, max_decoding_length=length_limit(sources))
        return [tokenizer.decode([ids[piece] for piece in result.hypotheses[0]]) for result in results]

    def translate(lines: list[str]) -> list[str]:
        return in_batches(job, [tokenizer.encode(REQUEST + line).tokens for line in lines], len, translate_batch)

    def score_batch(pairs: list[list[list[str]]]) -> list[float]:
        return [sum(result.log_probs) for result in translator.score_batch(*map(list, zip(*pairs, strict=True)))]

    def score(lines: list[list[str]]) -> list[float]:
        # It ends the target itself.
        pairs = [[tokenizer.encode(REQUEST + one).tokens, tokenizer.encode(other).tokens[:-1]] for one, other in lines]
        return in_batches(job, pairs, lambda pair: len(pair[1]), score_batch)

    return (timed(job, score) if job["scoring"] else timed(job, translate)) | {"device": translator.device}


if __name__ == "__main__":
    enter(run)
