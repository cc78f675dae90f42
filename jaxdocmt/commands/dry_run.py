"""`jaxdocmt --config=... --dry_run`."""

import argparse

import jax

from jaxdocmt.commands import console
from jaxdocmt.experiments.config import NamedConfig
from jaxdocmt.experiments.dry_run import plan_steps


def print_plan(named: NamedConfig, options: argparse.Namespace) -> None:
    rows = [["step", "state", "weights", "GB a device", "GB exchanged"]]
    for step in plan_steps(named, options.workdir, options.name, options.devices, console.progress):
        sizes = [f"{step.weights:,}", *(f"{size / 1e9:.2f}" for size in step.footprint)] if step.footprint else [""] * 3
        rows.append([step.action, "stored" if step.stored else "to do", *sizes])
    console.print_table(rows, left=(0, 1))
    devices = f"{jax.device_count()} x {jax.default_backend()}"
    print(f"\nFor one update on {devices}, with a full vocabulary, the largest batch and the longest rows.")
