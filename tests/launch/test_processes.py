"""Two real processes on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests import helpers
from tests.helpers import ROOT, finish, results, start

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="it finds children in /proc")]

SETTINGS = {"train__steps": 12, "train__checkpoint_every": 4, "train__validate_every": 6}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    corpus = helpers.write_corpus(tmp_path_factory.mktemp("data") / "corpus")
    return lambda workdir, **more: helpers.job(corpus, workdir, "doc_bt", data__mono=corpus, **SETTINGS | more)


@pytest.fixture(scope="module")
def alone(job, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("alone")
    return workdir, finish(start(job(workdir)))[0]


def launch(arguments, **variables):
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "PYTHON": sys.executable} | variables
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(["launch/local.sh", "2", *arguments], cwd=ROOT, env=environment, text=True, **streams)


def signal_second(launcher, number, sign, workdir):
    while not any(workdir.glob(sign)):
        assert launcher.poll() is None, launcher.stderr.read()
        time.sleep(0.005)
    os.kill(int(Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()[1]), number)


def assert_same_result(workdir, other):
    def losses(folder):
        models = [model for name in ("sent", "doc_bt") for model in results(folder, name)["training"]]
        return [loss for model in models for _, loss in model["train"] + model["dev"]]

    def back_translation(folder):
        return [(x / side).read_bytes() for x in folder.glob("steps/corpus-*") for side in ("source", "target")]

    assert losses(workdir) == pytest.approx(losses(other), rel=1e-4)
    assert back_translation(workdir) == back_translation(other) != []


def test_two_processes_that_share_only_a_bucket_give_the_table_of_one(job, alone, tmp_path):
    bucket = tmp_path / "bucket"
    arguments = job(bucket.as_uri(), train__tensor_shards=2, train__param_shards=2)
    output, log = finish(launch(arguments, XDG_CACHE_HOME=str(tmp_path / "cache"), JAX_NUM_CPU_DEVICES="2"))
    assert "4 x cpu" in log
    assert output.split("Saved in")[0] == alone[1].split("Saved in")[0]
    assert_same_result(bucket, alone[0])
    assert not [*tmp_path.rglob("steps/*/shards")]

    laptop = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "laptop")}
    command = [sys.executable, "-m", "jaxdocmt.main", *job(bucket.as_uri()), "--dry_run"]
    plan = subprocess.check_output(command, cwd=ROOT, env=laptop, text=True)
    assert (plan.count("stored"), plan.count("to do")) == (8, 0)
    assert not [*(tmp_path / "laptop").rglob("steps/corpus-*")]


def test_a_run_goes_on_after_sigterm_and_after_a_kill_with_any_number_of_processes(
    job, alone, tmp_path, tmp_path_factory
):
    first = launch(job(tmp_path, train__checkpoint_every=100, train__tensor_shards=2))
    signal_second(first, signal.SIGTERM, "tensorboard/*", tmp_path)
    assert "Saved step" in finish(first, status=143)[1]

    second = launch(job(tmp_path))
    signal_second(second, signal.SIGKILL, "steps/corpus-*/shards/0*", tmp_path)
    assert "Resuming at step" in finish(second, status=137)[1]
    assert not (tmp_path / "systems/doc_bt").exists()

    copy = shutil.copytree(tmp_path, tmp_path_factory.mktemp("killed") / "copy")
    finish(start(job(tmp_path)))
    finish(launch(job(copy)))
    for workdir in (tmp_path, copy):
        assert_same_result(workdir, alone[0])


def test_two_processes_share_the_lists_of_a_reranker(job, tmp_path):
    def reranker(name):
        return [*job(tmp_path / name, rerank__nbest=3), "--config=configs/noisy_channel_sent.py"]

    finish(start(reranker("one")))
    finish(launch(reranker("two")))
    one, two = (results(tmp_path / name, "noisy_channel_sent") for name in ("one", "two"))
    assert (one["weights"], one["test"]) == (two["weights"], two["test"])


def test_without_its_launcher_a_process_still_leaves_when_its_peer_dies(job, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    processes = []
    for number in "01":
        for name, value in {
            "COORDINATOR": address,
            "PROCESSES": "2",
            "PROCESS_ID": number,
            "HEARTBEAT_SECONDS": "10",
        }.items():
            monkeypatch.setenv(f"JAXDOCMT_{name}", value)
        processes.append(start(job(tmp_path)))
    while not any(tmp_path.glob("steps/vocabulary-*")):
        assert processes[0].poll() is None, processes[0].stderr.read()
        time.sleep(0.005)
    processes[1].kill()
    finish(processes[1], status=-9)
    processes[0].communicate(timeout=120)
    assert processes[0].returncode not in (0, 2)


def test_a_mistake_that_only_the_leader_meets_is_told_once(job, tmp_path):
    log = finish(launch(job(tmp_path, data__max_words=1)), status=2)[1]
    assert (log.count("jaxdocmt: "), log.count("Traceback")) == (1, 0)
