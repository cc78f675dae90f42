"""Runs the contestants of a race in turn, each time as a new process."""

import dataclasses
import importlib.util
import itertools
import json
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from benchmarks.entrant import Job

ENOUGH_SECONDS = 300  # A contestant that has been timed for so long skips the remaining rounds.

_chosen: dict[str, Job] = {}  # Races on the same sentences share a trial.


@dataclasses.dataclass(frozen=True)
class Contestant:
    name: str
    module: str  # Perhaps with arguments. It takes a job on standard input, and prints its result as JSON.
    needs: str  # A package without which it sits out.
    options: Job = dataclasses.field(default_factory=dict)
    settings: Sequence[Job] = ({},)  # It races with the one that is fastest in a trial.
    rehearses: bool = False  # Does the job once untimed, to fill a cache on disk.
    whole_process: bool = False  # It is timed from start to exit, not by its own clock.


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


def run_race(race: Race, rounds: int, only: tuple[str, ...]) -> dict[str, list[Run]]:
    """A contestant that is not installed, or fails, has no runs."""
    runs: dict[str, list[Run]] = {each.name: [] for each in race.contestants if each.name.startswith(only)}
    present = [each for each in race.contestants if each.name in runs and importlib.util.find_spec(each.needs)]
    settings: dict[str, Job] = {}

    def prepare(contestant: Contestant) -> None:
        settings[contestant.name] = _best_setting(race, contestant)

    def enter(contestant: Contestant) -> None:
        own = runs[contestant.name]
        if contestant.name in settings and sum(run.seconds for run in own) < ENOUGH_SECONDS:
            own.append(_run(race, contestant, race.job, settings[contestant.name]))

    for act, contestant in itertools.product([prepare, *[enter] * rounds], present):
        try:
            act(contestant)
        except subprocess.CalledProcessError as error:
            settings.pop(contestant.name, None)
            print(f"{contestant.name} failed:\n{error.stderr[-3000:]}", file=sys.stderr)
    return runs


def _best_setting(race: Race, contestant: Contestant) -> Job:
    if contestant.rehearses:
        _run(race, contestant, race.job, contestant.settings[0])
    if len(contestant.settings) == 1:
        return contestant.settings[0]
    trial = json.dumps([contestant.name, race.trial])
    if trial not in _chosen:
        own = dataclasses.replace(contestant, whole_process=False)  # Its start would drown the differences.
        _chosen[trial] = max(contestant.settings, key=lambda x: _run(race, own, race.trial or race.job, x).rate)
    return _chosen[trial]


def _run(race: Race, contestant: Contestant, job: Job, setting: Job) -> Run:
    command, started = [sys.executable, "-m", *contestant.module.split()], time.perf_counter()
    given = json.dumps(job | contestant.options | setting)
    process = subprocess.run(command, input=given, capture_output=True, encoding="utf-8", check=True)
    elapsed = time.perf_counter() - started
    result = json.loads(process.stdout.splitlines()[-1])
    seconds = elapsed if contestant.whole_process else result["seconds"]
    rate = result["count"] / seconds
    print(f"{contestant.name} {setting}: {result['count']:,.0f} at {rate:,.2f} {race.unit}", file=sys.stderr)
    return Run(rate, seconds, result, setting)
