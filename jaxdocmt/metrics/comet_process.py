"""COMET, through Unbabel's package. That needs NumPy 1 and JAX needs NumPy 2, so it runs in a process of its own."""

import contextlib
import functools
import json
import os
import shutil
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from jaxdocmt.errors import UserError, require

DEFAULT_MODEL = "Unbabel/wmt22-comet-da"
PYTHON_VARIABLE = "JAXDOCMT_COMET_PYTHON"


def comet_python() -> str:
    """Returns the Python that has COMET: the one that the variable names, or the one beside `comet-score`."""
    script = shutil.which("comet-score")
    python = os.environ.get(PYTHON_VARIABLE) or (script and str(Path(script).resolve().with_name("python")))
    found = python and shutil.which(os.path.expanduser(python))
    if not found:
        raise UserError(
            (f"There is no program {python}." if python else "COMET is not installed.")
            + "\nGive it its own environment: pipx install unbabel-comet; pipx inject --force unbabel-comet "
            + f"'setuptools<81'\nOr name its Python in {PYTHON_VARIABLE}."
        )
    return found


class Comet:
    """A COMET model, which is loaded when it first scores. Any thread may call it."""

    def __init__(self, python: str, model: str) -> None:
        self._command = [python, "-I", str(Path(__file__).with_name("comet_worker.py")), model]
        self._lock = threading.Lock()

    def __call__(self, sources: Sequence[str], hypotheses: Sequence[str], references: Sequence[str]) -> list[float]:
        samples = [{"src": x, "mt": y, "ref": z} for x, y, z in zip(sources, hypotheses, references, strict=True)]
        with self._lock:
            process, log = self._started
            assert process.stdin
            assert process.stdout
            try:
                with contextlib.suppress(BrokenPipeError):  # Its log says why.
                    process.stdin.write(f"{json.dumps(samples)}\n")
                    process.stdin.flush()
                answer = process.stdout.readline()
                log.seek(0)
                cause = [] if answer else log.read().decode(errors="replace").strip().splitlines()[-1:]
                require(answer, f"COMET failed on {self._command[-1]}: {''.join(cause) or 'it was killed'}")
            except BaseException:  # A late answer must not pass for that of the next question.
                _stop(*vars(self).pop("_started"))
                raise
        return [100 * score for score in json.loads(answer)]

    @functools.cached_property
    def _started(self) -> tuple[subprocess.Popen[str], IO[bytes]]:
        log, pipe = tempfile.TemporaryFile("a+b"), subprocess.PIPE  # noqa: SIM115
        process = subprocess.Popen(self._command, stdin=pipe, stdout=pipe, stderr=log, encoding="ascii")
        weakref.finalize(self, _stop, process, log)
        return process, log


def _stop(process: subprocess.Popen[str], log: IO[bytes]) -> None:
    if not log.closed:  # After a failure, it has been stopped already.
        with contextlib.suppress(BrokenPipeError), log, process:
            process.kill()
