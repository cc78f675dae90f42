import dataclasses
import itertools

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


def gpus(*counts):
    nodes = [node for node, count in enumerate(counts) for _ in range(count)]
    return [Device(at, "gpu", "NVIDIA H100", at, node) for at, node in enumerate(nodes)]


def tpus(side, slices=1):
    places = itertools.product(range(slices), range(side), range(side))
    return [Device(at, "tpu", "TPU v6 lite", at // 4, own, (x, y, 0)) for at, (own, y, x) in enumerate(places)]


@pytest.mark.parametrize("devices", [gpus(8, 8), gpus(4, 4, 4), gpus(3, 5), tpus(4), tpus(8), tpus(4, slices=2)])
def test_any_shard_counts_that_divide_the_devices_use_each_once(devices):
    for params, tensor in itertools.product([1, 2, 3, 4, 8, 16], repeat=2):
        if len(devices) % (params * tensor) == 0:
            arranged = arrange_devices(devices, params, tensor)
            assert arranged.shape == (len(devices) // params // tensor, params, tensor)
            assert sorted(device.id for device in arranged.flat) == [*range(len(devices))]


@pytest.mark.parametrize("devices", [gpus(8, 8, 8), tpus(4, slices=2)])
def test_shards_that_fit_in_a_node_stay_in_one(devices):
    assert all(len({device.slice_index for device in replica.flat}) == 1 for replica in arrange_devices(devices, 2, 4))


def test_tensor_shards_stay_in_a_node_when_the_weights_span_several():
    (replica,) = arrange_devices(gpus(4, 4), 2, 4)
    assert [{device.slice_index for device in shards} for shards in replica] == [{0}, {1}]
