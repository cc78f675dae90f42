"""transformers, in float32."""

from typing import Any

import torch
import transformers

from benchmarks.entrant import Job, enter, timed
from benchmarks.translators.batching import REQUEST, in_batches, length_limit


def run(job: Job) -> dict[str, Any]:
    torch.set_num_threads(job["threads"])
    device = "cuda" if torch.cuda.is_available() else "cpu"
    tokenizer = transformers.AutoTokenizer.from_pretrained(job["model"])
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(job["model"], dtype=torch.float32).to(device)

    @torch.inference_mode()
    def translate_batch(sources: list[list[int]]) -> list[str]:
        inputs = tokenizer.pad({"input_ids": sources}, return_tensors="pt").to(device)
        outputs = model.generate(**inputs, num_beams=4, early_stopping=True, max_new_tokens=length_limit(sources))
        return list(tokenizer.batch_decode(outputs, skip_special_tokens=True))

    def translate(lines: list[str]) -> list[str]:
        return in_batches(job, tokenizer([REQUEST + line for line in lines]).input_ids, len, translate_batch)

    return timed(job, translate) | {"device": device}


if __name__ == "__main__":
    enter(run)
