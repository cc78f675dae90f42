"""`jaxdocmt translate`, as a user runs it."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.entrant import Job, enter


def run(job: Job) -> dict[str, Any]:
    text = "".join(f"{line}\n" for line in job["lines"]).encode()
    flags = [f"--model={job['model']}", "--source_lang=en", "--target_lang=de", "--nosplit_sentences", "--noguard"]
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "input").write_bytes(text)
        flags += [] if job.get("pipe") else [f"--input={folder}/input"]
        cache = {"JAX_COMPILATION_CACHE_DIR": f"{folder}/cache"} if job.get("cold") else {}
        process = subprocess.run(
            [sys.executable, "-m", "jaxdocmt.main", "translate", *flags],
            input=text if job.get("pipe") else b"",
            capture_output=True,
            env=os.environ | cache | {"JAX_LOG_COMPILES": "1"},
        )
    if process.returncode:
        sys.exit(process.stderr.decode())
    outputs = process.stdout.decode().split("\n")[:-1]
    return {"count": len(outputs), "outputs": outputs, "programs": process.stderr.count(b"Finished XLA compilation")}


if __name__ == "__main__":
    enter(run)
