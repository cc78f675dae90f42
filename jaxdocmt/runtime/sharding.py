"""How batches and weights are laid over devices. One CPU is a mesh of one."""

import contextlib
import math
import os
from collections import Counter
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.experimental import mesh_utils
from jax.sharding import AbstractMesh, AxisType, Mesh, NamedSharding, PartitionSpec

from jaxdocmt.errors import UserError, require
from jaxdocmt.runtime.compilation_cache import write_entries_whole
from jaxdocmt.runtime.process import gpu_memory_on_demand

ROW_AXES = ("data", "params")  # Weights are split over the second, and gathered as they are needed.
_BY_COLUMN, _BY_ROW = ("query", "key", "value", "inner", "linear"), ("output",)  # How the tensor axis splits a layer.
_CHIPS_A_HOST = 4  # Of a TPU slice, in a square.


def start_devices(training: bool = False) -> None:
    """Makes JAX find its devices, and says why if it cannot. Only `training` reserves a GPU's memory."""
    write_entries_whole()
    try:
        with contextlib.nullcontext() if training else gpu_memory_on_demand():
            jax.devices()
    except (RuntimeError, AssertionError) as error:  # It asserts if it skips every platform, as CUDA with no GPU.
        asked = os.environ.get("JAX_PLATFORMS")
        raise UserError(
            f"JAX_PLATFORMS is {asked}, but JAX can start no such device on this machine.\n"
            "Unset it to use what there is. A GPU needs its driver and: pip install 'jaxdocmt[cuda]'"
            if asked
            else f"JAX cannot start its devices: {error}\nSet JAX_PLATFORMS=cpu to do without them."
        ) from error


def use_virtual_devices(count: int) -> None:
    """Makes JAX present the CPU as `count` devices, which it can do only before it has started any."""
    require(1 <= count <= 1024, f"--devices is {count}. Give 1 to 1,024.")
    try:
        jax.config.update("jax_num_cpu_devices", count)
    except RuntimeError:
        raise UserError("JAX has started its devices, so it cannot add virtual ones. Use a new process.") from None
    jax.config.update("jax_platforms", "cpu")


def make_mesh(param_shards: int = 1, tensor_shards: int = 1) -> Mesh:
    devices = arrange_devices(jax.devices(), param_shards, tensor_shards)
    return Mesh(devices, (*ROW_AXES, "tensor"), axis_types=(AxisType.Auto,) * 3)


