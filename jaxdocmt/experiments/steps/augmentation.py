"""The steps that replace a corpus's source: back-translation, distillation, round trips."""

import itertools
import math
from collections.abc import Callable, Iterator
from pathlib import Path

from jaxdocmt.data.corpus import Split
from jaxdocmt.experiments.context import RunContext
from jaxdocmt.experiments.steps.assembly import TrainedSystem
from jaxdocmt.experiments.steps.datasets import Dataset
from jaxdocmt.experiments.steps.shards import SHARDS, in_shards
from jaxdocmt.files.atomic import atomic_file
from jaxdocmt.runtime import cluster
from jaxdocmt.text.documents import Row, batched, in_blocks

SHARD_LINES = 10_000  # What a kill can lose.
FEWEST_LINES, FEWEST_SHARDS = 16, 8  # A small corpus has smaller ones, so that processes can share it too.


def translate_corpus(
    run: RunContext,
    action: str,
    built: TrainedSystem,
    dataset: Dataset,
    seed: int | None = None,
    temperature: float = 1.0,
    most_lines: int = 0,
) -> Dataset:
    """Returns the dataset with its source replaced by `built`'s translation of it.

    With a seed, the translations are samples at `temperature`. `most_lines=0` takes all lines.
    """
    built = built.with_search(source_contrast=0.0, mbr_samples=0, mbr_metric="chrf")
    if seed is not None:  # The settings of beam search are reset, so that changing them redoes nothing here.
        built = built.with_search(temperature=temperature, fresh_samples=True, beam_size=1, length_penalty=1.0)
        built = built.with_search(repetition_penalty=0.0)

    in_order = run.setup.data.pseudo_documents

    def pairs() -> Iterator[Row]:
        return itertools.islice(dataset.split.pairs(), most_lines or None)

    def make(folder: Path) -> None:
        total = sum(1 for _ in pairs())
        size = min(SHARD_LINES, max(FEWEST_LINES, math.ceil(total / FEWEST_SHARDS)))
        with run.progress(f"{action} {dataset.split.target.name}", total, "line") as advance:

            def translate(shard: tuple[int, list[Row]]) -> Iterator[str]:
                number, rows = shard
                system = built.system.with_search(seed=(seed or 0) << 32 | number)
                for done, line in enumerate(system.translate_lines(in_blocks(rows)), start=number * size + 1):
                    yield _one_line(line.text)
                    advance(done)

            shards = enumerate(batched(pairs(), size))
            in_shards(run.store, folder / "source", ((f"{shard[0]:06}", shard) for shard in shards), translate)
        if cluster.is_leader():
            _write_other_side(folder, pairs, marked=in_order or dataset.split.marks_documents())

    inputs = {"system": built.content, "data": dataset.content, "seed": seed, "in_order": in_order}
    step = run.store.step("corpus", inputs | ({"lines": most_lines} if most_lines else {}), make, shared=True)
    run.store.discard(step.folder / SHARDS)
    source, target, doc_ids = (step.folder / name for name in ("source", "target", "docids"))
    return Dataset(Split(source, target, doc_ids if doc_ids.exists() else None), step.content)


def _write_other_side(folder: Path, pairs: Callable[[], Iterator[Row]], marked: bool) -> None:
    with atomic_file(folder / "target") as target:
        target.writelines(f"{_one_line(row.texts[1])}\n" for row in pairs())
    if marked:  # The ids also keep the gaps that dropped lines left.
        with atomic_file(folder / "docids") as ids:
            ids.writelines(f"{x}\n" for x in itertools.accumulate(int(row.opens_document) for row in pairs()))


def _one_line(text: str) -> str:
    """Replaces CRs, since one in a file's first line would be taken for the file's line ending."""
    return text.replace("\r", " ")
