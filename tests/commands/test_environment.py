import os
import subprocess
import sys

import pytest

from tests.helpers import ROOT, job

NO_PASSWD_ENTRY = "import pwd; pwd.getpwuid = {}.__getitem__"


def run(arguments, cwd, before="pass", **variables):
    """Runs the command line as a process. A variable that is None is unset."""
    environment = {name: x for name, x in (os.environ | {"PYTHONPATH": str(ROOT)} | variables).items() if x is not None}
    program = f"{before}; import sys; from jaxdocmt.main import main; sys.exit(main())"
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8", check=False)


@pytest.mark.parametrize("trains", [False, True])
def test_a_missing_device_is_not_blamed_on_the_model(trains, saved, corpus, tmp_path):
    arguments = job(corpus, tmp_path) if trains else ["translate", f"--model={saved}", f"--input={corpus / 'dev.en'}"]
    process = run(arguments, tmp_path, JAX_PLATFORMS="cuda" if trains else "gpu", CUDA_VISIBLE_DEVICES="")
    assert process.returncode == 2
    assert "jaxdocmt: JAX_PLATFORMS is " in process.stderr


@pytest.mark.parametrize("home", [None, os.devnull])
def test_a_user_without_a_home_folder_does_without_a_cache(home, saved, write, tmp_path):
    lines = write("lines", "It is old.\n")
    unset = dict.fromkeys(["XDG_CACHE_HOME", "JAX_COMPILATION_CACHE_DIR"])
    arguments = ["score", f"--model={saved}", f"--source={lines}", f"--target={lines}"]
    process = run(arguments, tmp_path, NO_PASSWD_ENTRY, HOME=home, **unset)
    assert (process.returncode, "cache" in process.stderr) == (0, False), process.stderr
    assert float(process.stdout) < 0
    assert [*tmp_path.iterdir()] == [lines]
