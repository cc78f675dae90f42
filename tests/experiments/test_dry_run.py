import re

import jax
import pytest

import jaxdocmt
from jaxdocmt.training.footprint import traffic_of
from tests.helpers import finish, job, start

PROGRAM = """
%body (p: f32[4]) -> f32[4] {
  ROOT %sum = (f32[4]{0}, bf16[2,3]{1,0}) all-reduce(%p, %q), replica_groups={}
}

ENTRY %main (p: f32[4]) -> f32[4] {
  %whole = s32[8]{0} all-gather(%p), dimensions={0}
  ROOT %loop = f32[4]{0} while(%p), condition=%c, body=%body, backend_config={"known_trip_count":{"n":"10"}}
}
"""


def table(output):
    return {name: cells for name, *cells in (re.split(r"  +", line) for line in output.splitlines()[2:-2])}


def test_traffic_counts_a_collective_once_for_each_turn_of_its_loop():
    assert traffic_of(PROGRAM) == 8 * 4 + 10 * (4 * 4 + 6 * 2)


@pytest.mark.slow
def test_a_dry_run_writes_nothing_and_knows_what_is_stored(cli, corpus, tmp_path):
    def states():
        rows = table(cli(*job(corpus, workdir, "doc_bt", **settings), "--dry_run").out)
        return [cells[0] for cells in rows.values()], rows["train sent"][1]

    workdir, settings = tmp_path / "run", {"data__mono": corpus, "vocabulary__size": 300}
    assert states()[0] == ["stored", *["to do"] * 7]
    assert not workdir.exists()
    cli(*job(corpus, workdir, **settings))
    weights = sum(array.size for array in jax.tree.leaves(jaxdocmt.load(workdir / "systems/sent").members))
    assert states() == (["stored"] * 4 + ["to do"] * 4, f"{weights:,}")


@pytest.mark.slow
def test_a_papers_model_compiles_at_full_size_on_32_devices(tmp_path):
    flags = ["--config=configs/sent.py:opus_de_en", f"--workdir={tmp_path}", "--dry_run", "--devices=32"]
    output, log = finish(start(flags))
    _, weights, _, exchanged = table(output)["train sent"]
    assert "A real run would stop here" in log
    assert "jaxdocmt fetch opus-de-en" in log
    assert 0.97 <= float(exchanged) * 1e9 / (4 * int(weights.replace(",", ""))) < 2  # The gradients once, rounded.
