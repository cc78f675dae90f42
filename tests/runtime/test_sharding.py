import dataclasses
import itertools
import math
import random

import numpy as np
import pytest

from jaxdocmt.runtime.sharding import arrange_devices


@dataclasses.dataclass(frozen=True)
class Device:
    id: int
    platform: str
    device_kind: str
    process_index: int
    slice_index: int
    coords: tuple[int, ...] = ()
    core_on_chip: int = 0


def gpus(*counts, process_each=True):
    nodes = [node for node, count in enumerate(counts) for _ in range(count)]
    devices = [Device(at, "gpu", "NVIDIA H100", at if process_each else node, node) for at, node in enumerate(nodes)]
    return random.Random(0).sample(devices, len(devices))


def tpus(kind, topology, slices=1):
    """A host has a square of four chips."""
    sides, hosts = [*map(int, topology.split("x")), 1][:3], {}
    places = itertools.product(range(slices), *map(range, reversed(sides)))
    return [
        Device(at, "tpu", kind, hosts.setdefault((own, x // 2, y // 2, z), len(hosts)), own, (x, y, z))
        for at, (own, z, y, x) in enumerate(places)
    ]


V4, V5E, V6E = "TPU v4", "TPU v5 lite", "TPU v6 lite"
FLAT = ["1x1", "2x2", "2x4", "4x4", "4x8", "8x8", "8x16", "16x16"]
CUBOID = ["2x2x1", "2x2x2", "2x2x4", "2x4x4", "4x4x4", "4x4x8", "4x4x12", "4x8x8", "8x8x8"]
TPUS = [*itertools.product([V4], CUBOID, [1]), *itertools.product([V5E, V6E], FLAT, [1])]
TPUS += [(V4, "2x2x4", 2), (V5E, "4x4", 4), (V6E, "4x4", 2), (V6E, "2x4", 3)]


def meshes(devices):
    """Yields the arrangement for any shard counts that divide the devices. Each must use every device once."""
    for params, tensor in itertools.product([1, 2, 3, 4, 8, 16], repeat=2):
        if len(devices) % (params * tensor) == 0:
            arranged = arrange_devices(devices, params, tensor)
            assert arranged.shape == (len(devices) // params // tensor, params, tensor)
            assert sorted(device.id for device in arranged.flat) == [*range(len(devices))]
            yield arranged


def stay_together(arranged, size, field):
    """Whether each `size` devices along the last axes have the same value of `field`."""
    return all(len({getattr(device, field) for device in group}) == 1 for group in arranged.reshape(-1, size))


def assert_shards_that_fit_in_a_slice_stay_in_one(arranged, size):
    _, params, tensor = arranged.shape
    assert all(
        stay_together(arranged, count, "slice_index") for count in (tensor, params * tensor) if size % count == 0
    )


@pytest.mark.parametrize("process_each", [True, False])
@pytest.mark.parametrize("counts", [(8,), (8, 8), (4, 4), (4, 4, 4), (8, 8, 8, 8), (4, 4, 4, 4), (3, 5), (4, 8, 4)])
def test_gpu_shards_that_fit_in_a_node_stay_in_one(counts, process_each):
    for arranged in meshes(gpus(*counts, process_each=process_each)):
        assert_shards_that_fit_in_a_slice_stay_in_one(arranged, math.gcd(*counts))


@pytest.mark.parametrize(("kind", "topology", "slices"), TPUS)
def test_tpu_shards_stay_in_a_slice_and_tensor_shards_that_fit_are_a_ring_in_one_host(kind, topology, slices):
    for arranged in meshes(tpus(kind, topology, slices)):
        assert_shards_that_fit_in_a_slice_stay_in_one(arranged, arranged.size // slices)
        if (tensor := arranged.shape[-1]) in (2, 4):
            assert stay_together(arranged, tensor, "process_index")
            rings = np.array([device.coords for device in arranged.flat]).reshape(-1, tensor, 3)
            assert (abs(rings - np.roll(rings, 1, axis=1)).sum(axis=2) == 1).all()


@pytest.mark.parametrize(("kind", "topology"), [(V4, "4x4x4"), (V4, "2x4x4"), (V6E, "8x16")])
def test_with_tensor_shards_in_each_host_the_hosts_that_share_weights_adjoin(kind, topology):
    arranged = arrange_devices(tpus(kind, topology), 8, 4)
    hosts = np.array([device.coords for device in arranged[..., 0].flat]) // [2, 2, 1]
    assert (abs(np.diff(hosts, axis=0)).sum(axis=1) == 1).all()
