"""The workers of an engine. Each is a host thread that drives one device."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import jax

from jaxdocmt.runtime import native
from jaxdocmt.runtime.packed import Packed
from jaxdocmt.runtime.sharding import device_memory

MOST_MULTIPLIER = 16  # A larger batch would seldom be full.
MOST_CPU_WORKERS = 16  # More would wait for Python.
BATCHES_AT_ONCE = 8  # That must fit an accelerator: several pools, one that is being resized, and scoring.


class Worker(NamedTuple):
    device: Any
    params: Any
    batch_multiplier: int  # How many times a CPU's batch the device should be given.
    by_kernels: bool = False  # Our kernels multiply for it. They take one core, and skip padding and empty rows.


Job = Callable[[Worker], dict[Any, Any]]  # A batch for any worker. It returns its results by key.


def make_workers(params: Any, batch_bytes: int) -> list[Worker]:
    """`batch_bytes` is about what a CPU's batch takes with this model."""
    devices = jax.local_devices()
    if devices[0].platform != "cpu":
        multiplier = batch_multiplier(device_memory() - sum(x.nbytes for x in jax.tree.leaves(params)), batch_bytes)
        return [Worker(device, jax.device_put(params, device), multiplier) for device in devices]
    leaves = jax.tree.leaves(params, is_leaf=lambda x: isinstance(x, Packed))
    by_kernels = any(isinstance(x, Packed) for x in leaves) and bool(native.name())
    workers = [Worker(device, jax.device_put(params, device), 1, by_kernels) for device in devices]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    most = 2  # XLA shares the cores out itself, but two batches keep them busier than one.
    if by_kernels:
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        most = min(MOST_CPU_WORKERS, max(most, memory // (BATCHES_AT_ONCE * batch_bytes)))
    return workers * min(cores, most) if len(workers) == 1 else workers


def batch_multiplier(free_bytes: float, batch_bytes: int) -> int:
    """Returns a power of two, so that cards of much the same size share their compiled programs."""
    fitting = int(min(MOST_MULTIPLIER, max(1, free_bytes / (BATCHES_AT_ONCE * batch_bytes))))
    return 1 << (fitting.bit_length() - 1)
