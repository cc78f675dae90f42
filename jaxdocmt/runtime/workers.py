"""The workers of an engine. Each is a host thread that drives one device, or several that share a model."""

import functools
import math
import os
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from jaxdocmt.errors import UserError
from jaxdocmt.runtime import native
from jaxdocmt.runtime.packed import Packed
from jaxdocmt.runtime.sharding import ROW_AXES, device_memory, platform, weight_sharding

MOST_MULTIPLIER = 16  # A larger batch would seldom be full.
MOST_CPU_WORKERS = 16  # More would wait for Python.
BATCHES_AT_ONCE = 8  # That must fit an accelerator: several pools, one that is being resized, and scoring.
WEIGHTS_SHARE = 0.8  # Of a device's memory. Larger weights are split over several.
POOLS_AT_ONCE = 3  # Of a decoder alone, whose caches take most of what the weights leave.


class Worker(NamedTuple):
    device: Any  # Or, for several, a sharding that copies an array to each.
    params: Any
    batch_multiplier: int  # How many times a CPU's batch the device should be given.
    by_kernels: bool = False  # Our kernels multiply for it. They take one core, and skip padding and empty rows.
    pool_bytes: float = math.inf  # What one pool's cache may take.


Job = Callable[[Worker], dict[Any, Any]]  # A batch for any worker. It returns its results by key.


def device_groups(weight_bytes: float) -> list[Any]:
    """Returns each local device or, if the weights do not fit one, the smallest groups of them that hold a copy."""
    devices, room = jax.local_devices(), WEIGHTS_SHARE * device_memory()
    sizes = [size for size in range(1, len(devices) + 1) if not len(devices) % size and weight_bytes <= size * room]
    if not sizes:
        raise UserError(
            f"The weights take {weight_bytes / 1e9:.1f} GB, and the devices have room for "
            f"{len(devices) * room / 1e9:.1f}.\nGive --dtype=int8 or a smaller model, or set JAX_PLATFORMS=cpu."
        )
    groups = np.reshape(devices, (-1, 1, 1, sizes[0]))
    meshes = (Mesh(group, (*ROW_AXES, "tensor"), axis_types=(AxisType.Auto,) * 3) for group in groups)
    return devices if sizes[0] == 1 else [NamedSharding(mesh, PartitionSpec()) for mesh in meshes]


def place_weight(group: Any, path: tuple[Any, ...], weight: Any) -> Any:
    """Puts a weight on a device, or splits it over a group by its heads or its hidden units."""
    if not isinstance(group, NamedSharding):
        return jax.device_put(weight, group)
    return jax.tree.map(lambda x: jax.device_put(x, weight_sharding(group.mesh, path, x.shape)), weight)


def make_workers(params: Any, groups: list[Any], batch_bytes: int) -> list[Worker]:
    """`batch_bytes` is about what a CPU's batch takes with this model."""
    weight_bytes = sum(x.nbytes for x in jax.tree.leaves(params))
    copies = [jax.tree.map_with_path(functools.partial(place_weight, x), params, is_leaf=_is_packed) for x in groups]
    if platform() != "cpu":
        free = device_memory() * jax.local_device_count() / len(groups) - weight_bytes
        multiplier = batch_multiplier(free, batch_bytes)
        return [Worker(*own, multiplier, pool_bytes=free / POOLS_AT_ONCE) for own in zip(groups, copies, strict=True)]
    by_kernels = any(map(_is_packed, jax.tree.leaves(params, is_leaf=_is_packed))) and bool(native.name())
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 2**33
    most = 2  # XLA shares the cores out itself, but two batches keep them busier than one.
    if by_kernels:
        most = min(MOST_CPU_WORKERS, max(most, memory // (BATCHES_AT_ONCE * batch_bytes)))
    each = min(cores, most) if len(groups) == 1 else 1
    room = (memory - weight_bytes) / (2 * POOLS_AT_ONCE * each * len(groups))  # Half is left to other programs.
    return [Worker(*own, 1, by_kernels, room) for own in zip(groups, copies, strict=True)] * each


def _is_packed(weight: Any) -> bool:
    return isinstance(weight, Packed)


def batch_multiplier(free_bytes: float, batch_bytes: int) -> int:
    """Returns a power of two, so that cards of much the same size share their compiled programs."""
    fitting = int(min(MOST_MULTIPLIER, max(1, free_bytes / (BATCHES_AT_ONCE * batch_bytes))))
    return 1 << (fitting.bit_length() - 1)
