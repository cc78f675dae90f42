"""Runs the contestants of a race in turn, each time as a new process."""

import dataclasses
import importlib.util
import json
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from benchmarks.entrant import Job

ENOUGH_SECONDS = 300  # A contestant that has been timed for so long skips the remaining rounds.


@dataclasses.dataclass(frozen=True)
class Contestant:
    name: str
    module: str  # Takes a job on standard input, and prints its result as JSON.
    needs: str  # A package without which it sits out.
    options: Job = dataclasses.field(default_factory=dict)
    settings: Sequence[Job] = ({},)  # It races with the one that is fastest in a trial.


class Run(NamedTuple):
    rate: float
    seconds: float
    result: dict[str, Any]
    setting: Job


@dataclasses.dataclass(frozen=True, kw_only=True)
class Race:
    title: str
    unit: str
    contestants: Sequence[Contestant]  # Ratios are the first one's rate over each one's.
    job: Job
    trial: Job | None = None  # A smaller job, for choosing settings.
    check_name: str
    check: Callable[[dict[str, Any]], str]  # Shows what came of the work.
    whole_process: bool = False  # Time from start to exit, not by the contestant's own clock.


def run_race(race: Race, rounds: int, only: tuple[str, ...]) -> dict[str, list[Run]]:
    """A contestant that is not installed has no runs."""
    runs: dict[str, list[Run]] = {each.name: [] for each in race.contestants if each.name.startswith(only)}
    present = [each for each in race.contestants if each.name in runs and importlib.util.find_spec(each.needs)]
    settings = [_best_setting(race, contestant) for contestant in present]
    for _ in range(rounds):
        for contestant, setting in zip(present, settings, strict=True):
            if sum(run.seconds for run in runs[contestant.name]) < ENOUGH_SECONDS:
                runs[contestant.name].append(_run(race, contestant, race.job, setting))
    return runs


def _best_setting(race: Race, contestant: Contestant) -> Job:
    if len(contestant.settings) == 1:
        return contestant.settings[0]
    return max(contestant.settings, key=lambda setting: _run(race, contestant, race.trial or race.job, setting).rate)


def _run(race: Race, contestant: Contestant, job: Job, setting: Job) -> Run:
    command, started = [sys.executable, "-m", contestant.module], time.perf_counter()
    given = json.dumps(job | contestant.options | setting)
    process = subprocess.run(command, input=given, capture_output=True, encoding="utf-8")
    elapsed = time.perf_counter() - started
    if process.returncode:
        raise SystemExit(f"{contestant.name} failed:\n{process.stderr[-3000:]}")
    result = json.loads(process.stdout.splitlines()[-1])
    seconds = elapsed if race.whole_process else result["seconds"]
    rate = result["count"] / seconds
    print(f"{contestant.name} {setting}: {result['count']:,.0f} at {rate:,.2f} {race.unit}", file=sys.stderr)
    return Run(rate, seconds, result, setting)
