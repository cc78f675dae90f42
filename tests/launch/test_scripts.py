"""The launch scripts, against stand-ins. PATH holds nothing else but a few utilities, so no real gcloud can run."""

import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
UTILITIES = "bash sh cat dirname env flock grep gzip mkdir mktemp rm sed sleep tail tar touch tr true"
ARGS = [
    "--config=configs/doc_bt.py:cpu",
    "--workdir=gs://bucket/two  spaces",
    "--config.data.dev=('a b',\"c\"),[1,2],{x,y}",
    "--name=$HOME `true` $(true) \\ \\' & ; | * ! # %j",
    "--config.note=první\nřádek\n",
    "~",
    "",
]
needs_flock = pytest.mark.skipif(not shutil.which("flock"), reason="The hosts' script is for Linux")

PRELUDE = """
import json, os, shutil, signal, subprocess, sys, time
from pathlib import Path

world, args, env = Path(os.environ["WORLD"]), sys.argv[1:], os.environ

def record(name):
    settings = {key: value for key, value in env.items() if key.startswith(("JAX", "PYTHONPATH"))}
    with open(world / "calls", "a") as calls:
        calls.write(json.dumps({"name": name, "args": args, "env": settings, "pid": os.getpid()}) + "\\n")
"""

# PLAN says what each process does: "a,b;c,d" has two processes, which do c and d when they are started again.
PYTHON = """
if args[:2] != ["-m", "jaxdocmt.main"]:
    record("python")
    if "socket" in args[-1]:
        exec(args[-1])
    sys.exit()

rank = int(env.get("JAXDOCMT_PROCESS_ID") or env["RANK"])
with open(world / f"starts-{rank}", "a") as starts:
    action = env["PLAN"].split(";")[starts.tell()].split(",")[rank]
    starts.write(".")

def save(*_):
    time.sleep(0.3 + rank / 2)
    record("saved")
    sys.exit(int(action.partition(":")[2] or 143))

signal.signal(signal.SIGTERM, signal.SIG_IGN if action == "hang" else save)
args = args[2:]
print(f"output of {rank}", flush=True)
record("job")
# Like real processes, none goes on until all are there.
while len(list(world.glob("starts-*"))) <= env["PLAN"].split(";")[0].count(","):
    time.sleep(0.02)
if action == "preempt":
    (world / "state").write_text("TERMINATED")
    sys.exit(143)
if action == "offline":
    (world / "offline").touch()
    sys.exit(143)
if action == "until-told":
    while not (world / "told").exists():
        time.sleep(0.02)
    sys.exit()
if action.isdigit():
    time.sleep(0.3)
    sys.exit(int(action))
time.sleep(90)
"""

STAND_INS = {
    "python3": PYTHON,
    "python3.12": PYTHON,
    "python": PYTHON,
    "scontrol": 'record("scontrol")',
    "sbatch": """
record("sbatch")
script = next(i for i, word in enumerate(args) if not word.startswith("-"))
copy = shutil.copy(args[script], world / "slurm_script")
os.execve(copy, [copy, *args[script + 1:]], {**env, "SLURM_JOB_ID": "77"})
""",
    "srun": """
record("srun")
exported = next(word for word in args if word.startswith("--export=ALL,")).split(",")[1:]
while args[0].startswith("-"):
    args.pop(0)
task = subprocess.Popen(args, env={**env, **dict(pair.split("=") for pair in exported), "RANK": "0"})
signal.signal(signal.SIGTERM, lambda *_: task.kill())  # As the real one does.
sys.exit(task.wait())
""",
    "scancel": """
record("scancel")
for call in map(json.loads, (world / "calls").read_text().splitlines()):
    if call["name"] == "job" and args == ["--signal=TERM", "77"]:
        os.kill(call["pid"], signal.SIGTERM)
""",
    # A slice of two hosts, each of which is a home folder.
    "gcloud": """
record("gcloud")
words = [word for word in args if not word.startswith("-")][1:]
hosts = world / "hosts"
if words[0] == "ssh":
    if (world / "state").read_text() != "RUNNING":
        sys.exit(255)
    os.chdir(hosts / words[1])
    line = args[-1].removeprefix("--command=")
    sys.exit(subprocess.call(["sh", "-c", line], env={**env, "HOME": os.getcwd(), "RANK": words[1][-1]}))
elif words[:3] == ["instance-groups", "managed", "create"]:
    if (world / "sold-out").exists():
        (world / "sold-out").unlink()
        sys.exit("No capacity")
    for rank in range(2):
        (hosts / f"host-{rank}").mkdir(parents=True)
    (world / "state").write_text("RUNNING")
elif words[:3] == ["instance-groups", "managed", "delete"]:
    shutil.rmtree(hosts)
elif words[:3] == ["instance-groups", "managed", "list-instances"]:
    if (world / "offline").exists():
        sys.exit("No connection")
    for host in sorted(hosts.iterdir()):
        print(host.name if args[-1] == "--format=value(name)" else (world / "state").read_text())
""",
}


