"""jaxdocmt through its Python interface, in a process set up as the command line sets it up."""

from typing import Any

import jaxdocmt
from benchmarks.entrant import Job, enter, timed
from jaxdocmt.runtime.process import prepare_process


def run(job: Job) -> dict[str, Any]:
    prepare_process()
    plain: Job = {} if job.get("defaults") else {"split_sentences": False, "context_sentences": 0, "guard": False}
    system = jaxdocmt.load(job["model"], source_lang="en", target_lang="de", dtype=job.get("dtype"), **plain)

    def translate(lines: list[str]) -> list[str]:
        return system.translate([lines])[0]

    def score(pairs: list[list[str]]) -> list[float]:
        sources, targets = zip(*pairs, strict=True)
        return system.score([sources], [targets])[0]

    return timed(job, score) if job["scoring"] else timed(job, translate)


if __name__ == "__main__":
    enter(run)
