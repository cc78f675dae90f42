"""Results as Markdown."""

import importlib.metadata
import os
import re
import statistics
from pathlib import Path

import jax

from benchmarks.contest import Race, Run
from jaxdocmt.runtime.disk_cache import processor
from jaxdocmt.runtime.kernels import fastest_dtype

INSTRUCTIONS = ("avx2", "avx_vnni", "avx512f", "avx512_vnni", "avx512_bf16", "amx_int8")
PACKAGES = ("jax", "ctranslate2", "transformers", "torch", "sockeye", "joeynmt")


def machine() -> str:
    instructions = ", ".join(x for x in INSTRUCTIONS if x in processor().split())
    kind = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or ["a processor"]
    installed = {package.name.lower(): package.version for package in importlib.metadata.distributions()}
    return (
        f"{len(os.sched_getaffinity(0))} cores of {kind[0]} ({instructions}); "
        f"{jax.device_count()} x {jax.devices()[0].device_kind} in {fastest_dtype()}; "
        f"{', '.join(f'{name} {installed[name]}' for name in PACKAGES if name in installed)}"
    )


def table(race: Race, runs: dict[str, list[Run]]) -> str:
    heading = ["engine", race.unit, "range", "runs", "first is faster by", race.check_name, "peak MB", "setting"]
    rows = [heading, ["---"] * len(heading)]
    ranked = {name: sorted(own, key=lambda run: run.rate) for name, own in runs.items() if own}
    medians = {name: statistics.median(run.rate for run in own) for name, own in ranked.items()}
    for name, own in ranked.items():
        rows.append(
            [
                name,
                _figure(medians[name]),
                f"{_figure(own[0].rate)}–{_figure(own[-1].rate)}",
                str(len(own)),
                f"{next(iter(medians.values())) / medians[name]:.2f}x",
                race.check(own[len(own) // 2].result),
                f"{max(run.result['peak_bytes'] for run in own) / 1e6:,.0f}",
                ", ".join(f"{key} {value}" for key, value in (own[0].setting | _device(own[0])).items()),
            ]
        )
    absent = [f"\n{name} is not installed, or failed." for name, own in runs.items() if not own]
    return "\n".join([f"\n### {race.title}\n", *(f"| {' | '.join(row)} |" for row in rows), *absent])


def _device(run: Run) -> dict[str, str]:
    """A peer that was built without CUDA would otherwise lose unnoticed."""
    return {"on": run.result["device"]} if "device" in run.result and jax.default_backend() != "cpu" else {}


def _figure(rate: float) -> str:
    return f"{rate:,.0f}" if rate >= 100 else f"{rate:#.3g}"
