"""python -m benchmarks compile: estimates for an H100, from XLA's compiler. It needs no card."""

import argparse
import dataclasses
import importlib.util
import os
import sys
from pathlib import Path
from typing import Any

# Apart from the other packages, since JAX would look for a GPU at every start.
COMPILER = Path(sys.prefix, "gpu-compiler")
NEEDS_A_CARD = "this JAX compiles cuDNN's kernels only with a card"


def main(arguments: list[str]) -> None:
    os.environ["JAX_PLATFORMS"] = "cpu"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    os.environ.pop("JAX_COMPILATION_CACHE_DIR", None)  # Programs are kept for this machine's own devices.
    sys.path.append(str(COMPILER))
    from jaxdocmt.models.settings import SIZES

    parser = argparse.ArgumentParser(prog="python -m benchmarks compile", description=__doc__.partition(": ")[2])
    add = parser.add_argument
    add("--size", choices=SIZES, default="big")
    add("--model", type=Path, metavar="DIR", help="a decoder-only model, of which only config.json is read")
    add("--lora_rank", type=int, default=16, help="for that model (default: %(default)s)")
    add("--remat", action="store_true", help="recomputes layers in the backward pass")
    add("--length", type=int, default=1024, help="of a row, in subwords (default: %(default)s)")
    add("--tokens", type=int, default=8192, help="that a card takes at a time (default: %(default)s)")
    add("--accumulate", type=int, default=1, help="times that it does so in an update")
    add("--devices", type=int, default=1)
    add("--param_shards", type=int, default=1)
    add("--tensor_shards", type=int, default=1)
    add("--hlo", type=Path, metavar="F", help="saves the training step's compiled text")
    add("--notraining", action="store_true", help="compiles only search")
    add("--nosearch", action="store_true", help="compiles only the training step")
    options = parser.parse_args(arguments)
    if too_low := [name for name, value in vars(options).items() if type(value) is int and value < 1]:
        parser.error(f"--{too_low[0]} must be 1 or more")
    if options.devices % (options.param_shards * options.tensor_shards):
        parser.error("--param_shards times --tensor_shards must divide --devices")
    if not any(importlib.util.find_spec(f"jax_cuda{version}_plugin") for version in (12, 13)):
        parser.error("XLA's GPU compiler is not installed. Run: make gpu-compiler")

    from benchmarks.gpu import estimates, work

    settings = _decoder(options.model) if options.model else work.model_settings(options.size)
    mesh = estimates.h100_mesh(options.devices, options.param_shards, options.tensor_shards)
    name = options.model or f"the size {options.size}"
    print(f"Estimates for {name} on each of {options.devices} x H100. Nothing is run.", flush=True)
    if not options.notraining:
        trained = dataclasses.replace(settings, lora_rank=options.lora_rank if options.model else 0)
        try:
            training = estimates.training(
                trained, mesh, options.length, options.tokens, options.accumulate, options.remat
            )
        except RuntimeError as error:
            if "deviceless cuDNN" not in str(error):
                raise
            parser.error(f"{NEEDS_A_CARD}. Run: pip install 'jax<0.11' && make gpu-compiler")
        print(training, flush=True)
        if options.hlo:
            options.hlo.write_text(training.program.as_text() or "", encoding="utf-8")
    if not options.nosearch:
        print(*(estimates.prompted_search(settings) if options.model else [estimates.search(settings)]), sep="\n")


def _decoder(folder: Path) -> Any:
    from jaxdocmt.models.pretrained.checkpoint import Checkpoint
    from jaxdocmt.models.pretrained.decoders import DECODERS

    return dataclasses.replace(DECODERS.settings(Checkpoint(folder)), prompted=True, dropout=0.0)
