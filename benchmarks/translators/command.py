"""`jaxdocmt translate` with default settings, as a user runs it."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.entrant import Job, enter


def run(job: Job) -> dict[str, Any]:
    text = "".join(f"{line}\n" for line in job["lines"]).encode()
    flags = [f"--model={job['model']}", "--source_lang=en", "--target_lang=de"]
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "input").write_bytes(text)
        cache = {"JAX_COMPILATION_CACHE_DIR": f"{folder}/cache"} if job.get("cold") else {}
        started = time.perf_counter()
        process = subprocess.run(
            [sys.executable, "-m", "jaxdocmt.main", "translate", *flags, f"--input={folder}/input"],
            capture_output=True,
            env=os.environ | cache,
        )
        seconds = time.perf_counter() - started
    if process.returncode:
        sys.exit(process.stderr.decode())
    outputs = process.stdout.decode().split("\n")[:-1]
    return {"count": len(outputs), "outputs": outputs, "seconds": seconds}


if __name__ == "__main__":
    enter(run)
