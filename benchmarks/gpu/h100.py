"""Devices that XLA compiles for as it would for H100s, on a machine that has none. They cannot run anything."""

from typing import Any

from jax._src.cudnn import fused_attention_stablehlo
from jax.experimental import topologies

BYTES_A_SECOND, FLOPS, MEMORY = 3.35232e12, 989e12, 84_942_979_072
_CARD = {
    "core_count": 132,
    "fpus_per_core": 128,
    "clock_rate_ghz": 1.98,
    "threads_per_warp": 32,
    "threads_per_block_limit": 1024,
    "threads_per_core_limit": 2048,
    "shared_memory_per_block": 49_152,
    "shared_memory_per_block_optin": 232_448,
    "shared_memory_per_core": 233_472,
    "registers_per_core_limit": 65_536,
    "registers_per_block_limit": 65_536,
    "block_dim_limit_x": 2**31 - 1,
    "block_dim_limit_y": 65_535,
    "block_dim_limit_z": 65_535,
    "memory_bandwidth": int(BYTES_A_SECOND),
    "l2_cache_size": 52_428_800,
    "device_memory_size": MEMORY,
}


def devices(count: int) -> list[Any]:
    # JAX would ask the library itself, which only running needs.
    setattr(fused_attention_stablehlo, "check_cudnn_version", lambda: 91_000)  # noqa: B010
    facts = " ".join(f"{name}: {value}" for name, value in _CARD.items())
    target = (
        'platform_name: "CUDA" device_description_str: "H100" dnn_version_info { major: 9 minor: 10 } '
        f"gpu_device_info {{ cuda_compute_capability {{ major: 9 }} {facts} }}"
    )
    return list(topologies.get_topology_desc("h100", "cuda", target_config=target, topology=f"1x1x{count}").devices)
