"""Several processes that run the same job. One alone is a cluster of one.

They talk through JAX's coordination service, whose client is private. A collective would time out while one process
works for hours, and could not be interrupted.
"""

import contextlib
import functools
import itertools
import json
import os
from typing import Any

import jax
from jax._src import distributed
from jax._src.lib import _jax

from jaxdocmt.errors import Stopped, UserError, require
from jaxdocmt.runtime.sharding import start_devices

_LOOPBACK, _FAILURE = "127.0.0.1", "jaxdocmt/failure"
_turns = itertools.count()


def join() -> None:
    """Connects to the job's other processes, if a script in launch/ has named any. Call it before any computation."""
    kind, address = (os.environ.get(f"JAXDOCMT_{name}") for name in ("CLUSTER", "COORDINATOR"))
    if not (kind or address) or _client():
        start_devices(training=True)
        return
    require(kind in (None, "slurm", "tpu"), f"JAXDOCMT_CLUSTER is {kind}. Give slurm or tpu.")
    options: dict[str, Any] = {"cluster_detection_method": "slurm" if kind == "slurm" else None}
    if address:
        require(address.rpartition(":")[2].isdecimal(), f"JAXDOCMT_COORDINATOR is {address}. Give HOST:PORT.")
        require(_number("PROCESS_ID") < _number("PROCESSES"), "JAXDOCMT_PROCESS_ID must be below JAXDOCMT_PROCESSES.")
        options = {
            "coordinator_address": address,
            "num_processes": _number("PROCESSES"),
            "process_id": _number("PROCESS_ID"),
            "cluster_detection_method": "deactivate",
        }
    if address and address.startswith(f"{_LOOPBACK}:"):  # Otherwise both would listen on the machine's network.
        options["coordinator_bind_address"] = address
        gloo = functools.partial(_jax.make_gloo_tcp_collectives, hostname=_LOOPBACK)
        setattr(_jax, "make_gloo_tcp_collectives", gloo)  # noqa: B010
    jax.config.update("jax_enable_preemption_service", False)  # It would swallow a SIGTERM.
    jax.distributed.initialize(**options, heartbeat_timeout_seconds=_number("HEARTBEAT_SECONDS", "100"))
    start_devices(training=True)  # The processes describe theirs to each other, so all must do this at once.


def count() -> int:
    return int(distributed.global_state.num_processes)


def index() -> int:
    return int(distributed.global_state.process_id)


def is_leader() -> bool:
    """Returns whether this is the one process that prints, and that writes shared files."""
    return index() == 0


def gather(value: Any = None) -> list[Any]:
    """Waits for every process to get here, and returns the JSON value that each gave."""
    if count() == 1:
        return [value]
    turn = next(_turns)
    _client().key_value_set(f"jaxdocmt/{turn}/{index()}", json.dumps(value))
    return [json.loads(_wait_for(f"jaxdocmt/{turn}/{other}")) for other in range(count())]


def first_offer(name: str, value: int | None) -> int | None:
    """Returns the first value that any process has offered under this name, if one has. It waits for no process."""
    if count() == 1:
        return value
    try:
        if value is not None:
            _client().key_value_set(f"jaxdocmt/{name}", str(value))
        return int(_client().key_value_try_get(f"jaxdocmt/{name}"))
    except jax.errors.JaxRuntimeError as error:
        if "ALREADY_EXISTS" in str(error):
            return first_offer(name, None)
        if "NOT_FOUND" in str(error):
            return None
        raise


def fails_first(status: int) -> bool:
    """Tells the other processes to stop. Returns false if one of them has done so already, and has said why."""
    try:
        if count() > 1:
            _client().key_value_set(_FAILURE, str(status))
    except jax.errors.JaxRuntimeError as error:
        return "ALREADY_EXISTS" not in str(error)
    return True


def leave_early(status: int) -> None:
    """Ends a process of a cluster at once, since an orderly exit would wait minutes for a dead or busy peer."""
    if count() > 1:
        with contextlib.suppress(jax.errors.JaxRuntimeError):
            _client().wait_at_barrier("jaxdocmt/leaving", 5000)
        os._exit(status)


def _wait_for(key: str) -> str:
    while True:
        try:
            return str(_client().blocking_key_value_get(key, 1000))
        except jax.errors.JaxRuntimeError as error:
            if "DEADLINE_EXCEEDED" not in str(error):
                raise
        with contextlib.suppress(jax.errors.JaxRuntimeError):
            raise Stopped(int(_client().key_value_try_get(_FAILURE)))


def _client() -> Any:
    return distributed.global_state.client


def _number(name: str, default: str = "") -> int:
    text = os.environ.get(f"JAXDOCMT_{name}", default)
    if not text.isdecimal():
        raise UserError(f"JAXDOCMT_{name} is {text!r}. Give a whole number.")
    return int(text)
