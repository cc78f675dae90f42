"""Orbax checkpoints, which appear whole or not at all and restore onto any mesh."""

import dataclasses
import errno
import os
from collections.abc import Collection, Sequence
from pathlib import Path

import jax
import numpy as np
import orbax.checkpoint as ocp

from jaxdocmt.models.transformer import Params
from jaxdocmt.runtime.sharding import on_host
from jaxdocmt.training.history import History
from jaxdocmt.training.step import State


class Checkpoints:
    def __init__(self, folder: Path | str, layout: State) -> None:
        options = ocp.CheckpointManagerOptions(enable_async_checkpointing=False, cleanup_tmp_directories=True)
        self._folder, self._layout = folder, layout
        self._manager = ocp.CheckpointManager(folder.resolve() if isinstance(folder, Path) else folder, options=options)

    def latest(self) -> tuple[State, History] | None:
        step = self._manager.latest_step()
        if step is None:
            return None
        wanted = ocp.args.Composite(
            params=ocp.args.StandardRestore(self._layout.params),
            optimizer=ocp.args.StandardRestore(self._layout.optimizer),
            history=ocp.args.JsonRestore(),
        )
        found = self._manager.restore(step, args=wanted)
        return State(found["params"], found["optimizer"]), History.from_json(found["history"])

    def save(self, state: State, history: History, keep: Collection[int]) -> None:
        """Saves a checkpoint and, once it is whole, deletes the older ones whose steps are not in `keep`."""
        items = ocp.args.Composite(
            params=ocp.args.StandardSave(state.params),
            optimizer=ocp.args.StandardSave(state.optimizer),
            history=ocp.args.JsonSave(dataclasses.asdict(history)),
        )
        try:
            self._manager.save(history.step, args=items, force=True)
        except ValueError as error:  # TensorStore reports a refused write as this.
            for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                if os.strerror(code) in str(error):
                    raise OSError(code, os.strerror(code), str(self._folder)) from error
            raise
        for step in set(self._manager.all_steps()) - {history.step, *keep}:
            self._manager.delete(step)

    def average(self, steps: Sequence[int]) -> Params:
        """Returns the mean of these checkpoints' weights, on the host."""
        wanted = ocp.args.Composite(params=ocp.args.StandardRestore(self._layout.params))
        total = jax.tree.map(lambda array: np.zeros(array.shape, np.float32), self._layout.params)
        for step in steps:
            params = self._manager.restore(step, args=wanted)["params"]
            total = jax.tree.map(lambda sum, array: sum + on_host(array), total, params)
        return jax.tree.map(lambda array: array / np.float32(len(steps)), total)

    def close(self) -> None:
        self._manager.close()
