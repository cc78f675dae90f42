"""Runs the main job on the built-in corpus: in float32, in bfloat16, and in bfloat16 with a SIGTERM on the way."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple


class Outcome(NamedTuple):
    accuracies: dict[str, float]  # On the contrastive suites.
    weights: bytes


def run(workdir: Path, dtype: str, stopped: bool = False) -> Outcome:
    command = [sys.executable, "-m", "jaxdocmt.main", "--config=configs/doc2doc.py", f"--workdir={workdir / 'run'}"]
    command.append(f"--config.train.dtype={dtype}")
    workdir.mkdir()
    log = workdir / "log"

    def start() -> subprocess.Popen[bytes]:
        cache = str(workdir / f"cache-{time.time_ns()}")  # A resumed run may be on a host that compiles anew.
        with log.open("ab") as file:
            environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": cache}
            return subprocess.Popen(command, env=environment, stdout=file, stderr=file)

    if stopped:
        process = start()
        while process.poll() is None and not any(workdir.glob("**/checkpoints/[1-8]00")):
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        process.wait()
    if start().wait() or (stopped and "Resuming at step" not in log.read_text()):
        raise RuntimeError(f"The main job failed, or did not resume:\n{log.read_text()[-3000:]}")
    system = workdir / "run/systems/doc2doc"
    suites = json.loads((system / "results.json").read_bytes())["contrastive"]
    return Outcome({name: x["accuracy"] for name, x in suites.items()}, (system / "weights-0.safetensors").read_bytes())
