"""The step that turns a parallel file, such as a translation memory, into files of lines."""

import contextlib
import itertools
import logging
from collections import Counter
from pathlib import Path
from typing import Any

from jaxdocmt.data.corpus import Split
from jaxdocmt.errors import require
from jaxdocmt.experiments.store import Store
from jaxdocmt.formats.parallel import files_of, read_pairs
from jaxdocmt.formats.parts import Entry, Source

HELD_OUT_SHARE, MOST_HELD_OUT = 0.05, 1000  # For each of dev and test.
RUN = 20  # Neighbouring pairs that are held out together.

_log = logging.getLogger(__name__)


def import_splits(source: Source, store: Store, held_out: tuple[str, ...] = ()) -> dict[str, Split]:
    """Returns the file's pairs by split. `train` has all but those whose source is in a `held_out` split."""

    def make(folder: Path) -> dict[str, Any]:
        counts = [(len(entry.targets), entry.document) for entry in read_pairs(source) if _is_pair(entry)]
        require(counts, f"{source.path} has no pair of {' and '.join(source.languages)}.")
        further, marked = max(count for count, _ in counts) - 1, any(document for _, document in counts)
        names = ["source", "target", "docids", *(f"reference-{number}" for number in range(further))]
        apart = _held_out_places(len(counts), held_out)
        pairs = filter(_is_pair, read_pairs(source)) if apart else iter(())
        kept_apart = {entry.source for number, entry in enumerate(pairs) if number in apart}
        numbers = itertools.count()
        written, document, last = Counter[str](), 0, None
        with contextlib.ExitStack() as stack:
            files = {
                split: [
                    stack.enter_context(open(folder / f"{split}.{x}", "w", encoding="utf-8", newline="\n"))
                    for x in names
                ]
                for split in ("train", *held_out)
            }
            for entry in read_pairs(source):
                split = apart.get(next(numbers), "train") if _is_pair(entry) else "train"
                if split == "train" and entry.source in kept_apart:
                    last = None
                    continue
                document, last = document + (last != (split, entry.document)), (split, entry.document)
                first, *others = [*sorted(entry.targets.values(), key=lambda text: not text), *[""] * (further + 1)]
                for file, text in zip(files[split], [entry.source, first, str(document), *others], strict=False):
                    print(text, file=file)
                written[split] += _is_pair(entry)
        if held_out:
            _log.info(f"{source.path}: {', '.join(f'{count:,} pairs for {x}' for x, count in written.items())}.")
        return {"pairs": +written, "marked": marked, "references": names[3:]}

    digests = store.files.digests(files_of(source))
    inputs = {"files": digests, "encoding": source.encoding, "languages": source.languages}
    step = store.step("lines", inputs | {"held_out": held_out}, make)
    return {
        split: Split(
            source=step.folder / f"{split}.source",
            target=step.folder / f"{split}.target",
            doc_ids=step.folder / f"{split}.docids" if step.result["marked"] else None,
            references=tuple(step.folder / f"{split}.{name}" for name in step.result["references"]),
        )
        for split in step.result["pairs"]
    }


def _held_out_places(pairs: int, splits: tuple[str, ...]) -> dict[int, str]:
    """Returns the split of each held-out pair, by its number. Runs spread over the file go to each split in turn."""
    wanted = min(int(HELD_OUT_SHARE * pairs), MOST_HELD_OUT)
    length = min(RUN, wanted)
    runs = splits * (wanted // length) if length else ()
    starts = ((2 * number + 1) * pairs // (2 * len(runs)) for number in range(len(runs)))
    return {start + at: split for start, split in zip(starts, runs, strict=True) for at in range(length)}


def _is_pair(entry: Entry) -> bool:
    return bool(entry.source and any(entry.targets.values()))
