"""Two commands at once take neither each other's GPU memory nor a half-written file."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import jax
import pytest
from jax._src import compilation_cache
from jaxlib.xla_client import generate_pjrt_gpu_plugin_options

from jaxdocmt.runtime import cluster
from jaxdocmt.runtime.sharding import start_devices
from tests.helpers import ROOT

PREALLOCATE = "XLA_PYTHON_CLIENT_PREALLOCATE"
# Ends when JAX looks for its GPU plugin, and prints what that would be told.
AT_THE_START_OF_DEVICES = """
import os, sys
from jaxdocmt.runtime.process import prepare_process
prepare_process()
from jax._src import compiler, xla_bridge
from jaxlib.xla_client import generate_pjrt_gpu_plugin_options

def report():
    debug = compiler.get_compile_options(1, 1).executable_build_options.debug_options
    options = generate_pjrt_gpu_plugin_options()
    print(options.get("preallocate"), debug.xla_gpu_per_fusion_autotune_cache_dir, flush=True)
    os._exit(0)

xla_bridge.discover_pjrt_plugins = report
from jaxdocmt.main import main
main()
"""


@pytest.mark.parametrize(
    ("start", "variables", "expected"),
    [
        (start_devices, {}, False),
        (start_devices, {PREALLOCATE: "true"}, True),
        (start_devices, {"XLA_PYTHON_CLIENT_MEM_FRACTION": "0.4"}, None),
        (start_devices, {"XLA_CLIENT_MEM_FRACTION": "0.4"}, None),
        (cluster.join, {}, None),
        (cluster.join, {PREALLOCATE: "false"}, False),
    ],
)
def test_only_training_or_the_user_reserves_gpu_memory(start, variables, expected, monkeypatch):
    environment, told = {x: y for x, y in os.environ.items() if x != PREALLOCATE} | variables, {}
    monkeypatch.setattr(os, "environ", dict(environment))
    monkeypatch.setattr(jax, "devices", lambda: told.update(generate_pjrt_gpu_plugin_options()))
    start()
    assert (told.get("preallocate"), os.environ) == (expected, environment)


def test_translate_starts_its_gpu_with_no_memory_reserved_and_no_autotuning_files(saved, corpus):
    environment = {x: y for x, y in os.environ.items() if x != PREALLOCATE and not x.endswith("XLA_CACHES")}
    arguments = ["translate", f"--model={saved}", f"--input={corpus / 'dev.en'}"]
    command = [sys.executable, "-c", AT_THE_START_OF_DEVICES, *arguments]
    assert subprocess.check_output(command, cwd=ROOT, env=environment, text=True).split() == ["False"]


def test_a_compiled_program_is_in_the_cache_whole_or_not_at_all(tmp_path, monkeypatch):
    def write_half(path, content):
        with path.open("wb") as file:
            file.write(content[:3])
        seen.append(other.get("key"))
        raise OSError(errno.ENOSPC, "The disk is full")

    start_devices()
    seen, (own, other) = [], (compilation_cache.get_file_cache(str(tmp_path))[0] for _ in range(2))
    with monkeypatch.context() as patch:
        for kind in (Path, type(own.path)):
            patch.setattr(kind, "write_bytes", write_half)
        with pytest.raises(OSError, match="full"):
            own.put("key", b"program")
    assert (seen, [*tmp_path.iterdir()]) == ([None], [])
    own.put("key", b"program")
    assert other.get("key") == b"program"
