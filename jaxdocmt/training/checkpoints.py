"""Orbax checkpoints, which appear whole or not at all and restore onto any mesh."""

import contextlib
import dataclasses
import errno
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp

from jaxdocmt.models.weights import Params
from jaxdocmt.runtime.sharding import on_host
from jaxdocmt.training.history import History
from jaxdocmt.training.step import State


class _Wanted:
    """Tells Orbax which checkpoints to keep."""

    steps: Collection[int] | None = None  # All, until the first save.

    def should_preserve(self, checkpoints: Sequence[Any], *, context: Any) -> list[bool]:
        return [self.steps is None or each.step in self.steps for each in checkpoints]


def read_weights(checkpoint: Path, shapes: Params) -> Params:
    """Returns the weights in one checkpoint's folder, on the host, whatever devices wrote them."""
    with ocp.Checkpointer(ocp.PyTreeCheckpointHandler()) as reader:
        on_host = jax.tree.map(lambda _: ocp.RestoreArgs(restore_type=np.ndarray), shapes)
        return dict(reader.restore(checkpoint.resolve() / "params", ocp.args.PyTreeRestore(restore_args=on_host)))


class Checkpoints:
    def __init__(self, folder: Path | str, layout: State, read_only: bool = False) -> None:
        self._folder, self._layout, self._wanted = folder, layout, _Wanted()
        options = ocp.CheckpointManagerOptions(cleanup_tmp_directories=True, preservation_policy=self._wanted)
        options = ocp.CheckpointManagerOptions(read_only=True, create=False) if read_only else options
        self._manager = ocp.CheckpointManager(folder.resolve() if isinstance(folder, Path) else folder, options=options)

    @property
    def steps(self) -> list[int]:
        return sorted(self._manager.all_steps())

    def latest(self) -> tuple[State, History] | None:
        return self.restore(self.steps[-1]) if self.steps else None

    def restore(self, step: int) -> tuple[State, History]:
        wanted = ocp.args.Composite(
            params=ocp.args.StandardRestore(self._layout.params),
            optimizer=ocp.args.StandardRestore(self._layout.optimizer),
            history=ocp.args.JsonRestore(),
        )
        found = self._manager.restore(step, args=wanted)
        return State(found["params"], found["optimizer"]), History.from_json(found["history"])

    def save(self, state: State, history: History, keep: Collection[int]) -> None:
        """Writes a checkpoint in the background. Once it is whole, older ones go, unless their steps are in `keep`."""
        items = ocp.args.Composite(
            params=ocp.args.StandardSave(state.params),
            optimizer=ocp.args.StandardSave(state.optimizer),
            history=ocp.args.JsonSave(dataclasses.asdict(history)),
        )
        self.wait()
        self._wanted.steps = {history.step, *keep}
        with self._disk_errors():
            self._manager.save(history.step, args=items, force=True)

    def check(self) -> None:
        """Raises the error of a write that has failed meanwhile."""
        with self._disk_errors():
            self._manager.check_for_errors()

    def wait(self) -> None:
        """Returns once the last checkpoint is whole."""
        with self._disk_errors():
            self._manager.wait_until_finished()

    def average(self, steps: Sequence[int]) -> Params:
        """Returns the mean of these checkpoints' weights, on the host."""
        self.wait()
        wanted = ocp.args.Composite(params=ocp.args.StandardRestore(self._layout.params))
        total = jax.tree.map(lambda array: np.zeros(array.shape, np.float32), self._layout.params)
        for step in steps:
            params = self._manager.restore(step, args=wanted)["params"]
            total = jax.tree.map(lambda sum, array: sum + on_host(array), total, params)
        return jax.tree.map(lambda array: array / np.float32(len(steps)), total)

    def close(self) -> None:
        with self._disk_errors():
            self._manager.close()

    @contextlib.contextmanager
    def _disk_errors(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:  # TensorStore reports a refused write as this.
            for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                if os.strerror(code) in str(error):
                    raise OSError(code, os.strerror(code), str(self._folder)) from error
            raise
