"""`jaxdocmt --config=... --dry_run`."""

import argparse
from pathlib import Path

import jax

from jaxdocmt.commands import console
from jaxdocmt.errors import require
from jaxdocmt.experiments.config import NamedConfig
from jaxdocmt.experiments.dry_run import plan_steps
from jaxdocmt.runtime.sharding import start_devices


def print_plan(named: NamedConfig, workdir: Path | str, options: argparse.Namespace) -> None:
    if options.devices is not None:
        require(1 <= options.devices <= 1024, f"--devices is {options.devices}. Give 1 to 1,024.")
        jax.config.update("jax_platforms", "cpu")
        jax.config.update("jax_num_cpu_devices", options.devices)
    start_devices()
    rows = [["step", "state", "weights", "GB a device", "GB exchanged"]]
    with console.progress("Compiling and looking up steps", None, "step") as advance:
        for action, stored, weights, footprint in plan_steps(named, workdir, options.name, console.progress):
            sizes = [f"{weights:,}", *(f"{size / 1e9:.2f}" for size in footprint)] if footprint else [""] * 3
            rows.append([action, "stored" if stored else "to do", *sizes])
            advance(len(rows) - 1)
    console.print_table(rows, left=(0, 1))
    devices = f"{jax.device_count()} x {jax.default_backend()}"
    print(f"\nFor one update on {devices}, with a full vocabulary, the largest batch and the longest rows.")
