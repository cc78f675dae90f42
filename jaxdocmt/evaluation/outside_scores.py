"""Lets another toolkit take a contrastive suite: its candidates go out as lines, and a score for each comes back."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from jaxdocmt.errors import require
from jaxdocmt.evaluation.suites.example import Example
from jaxdocmt.files.atomic import atomic_file, atomic_folder, require_new_folder
from jaxdocmt.metrics.by_segment import read_scores


def write_candidates(folder: Path, suites: dict[str, list[Example]], separator: str) -> list[Path]:
    """Writes `<set>.source` and `<set>.target`, with a line for each candidate. An example's right one is its first."""
    require("\n" not in separator and "\r" not in separator, "The separator has a line break. Give one without.")
    require_new_folder(folder, "--write_candidates")
    with atomic_folder(folder.resolve()) as draft:
        for name, examples in suites.items():
            require(not examples[0].expected, f"{name} has no candidates: it tests what a system writes. Leave it out.")
            pairs = [(x.source, target) for x in examples for target in (x.right, *x.wrong)]
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            for side, documents in zip(("source", "target"), zip(*pairs, strict=True), strict=True):
                with atomic_file(draft / f"{name}.{side}") as file:
                    file.writelines(" ".join(separator.join(x).splitlines()) + "\n" for x in documents)
    return [folder / f"{name}.{side}" for name in suites for side in ("source", "target")]


def read_candidate_scores(path: Path, examples: Sequence[Example], encoding: str) -> list[list[float]]:
    """Returns each example's scores from a file that has one for each line of `write_candidates`."""
    require(not examples[0].expected, "This set has no candidates to score: it tests what a system writes.")
    scores, counts = read_scores(path, encoding), [1 + len(example.wrong) for example in examples]
    require(
        len(scores) == sum(counts),
        f"{path} has {len(scores):,} scores for {sum(counts):,} candidates.\n"
        "Score the lines that --write_candidates gives, with the same --sample.",
    )
    ends = itertools.accumulate(counts)
    return [scores[end - count : end] for count, end in zip(counts, ends, strict=True)]
