"""The workers of an engine. Each is a host thread that drives one device."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import jax


class Worker(NamedTuple):
    device: Any
    params: Any

    @property
    def batch_multiplier(self) -> int:
        """How many times a CPU's batch the device should be given."""
        return 1 if self.device.platform == "cpu" else 8


Job = Callable[[Worker], dict[Any, Any]]  # A batch for any worker. It returns its results by key.


def make_workers(params: Any) -> list[Worker]:
    workers = [Worker(device, jax.device_put(params, device)) for device in jax.local_devices()]
    # On a CPU, two batches at once keep the cores busier than one does.
    one_core = hasattr(os, "sched_getaffinity") and len(os.sched_getaffinity(0)) == 1
    return workers * 2 if len(workers) == 1 and workers[0].device.platform == "cpu" and not one_core else workers
