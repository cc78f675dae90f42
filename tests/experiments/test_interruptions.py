"""Real processes, killed, starved of disk, run side by side, and spread over virtual devices."""

import subprocess
import sys
import time

import pytest

from tests import helpers
from tests.helpers import finish, results, start, weights

pytestmark = pytest.mark.slow

SETTINGS = {"train__steps": 30, "train__checkpoint_every": 4, "train__validate_every": 10}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return helpers.write_corpus(tmp_path_factory.mktemp("data") / "corpus")


@pytest.fixture(scope="module")
def unbroken(corpus, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("unbroken")
    finish(start(helpers.job(corpus, workdir, **SETTINGS)))
    return workdir


@pytest.fixture
def job(corpus, tmp_path):
    return helpers.job(corpus, tmp_path, **SETTINGS)


def curves(workdir):
    (training,) = results(workdir)["training"]
    return [loss for name in ("train", "dev") for _, loss in training[name]]


def assert_same_result(workdir, unbroken):
    assert weights(workdir) == weights(unbroken)
    assert curves(workdir) == curves(unbroken)


def kill_at(sign, process, workdir):
    while not any(workdir.glob(f"steps/{sign}")):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)
    process.kill()
    finish(process, status=-9)


def test_a_run_killed_again_and_again_ends_as_an_unbroken_one(job, unbroken, tmp_path):
    for sign in ("examples-*", "model-*/checkpoints/8*", "model-*/checkpoints/20"):
        kill_at(sign, start(job), tmp_path)
        assert not (tmp_path / "systems").exists()
    assert "Resuming at step 2" in finish(start(job))[1]
    assert_same_result(tmp_path, unbroken)


def test_a_run_that_cannot_write_its_checkpoint_says_so_and_goes_on_later(job, unbroken, tmp_path):
    kill_at("model-*/checkpoints/10", start(job), tmp_path)
    # A limit on the size of a file refuses a write as a full disk does, and needs no mount.
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, [50_000] * 2)"
    program = f"{limit}; from jaxdocmt.main import main; raise SystemExit(main())"
    starved = subprocess.run([sys.executable, "-c", program, *job], capture_output=True, text=True)
    assert starved.returncode == 2, starved.stderr
    assert "checkpoints: File too large" in starved.stderr
    assert "Traceback" not in starved.stderr
    assert "Resuming at step 1" in finish(start(job))[1]
    assert_same_result(tmp_path, unbroken)


def test_two_runs_in_one_workdir_share_the_work(job, unbroken, tmp_path):
    logs = [finish(process)[1] for process in [start(job), start(job)]]
    assert "".join(logs).count(" weights, ") == 1
    assert_same_result(tmp_path, unbroken)


def test_a_two_by_two_mesh_gives_the_losses_of_one_device(job, unbroken, tmp_path):
    assert "4 x cpu" in finish(start([*job, "--config.train.param_shards=2"], devices=4))[1]
    assert curves(tmp_path) == pytest.approx(curves(unbroken), rel=1e-4)


def test_a_run_resumes_on_another_mesh(job, unbroken, tmp_path):
    kill_at("model-*/checkpoints/10", start(job), tmp_path)
    assert "Resuming at step 1" in finish(start([*job, "--config.train.param_shards=2"], devices=4))[1]
    assert curves(tmp_path) == pytest.approx(curves(unbroken), rel=1e-4)


def test_a_translation_does_not_depend_on_the_number_of_devices(corpus, saved):
    arguments = ["translate", f"--model={saved}", f"--input={corpus}/train.en", "--dtype=float32", "--noguard"]
    one, three = (finish(start(arguments, devices))[0] for devices in (1, 3))
    assert one.count("\n") == 40
    assert one == three
