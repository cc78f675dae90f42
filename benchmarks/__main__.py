"""python -m benchmarks [RACE ...], or python -m benchmarks compile"""

import argparse
import os
import sys
from pathlib import Path

from benchmarks import compile

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # This process must leave a GPU to the contestants.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each start would compile our source, which no installed one does.


def race() -> None:
    from benchmarks import report  # These start JAX's devices, which `compile` must choose first.
    from benchmarks.contest import run_race
    from benchmarks.races import RACES
    from benchmarks.work import Work

    parser = argparse.ArgumentParser(description="Races jaxdocmt against the peers that are installed.")
    add = parser.add_argument
    add("races", nargs="*", metavar="RACE", help=f"default: all of {', '.join(RACES)}")
    add("--data", type=Path, default=os.environ.get("JAXDOCMT_DATA"), help="default: $JAXDOCMT_DATA")
    add("--workdir", type=Path, default=Path("runs/benchmarks"), help="for inputs and converted models")
    add("--rounds", type=int, default=3)
    add("--share", type=float, default=1.0, help="of each race's work, for a quick look")
    add("--only", default="", metavar="NAME,...", help="the contestants whose names begin so")
    options = parser.parse_args()
    if not options.data:
        parser.error("give --data: a folder with wmt-news-en-de, multi30k-en-de and tatoeba-en-de")
    if unknown := set(options.races) - set(RACES):
        parser.error(f"there is no race {unknown.pop()}. Choose from {', '.join(RACES)}")

    work = Work(options.data, options.workdir.resolve(), options.share)
    print(report.machine(), flush=True)
    for name in options.races or RACES:
        each = RACES[name](work)
        print(report.table(each, run_race(each, options.rounds, tuple(options.only.split(",")))), flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["compile"]:
        compile.main(sys.argv[2:])
    else:
        race()
