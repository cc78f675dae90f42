"""Memoisation on disk. A step is a folder, named by a hash of its settings and of its inputs' content."""

import contextlib
import dataclasses
import hashlib
import json
import logging
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import filelock

from jaxdocmt.errors import require
from jaxdocmt.experiments.workdir.bucket import Bucket
from jaxdocmt.experiments.workdir.watching import DataFiles
from jaxdocmt.files.atomic import read_json, sync_folder, write_json
from jaxdocmt.files.digests import digest_of_file
from jaxdocmt.runtime import cluster
from jaxdocmt.settings import stored_fields

# Raise one when a change alters what that kind of step stores: it is then made again, with all that follows from it.
VERSIONS = {
    "synthetic": 2,
    "lines": 1,
    "cleaning": 2,
    "vocabulary": 2,
    "examples": 2,
    "model": 3,
    "lengths": 1,  # Not a step, but the list of the models that differ only in `train.steps`.
    "pretrained": 1,
    "phrases": 1,
    "corpus": 4,
    "candidates": 3,
    "weights": 1,
    "likelihood": 2,
    "translation": 4,
    # Only the translations of test sets and suites. Those of dev sets choose a teacher's search, and so its students.
    "test translation": 1,
    "scores": 1,
    "segments": 1,
    "intervals": 1,
    "oov": 1,
    "failures": 2,
    "comparison": 2,
    "seeds": 1,
    "contrastive": 3,
}
RECORD = "step.json"  # Written last, so a step is whole if it has one.

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Step:
    name: str
    folder: Path
    result: Any
    content: list[str]  # Digests of its files. Other settings can give the same ones.


class Store:
    """A workdir's steps. Every process of a run must ask for the same steps, in the same order."""

    def __init__(self, workdir: Path | str) -> None:
        self.bucket = Bucket(workdir) if isinstance(workdir, str) else None
        self.workdir = self.bucket.copy if self.bucket else Path(workdir)
        self.files = DataFiles()
        self.reported = set[Path]()  # Files that the run has warned of, which several of its rows may ask for.

    def step(
        self,
        kind: str,
        inputs: dict[str, Any],
        make: Callable[[Path], Any],
        folder: Path | None = None,
        shared: bool = False,
    ) -> Step:
        """Calls `make` unless the step is stored, and keeps the JSON value that it returns.

        `make` may find what an interrupted call left in the folder, and must resume from it or write over it.
        Only the leader calls it, unless the work is `shared`.
        """
        recipe, name, folder = self._locate(kind, inputs, folder)
        with self.lock(folder.name) if cluster.is_leader() else contextlib.nullcontext():
            found = cluster.gather([name, self._record(folder, recipe) if cluster.is_leader() else None])
            require(
                all(own == name for own, _ in found), f"The processes differ on the {kind}. Give all the same data."
            )
            record = found[0][1] or cluster.gather(self._make(folder, recipe, make, shared))[0]
        if self.bucket and not cluster.is_leader():
            self.bucket.fetch_folder(folder, RECORD)
        return Step(name, folder, record["result"], record["content"])

    def folder_of(self, kind: str, inputs: dict[str, Any]) -> Path:
        return self._locate(kind, inputs, None)[2]

    def discard(self, folder: Path) -> None:
        """Deletes a folder, such as the shards, that a finished step needed only in order to resume."""
        if cluster.is_leader() or self.bucket:  # With a bucket, each has a copy of its own.
            shutil.rmtree(folder, ignore_errors=True)
        if cluster.is_leader() and self.bucket:
            self.bucket.remove(folder)

    def _locate(self, kind: str, inputs: dict[str, Any], folder: Path | None) -> tuple[Any, str, Path]:
        recipe = as_json({"kind": kind, "version": VERSIONS[kind], "inputs": inputs})
        name = f"{kind}-{hashlib.sha256(json.dumps(recipe, sort_keys=True).encode()).hexdigest()[:16]}"
        return recipe, name, folder or self.workdir / "steps" / name

    def _record(self, folder: Path, recipe: Any) -> Any:
        if self.bucket:
            self.bucket.fetch_folder(folder, RECORD)
        record = read_json(folder / RECORD) if (folder / RECORD).exists() else None
        return record if record and record["recipe"] == recipe else None

    def _make(self, folder: Path, recipe: Any, make: Callable[[Path], Any], shared: bool) -> Any:
        if not (shared or cluster.is_leader()):
            return None
        folder.mkdir(parents=True, exist_ok=True)
        # Training reads only other steps, so a change to a data file need not cost the model that is being trained.
        with contextlib.nullcontext() if recipe["kind"] == "model" else self.files.unchanged():
            result = as_json(make(folder))
        if shared:
            cluster.gather()
        if not cluster.is_leader():
            return None
        sync_folder(folder)
        files = [path for path in sorted(folder.glob("[!.]*")) if path.is_file() and path.name != RECORD]
        write_json(folder / RECORD, record := {"recipe": recipe, "result": result, "content": digest(files)})
        if self.bucket:
            self.bucket.send_folder(folder, RECORD)
        return record

    def is_locked(self, name: str) -> bool:
        """Whether another run is making this step."""
        try:
            with filelock.FileLock(self.workdir / ".locks" / name, blocking=False):
                return False
        except filelock.Timeout:
            return True

    @contextlib.contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Holds a lock against other runs in this workdir. The operating system releases it if this process dies."""
        (self.workdir / ".locks").mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.workdir / ".locks" / name)
        try:
            lock.acquire(timeout=1)
        except filelock.Timeout:
            _log.info(f"Another run is making {name}. Waiting for it.")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()


def as_json(value: Any) -> Any:
    """Returns a JSON value in which settings have become dicts, and each step its name."""
    return json.loads(json.dumps(value, default=lambda x: x.name if isinstance(x, Step) else stored_fields(x)))


def digest(paths: Iterable[Path]) -> list[str]:
    return [digest_of_file(path) for path in paths]


def digest_of(parts: Iterable[bytes | memoryview]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()