def arrange_devices(devices: Sequence[Any], param_shards: int, tensor_shards: int) -> np.ndarray:
    """Returns the devices as a [data, params, tensor] array, with the busiest axes on the fastest links.

    A slice is the devices that such links join: a TPU slice, or one node's GPUs. `jax.make_mesh` refuses several
    slices, and most ways of dividing a TPU's physical axes.
    """
    rest, left_over = divmod(len(devices), param_shards * tensor_shards)
    require(
        not left_over,
        f"train.param_shards times train.tensor_shards is {param_shards * tensor_shards}, which does not divide the "
        f"number of devices ({len(devices)}).",
    )
    shape, sizes = (rest, param_shards, tensor_shards), Counter(getattr(x, "slice_index", 0) for x in devices)
    if devices[0].platform == "tpu" and tensor_shards == _CHIPS_A_HOST:  # JAX would take a line across two hosts.
        return np.array(sorted(devices, key=_place_in_tour)).reshape(shape)
    if len(sizes) == 1 or len(set(sizes.values())) > 1:  # Nodes with unequal numbers of GPUs are taken in order.
        return mesh_utils.create_device_mesh(shape, devices, allow_split_physical_axes=True)
    across, slices = [], len(sizes)
    for size in shape:  # The data axis crosses the slices, and the next ones only if it is too short.
        across.append(math.gcd(size, slices))
        slices //= across[-1]
    within = [size // count for size, count in zip(shape, across, strict=True)]
    return mesh_utils.create_hybrid_device_mesh(within, across, devices, allow_split_physical_axes=True)


def _place_in_tour(chip: Any) -> tuple[int, ...]:
    """Orders a TPU's chips round each host's square, and its hosts to and fro, so that each adjoins the one before."""
    x, y, z = chip.coords
    row = -(y // 2) if z % 2 else y // 2
    column = -(x // 2) if (y // 2 + z) % 2 else x // 2
    return getattr(chip, "slice_index", 0), z, row, column, x % 2, (x + y) % 2, chip.core_on_chip


def platform() -> str:
    """Returns cpu, gpu or tpu: what the mesh in use is made of, which this machine need not have."""
    device = jax.sharding.get_abstract_mesh().abstract_device
    return device.platform if device else jax.default_backend()


def device_memory() -> float:
    """Returns the bytes that this process may use on each of its devices. A CPU states no limit."""
    return min((device.memory_stats() or {}).get("bytes_limit", math.inf) for device in jax.local_devices())


def row_shards(mesh: Mesh | AbstractMesh) -> int:
    """Returns into how many parts the compiler splits a batch's rows. `shard_map` has split them along its own axes."""
    return math.prod(mesh.shape[axis] for axis in ROW_AXES if axis in mesh.auto_axes)


def gathered(table: jax.Array) -> jax.Array:
    """Gives every device the whole of a table of embeddings. The compiler would rather move tokens and logits to it."""
    split = row_shards(jax.sharding.get_abstract_mesh()) > 1
    return jax.lax.with_sharding_constraint(table, PartitionSpec()) if split else table


def by_row(mesh: Mesh, axis: int = 0) -> NamedSharding:
    return NamedSharding(mesh, PartitionSpec(*[None] * axis, ROW_AXES))


def for_weights(mesh: Mesh, shapes: Any) -> Any:
    """Returns a sharding for each weight, or array of an optimiser."""
    return jax.tree.map_with_path(lambda path, array: weight_sharding(mesh, path, array.shape), shapes)


def weight_sharding(mesh: Mesh | AbstractMesh, path: Sequence[Any], shape: Sequence[int]) -> NamedSharding:
    """The tensor axis splits heads and hidden units, and the params axis any other side of a matrix."""
    if len(shape) != 2:
        return NamedSharding(mesh, PartitionSpec())
    layer, axes = getattr(path[-2], "key", "") if len(path) > 1 else "", list[str | None]([None, None])
    side = int(layer in _BY_COLUMN)
    if layer in _BY_COLUMN + _BY_ROW and shape[side] % mesh.shape["tensor"] == 0:
        axes[side] = "tensor"
    if free := [at for at in (0, 1) if not axes[at] and shape[at] % mesh.shape["params"] == 0]:
        axes[max(free, key=lambda at: shape[at])] = "params"
    return NamedSharding(mesh, PartitionSpec(*axes))


def by_head(group: Any, shape: Sequence[int]) -> Any:
    """Returns where a cache's [B, H, ...] array goes: on the one device, or split by its heads over a group."""
    if isinstance(group, NamedSharding) and shape[1] % group.mesh.shape["tensor"] == 0:
        return NamedSharding(group.mesh, PartitionSpec(None, "tensor"))
    return group


def place(array: Any, sharding: NamedSharding) -> jax.Array:
    """Puts an array on the devices. Each process reads only its own devices' pieces."""
    return jax.make_array_from_callback(array.shape, sharding, np.asarray(array).__getitem__)


def on_host(array: Any) -> np.ndarray:
    """Returns the whole of a sharded array, in every process."""
    if not array.is_fully_addressable:
        array = jax.jit(jax.numpy.asarray, out_shardings=NamedSharding(array.sharding.mesh, PartitionSpec()))(array)
    return np.asarray(array)


def count_weights(shapes: Any) -> int:
    return sum(math.prod(array.shape) for array in jax.tree.leaves(shapes))