def heed_signals():
    """Tests that run in the background, or under nohup, would pass on that these are ignored."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


class World:
    def __init__(self, folder):
        self.folder, self.started = folder, []
        (folder / "bin").mkdir()
        (folder / "calls").touch()
        for name in UTILITIES.split():
            if path := shutil.which(name):
                (folder / "bin" / name).symlink_to(path)
        for name, code in STAND_INS.items():
            self.add(name, code)
        self.env = {"PATH": str(folder / "bin"), "HOME": str(folder), "WORLD": str(folder), "PYTHON": "python3"}
        self.env |= {"TPU_PROJECT": "p", "TPU_ZONE": "us-east5-b", "TPU_TOPOLOGY": "2x4", "TPU_PAUSE_SECONDS": "0"}

    def add(self, name, code):
        path = self.folder / "bin" / name
        path.write_text(f"#!{sys.executable} -IS\n{PRELUDE}\n{code}\n")
        path.chmod(0o755)

    def start(self, script, *args, root=ROOT, **env):
        process = subprocess.Popen(
            [root / "launch" / script, *args],
            env=self.env | env,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            start_new_session=True,
            preexec_fn=heed_signals,
        )
        self.started.append(process)
        return process

    def run(self, script, *args, status=0, **env):
        return finish(self.start(script, *args, **env), status)

    def calls(self, name):
        whole_lines = (self.folder / "calls").read_text().split("\n")[:-1]
        return [call for call in map(json.loads, whole_lines) if call["name"] == name]

    def wait_for_jobs(self, count):
        deadline = time.monotonic() + 60
        while len(self.calls("job")) < count:
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def changes(self):
        """What gcloud was told to create or delete, in order."""
        commands = [call["args"][3:6] for call in self.calls("gcloud")]
        return [(verb, words[0]) for words in commands for verb in ("create", "delete") if verb in words]


def finish(process, status):
    out, err = process.communicate(timeout=60)
    assert process.returncode == status, err
    return out + err


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    yield world
    for process in world.started:
        if process.returncode is None:  # A test has failed.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@pytest.fixture
def pod(world):
    world.run("tpu.sh", "create", "--spot")
    world.run("tpu.sh", "install")
    return world


@pytest.mark.parametrize(
    "command",
    [["local.sh", "2"], ["slurm.sh", "2", "8", "--"], ["tpu.sh", "run"]],
    ids=lambda command: command[0],
)
def test_a_dry_run_prints_the_overrides_and_runs_nothing(world, command):
    words = shlex.split(world.run(command[0], "--dry_run", *command[1:], *ARGS))
    if command[0] == "tpu.sh":
        words = shlex.split(words[-1])
    assert words[-len(ARGS) :] == ARGS
    assert not (world.folder / "calls").read_text()


@pytest.mark.parametrize("command", ["create", "install", "logs", "stop", "delete"])
def test_every_tpu_command_has_a_dry_run(world, command):
    assert "gcloud --project=p" in world.run("tpu.sh", "--dry_run", command)
    assert not (world.folder / "calls").read_text()


@pytest.mark.parametrize(
    ("command", "env", "words"),
    [
        ("local.sh --config=x y", {}, "Usage"),
        ("local.sh 0 --config=x", {}, "Usage"),
        ("local.sh 3 --config=x", {"CUDA_VISIBLE_DEVICES": "4,6"}, "2 can be seen"),
        ("local.sh 2 translate --model=x", {}, "Only a job with a --config"),
        ("slurm.sh 2 8 --time=60 --config=x", {}, "Put --"),
        ("slurm.sh 2 8 -- --config.train.steps=1", {}, "give it a --config"),
        ("tpu.sh destroy", {}, "Usage"),
        ("tpu.sh create", {"TPU_ZONE": ""}, "TPU_ZONE"),
        ("tpu.sh create", {"TPU_TOPOLOGY": "v6e-16"}, "TPU_TOPOLOGY"),
        ("tpu.sh create", {"TPU_TOPOLOGY": "2x2"}, "no launcher"),
        ("tpu.sh create", {"TPU_MACHINE": "v6e"}, "TPU_MACHINE"),
        ("tpu.sh run --config=x", {}, "--workdir"),
        ("tpu.sh run --config=x --workdir=runs/x", {}, "gs://"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(world, command, env, words):
    assert words in world.run(*command.split(), status=2, **env)
    assert not (world.folder / "calls").read_text()


def test_local_processes_get_their_places_and_the_overrides(world):
    world.run("local.sh", "3", *ARGS, PLAN="0,0,0", JAXDOCMT_CLUSTER="slurm")
    jobs = sorted(world.calls("job"), key=lambda job: job["env"]["JAXDOCMT_PROCESS_ID"])
    assert [job["args"] for job in jobs] == [ARGS] * 3
    port = int(jobs[0]["env"]["JAXDOCMT_COORDINATOR"].removeprefix("127.0.0.1:"))
    shared = {"JAXDOCMT_PROCESSES": "3", "JAXDOCMT_COORDINATOR": f"127.0.0.1:{port}", "PYTHONPATH": str(ROOT)}
    assert [job["env"] for job in jobs] == [shared | {"JAXDOCMT_PROCESS_ID": rank} for rank in "012"]


@pytest.mark.parametrize(
    ("env", "gpus"),
    [({}, "01"), ({"JAX_PLATFORMS": "cpu"}, ""), ({"CUDA_VISIBLE_DEVICES": ""}, "")],
)
def test_local_processes_get_a_gpu_each(world, env, gpus):
    world.add("nvidia-smi", 'print("GPU 0: H100\\nGPU 1: H100")')
    world.run("local.sh", "2", *ARGS, PLAN="0,0", **env)
    assert "".join(sorted(job["env"].get("JAX_LOCAL_DEVICE_IDS", "") for job in world.calls("job"))) == gpus


def test_the_checkouts_own_python_is_preferred(world):
    checkout = world.folder / "a checkout"
    shutil.copytree(ROOT / "launch", checkout / "launch")
    (checkout / ".venv/bin").mkdir(parents=True)
    (world.folder / "bin/python3").rename(checkout / ".venv/bin/python")
    assert "output of 0" in world.run("local.sh", "1", *ARGS, root=checkout, PLAN="0", PYTHON="")


def test_local_stops_the_rest_when_one_dies(world):
    launcher = world.start("local.sh", "3", *ARGS, PLAN="wait,hang,wait")
    world.wait_for_jobs(3)
    pids = {job["env"]["JAXDOCMT_PROCESS_ID"]: job["pid"] for job in world.calls("job")}
    os.kill(pids["2"], signal.SIGUSR1)
    assert "Process 2 ended" in finish(launcher, 128 + signal.SIGUSR1)
    assert [call["pid"] for call in world.calls("saved")] == [pids["0"]]
    with pytest.raises(ProcessLookupError):
        os.kill(pids["1"], 0)


@pytest.mark.parametrize(("send", "number"), [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT)])
def test_local_passes_a_signal_on_and_waits_for_the_saves(world, send, number):
    launcher = world.start("local.sh", "2", *ARGS, PLAN="wait,wait")
    world.wait_for_jobs(2)
    send(launcher.pid, number)
    assert launcher.wait(60) == 143
    assert len(world.calls("saved")) == 2


def test_slurm_gets_its_flags_and_the_tasks_their_overrides(world):
    world.run("slurm.sh", "2", "8", "--comment=a b", "--", *ARGS, PLAN="0", JAX_LOCAL_DEVICE_IDS="0")
    (sbatch,), (job,) = world.calls("sbatch"), world.calls("job")
    assert "JAX_LOCAL_DEVICE_IDS" not in job["env"]
    wanted = {"--nodes=2", "--ntasks-per-node=8", "--gpus-per-node=8", "--requeue", "--comment=a b"}
    assert wanted <= set(sbatch["args"])
    assert (job["args"], job["env"]["JAXDOCMT_CLUSTER"]) == (ARGS, "slurm")


@pytest.mark.parametrize(("status", "requeued"), [(143, True), (137, True), (0, False), (2, False)])
def test_slurm_saves_and_requeues_before_the_time_limit(world, status, requeued):
    batch = world.start("slurm.sh", "1", "1", "--", *ARGS, PLAN=f"wait:{status}")
    world.wait_for_jobs(1)
    (name,) = [word[11:].split("@")[0] for word in world.calls("sbatch")[0]["args"] if word.startswith("--signal=B:")]
    batch.send_signal(signal.Signals[f"SIG{name}"])
    finish(batch, status)
    assert world.calls("saved")
    assert [call["args"] for call in world.calls("scontrol")] == [["requeue", "77"]] * requeued


def test_a_cancelled_slurm_job_stays_cancelled(world):
    batch = world.start("slurm.sh", "1", "1", "--", *ARGS, PLAN="wait")
    world.wait_for_jobs(1)
    for pid in (batch.pid, world.calls("job")[0]["pid"]):
        os.kill(pid, signal.SIGTERM)
    finish(batch, 143)
    assert not world.calls("scontrol")


@pytest.mark.parametrize(("topology", "hosts"), [("4x4", 4), ("2x4x4", 8)])
def test_the_topology_sets_the_number_of_hosts(world, topology, hosts):
    words = world.run("tpu.sh", "--dry_run", "create", "--spot", "--network=n", TPU_TOPOLOGY=topology).split()
    assert {f"--size={hosts}", "--region=us-east5", "--provisioning-model=SPOT", "--network=n"} <= set(words)


@needs_flock
def test_a_preempted_slice_is_replaced_and_the_job_started_again(pod):
    setup = 'echo "it\'s here" > "$JAXDOCMT_DATA/corpus"'
    output = pod.run("tpu.sh", "run", *ARGS, PLAN="1,preempt;0,0", TPU_SETUP=setup)
    assert pod.changes()[3:] == [("delete", "instance-groups"), ("create", "instance-groups")]
    assert [(job["args"], job["env"]["JAXDOCMT_CLUSTER"]) for job in pod.calls("job")] == [(ARGS, "tpu")] * 4
    assert [path.read_text() for path in pod.folder.glob("hosts/*/data/corpus")] == ["it's here\n"] * 2
    assert output.count("output of 1") == 2
    assert "output of 0" in pod.run("tpu.sh", "logs")


@needs_flock
def test_a_replacement_waits_for_capacity(pod):
    (pod.folder / "sold-out").touch()
    assert "No capacity" in pod.run("tpu.sh", "run", *ARGS, PLAN="1,preempt;0,0")
    assert len(pod.calls("job")) == 4


@needs_flock
@pytest.mark.parametrize(
    ("plan", "status", "starts"),
    [
        ("143,143;0,0", 0, 2),
        ("143,2;0,0", 2, 1),
        ("0,134;0,0", 1, 1),
        ("143,143;143,143;0,0", 1, 2),
        ("143,offline;0,0", 1, 1),
    ],
)
def test_only_an_interruption_restarts_the_job_and_a_sound_slice_stays(pod, plan, status, starts):
    pod.run("tpu.sh", "run", *ARGS, PLAN=plan, TPU_RETRIES="1", status=status)
    assert len(pod.calls("job")) == 2 * starts
    assert not pod.changes()[3:]


@needs_flock
def test_run_installs_where_that_is_missing(world):
    world.run("tpu.sh", "create")
    assert "output of 1" in world.run("tpu.sh", "run", *ARGS, PLAN="0,0")


@needs_flock
def test_the_job_outlives_its_connections_and_can_be_joined(pod):
    first = pod.start("tpu.sh", "run", *ARGS, PLAN="until-told,until-told")
    try:
        pod.wait_for_jobs(2)
        os.killpg(first.pid, signal.SIGHUP)
        first.wait(60)
        assert "Another job" in pod.run("tpu.sh", "run", *ARGS, "--name=other", status=2)
        second = pod.start("tpu.sh", "run", *ARGS)
        assert sorted(second.stdout.readline() for _ in range(2)) == ["output of 0\n", "output of 1\n"]
    finally:
        (pod.folder / "told").touch()
    finish(second, 0)
    assert len(pod.calls("job")) == 2


@needs_flock
def test_a_stopped_job_saves_and_is_not_restarted(pod):
    watcher = pod.start("tpu.sh", "run", *ARGS, PLAN="wait,wait;0,0")
    pod.wait_for_jobs(2)
    pod.run("tpu.sh", "stop")
    assert len(pod.calls("saved")) == 2
    finish(watcher, 130)


@needs_flock
def test_delete_saves_first_and_removes_all_that_was_created(pod):
    watcher = pod.start("tpu.sh", "run", *ARGS, PLAN="wait,wait;0,0")
    pod.wait_for_jobs(2)
    pod.run("tpu.sh", "delete")
    finish(watcher, 130)
    kinds = ["instance-groups", "instance-templates", "resource-policies"]
    assert (len(pod.calls("saved")), pod.changes()[3:]) == (2, [("delete", kind) for kind in kinds])
