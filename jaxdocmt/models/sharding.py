"""How batches and weights are laid over devices. One CPU is a mesh of one."""

import math
from typing import Any

import jax
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from jaxdocmt.errors import require

AXES = ("data", "params")  # Rows are split over both. Weights are split over the second.


def make_mesh(param_shards: int = 1) -> Mesh:
    devices = jax.device_count()
    require(
        param_shards >= 1 and devices % param_shards == 0,
        f"train.param_shards is {param_shards}, which does not divide the number of devices ({devices}).",
    )
    return jax.make_mesh((devices // param_shards, param_shards), AXES, axis_types=(AxisType.Auto,) * 2)


def by_row(mesh: Mesh, axis: int = 0) -> NamedSharding:
    return NamedSharding(mesh, PartitionSpec(*[None] * axis, AXES))


def for_weights(mesh: Mesh, shapes: Any) -> Any:
    """Splits each matrix, of weights or of the optimiser's state, along its longest side that divides."""

    def sharding(array: jax.ShapeDtypeStruct) -> NamedSharding:
        sides = [axis for axis, size in enumerate(array.shape) if size % mesh.shape["params"] == 0]
        if array.ndim < 2 or not sides:
            return NamedSharding(mesh, PartitionSpec())
        longest = max(sides, key=lambda axis: array.shape[axis])
        return NamedSharding(mesh, PartitionSpec(*("params" if axis == longest else None for axis in range(2))))

    return jax.tree.map(sharding, shapes)


def count_weights(shapes: Any) -> int:
    return sum(math.prod(array.shape) for array in jax.tree.leaves(shapes))
