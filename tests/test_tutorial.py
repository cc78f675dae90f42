"""The tutorial's own commands run, on a small corpus and with a hundredth of their steps."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT, results, write_corpus

QUICK = "--config.model.size=micro --config.train.batch_tokens=256 --config.train.dtype=float32"
QUICK += " --config.search.beam_size=1 --config.search.length_penalty=1"


@pytest.mark.slow
def test_every_command_of_the_tutorial_runs_and_does_what_it_says(tmp_path):
    page = (ROOT / "docs/tutorial.md").read_text("utf-8")
    write_corpus(tmp_path / "my-corpus")
    (tmp_path / "lengths.py").write_text(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0])
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).replace(".py:cpu", f".py:cpu {QUICK}")
    script = re.sub(r"(steps=|keep_every=|checkpoints/longer/)(\d)00", r"\1\2", script)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    environment["PYTHONPATH"] += f"{os.pathsep}{ROOT}"
    run = subprocess.run(["bash", "-euc", script], cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
    assert run.returncode == 0, run.stderr
    assert "Going on from the run of 3 steps" in run.stderr
    assert re.search(r"doc2doc\+max_sentences=2 +\S+±", run.stdout)
    assert re.search(r"length_match: .* p = ", run.stdout)
    assert "bleu" in results(tmp_path / "runs/cpu", "longer")["training"][0]["dev_scores"]
    assert (tmp_path / "plain-model/model.safetensors").is_file()
    assert (tmp_path / "runs/cpu/report.html").is_file()
