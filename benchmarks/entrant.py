"""A contestant's side of a race. This imports nothing heavy, since a race may time the whole process."""

import json
import re
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Job = dict[str, Any]


def enter(run: Callable[[Job], dict[str, Any]]) -> None:
    """`run` returns at least `count`, the units of work that it did, and `seconds`."""
    result = run(json.load(sys.stdin))
    print(json.dumps(result | {"peak_bytes": _peak_bytes()}))


def timed(job: Job, work: Callable[[list[Any]], list[Any]]) -> dict[str, Any]:
    """Times `work` on the job's lines, after it has had the job's warm-up."""
    if job["warm_up"]:
        work(job["warm_up"])
    started = time.perf_counter()
    outputs = work(job["lines"])
    return {"count": len(outputs), "seconds": time.perf_counter() - started, "outputs": outputs}


def _peak_bytes() -> int:
    """Resident, on the host. `ru_maxrss` would begin at that of the process that started this one."""
    own = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return 1024 * max(int(own), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
