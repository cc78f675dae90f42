"""Work on a long input, in shards that survive a kill and that the processes share."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from jaxdocmt.experiments.store import Store
from jaxdocmt.files.atomic import atomic_file
from jaxdocmt.runtime import cluster
from jaxdocmt.text.documents import Row, batched, group

SHARDS = "shards"
Piece = TypeVar("Piece")


def in_shards(
    store: Store, path: Path, pieces: Iterable[tuple[str, Piece]], work: Callable[[Piece], Iterable[str]]
) -> None:
    """Runs `work` on each named piece that is not stored yet. The leader then joins all their lines in `path`."""
    folder, bucket, names = path.with_name(SHARDS), store.bucket, list[str]()
    folder.mkdir(exist_ok=True)
    stored = (bucket.names(folder) if bucket else folder.glob("[!.]*")) if cluster.is_leader() else ()
    done, turns = set(cluster.gather([shard.name for shard in stored])[0]), itertools.cycle(range(cluster.count()))
    for name, piece in pieces:
        names.append(name)
        if name not in done and next(turns) == cluster.index():
            with atomic_file(folder / name) as file:
                file.writelines(f"{line}\n" for line in work(piece))
                store.files.require_untouched()  # A later run would resume from this shard.
            if bucket:
                bucket.send(folder / name)
    cluster.gather()
    if cluster.is_leader():
        with open(path, "wb") as whole:
            for name in names:
                if bucket:
                    bucket.fetch(folder / name)
                whole.write((folder / name).read_bytes())


def one_for_each_process(rows: Sequence[Row], reach: int) -> Iterator[tuple[str, list[Row]]]:
    """Yields shards of about one size, which cut no context. Each is named by its rows, so any later run can use it."""
    size, start, shard = math.ceil(len(rows) / cluster.count()), 0, list[Row]()
    for document in group(rows) if reach > 1 else batched(rows, 1):
        shard += document
        if len(shard) >= size or start + len(shard) == len(rows):
            yield f"{start}-{start + len(shard)}", shard
            start, shard = start + len(shard), []
