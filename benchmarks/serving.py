"""Times `jaxdocmt serve` with t5-small, and watches its memory over many requests.

python -m benchmarks.serving speed
python -m benchmarks.serving soak [REQUESTS]

The clients run on the same cores as the server.
"""

import contextlib
import http.client
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.parse
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import requests

from benchmarks import report
from benchmarks.work import MODEL, Work

CLIENTS, SENTENCES, LONE, IN_A_FILE = 16, 400, 40, 1000
COMMAND, FLAGS = [sys.executable, "-m", "jaxdocmt.main"], [f"--model={MODEL}", "--source_lang=en", "--target_lang=de"]


class Server:
    def __init__(self, url: str) -> None:
        self.url, self._address = url, urllib.parse.urlsplit(url).netloc

    def ask(self, body: str, hang_up: bool = False) -> tuple[int, Any]:
        with contextlib.closing(http.client.HTTPConnection(self._address)) as connection:
            connection.request("POST", "/v2/translate", body, {"Content-Type": "application/json"})
            return (0, None) if hang_up else ((answer := connection.getresponse()).status, json.load(answer))

    def translate(self, text: str) -> str:
        return str(self.ask(_body(text))[1]["translations"][0]["text"])

    def seconds(self, text: str) -> float:
        started, _ = time.perf_counter(), self.translate(text)
        return time.perf_counter() - started

    def metric(self, name: str) -> float:
        return float(re.findall(f"(?m)^{name} (.+)", requests.get(f"{self.url}/metrics").text)[0])


@contextlib.contextmanager
def started() -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        command = [*COMMAND, "serve", *FLAGS, "--port=0", f"--glossaries={folder}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield Server(process.stdout.readline().strip() if process.stdout else "")
            finally:
                process.kill()


def speed(work: Work) -> None:
    sources = [source for source, _ in work.sentences(SENTENCES + IN_A_FILE)]
    lines, others = sources[:SENTENCES], sources[SENTENCES:]
    with started() as server, ThreadPoolExecutor(CLIENTS) as threads:
        [*threads.map(server.translate, others[:100])]
        begun, answers = time.perf_counter(), [*threads.map(server.translate, lines)]
        print(f"{CLIENTS} clients: {SENTENCES / (time.perf_counter() - begun):.1f} sentences/s", flush=True)
        print(f"A lone sentence, on average: {statistics.mean(map(server.seconds, lines[:LONE])):.3f} s", flush=True)
        files = {"file": ("a.txt", "\n".join(others))}
        handle = requests.post(f"{server.url}/v2/document", {"target_lang": "DE"}, files=files).json()
        waits: list[float] = []
        while requests.post(f"{server.url}/v2/document/{handle['document_id']}", handle).json()["status"] != "done":
            waits.append(server.seconds(lines[len(waits)]))
            time.sleep(0.5)
        print(f"{len(waits)} beside a file: median {statistics.median(waits):.2f} s, at most {max(waits):.2f} s")
    for _ in range(2):  # The first fills the cache.
        begun = time.perf_counter()
        output = subprocess.check_output([*COMMAND, "translate", *FLAGS], input="\n\n".join(lines), text=True)
    print(f"The command: {SENTENCES / (time.perf_counter() - begun):.1f} sentences/s")
    print(f"The same translations: {sum(x == y for x, y in zip(answers, output.splitlines()[::2], strict=True))}")
    for threads_used in (1, 2):
        print(f"CTranslate2, float32, {threads_used} threads: {_peer_seconds(work, lines[:LONE], threads_used):.3f} s")


def soak(count: int) -> None:
    """Each text has a number of its own, which must come back."""

    def is_right(number: int) -> bool:
        kind, body = random.Random(number).random(), _body(f"Room {number}")
        if kind < 0.1:
            return server.ask(body[: number % len(body)] or "[")[0] == 400
        if kind < 0.2:
            return server.ask(_body(f"Nobody waits for the answer to request {number}."), hang_up=True)[0] == 0
        return re.sub(r"\D", "", server.translate(f"Room {number}")) == str(number)

    with started() as server, ThreadPoolExecutor(CLIENTS) as threads:
        for first in range(0, count, count // 10):
            wrong = [*threads.map(is_right, range(first, first + count // 10))].count(False)
            memory = server.metric("process_resident_memory_bytes") / 1e6
            print(f"{first + count // 10:,} requests: {wrong} wrong, {memory:,.0f} MB", flush=True)
        print(f"Still in hand: {server.metric('jaxdocmt_requests_in_hand'):.0f}")


def _body(text: str) -> str:
    return json.dumps({"text": [text], "target_lang": "DE"})


def _peer_seconds(work: Work, lines: Sequence[str], threads: int) -> float:
    job = {"model": str(work.model), "converted": str(work.converted(work.model)), "dtype": "float32", "scoring": False}
    job |= {"workers": 1, "threads": threads, "batch": 1, "lines": lines, "warm_up": lines[:2]}
    output = subprocess.check_output(
        [sys.executable, "-m", "benchmarks.translators.ct2"], input=json.dumps(job).encode()
    )
    return float(json.loads(output)["seconds"]) / len(lines)


if __name__ == "__main__":
    os.environ["no_proxy"] = "*"
    print(report.machine())
    if sys.argv[1:2] == ["soak"]:
        soak(int(*sys.argv[2:] or ["10000"]))
    else:
        speed(Work(Path(os.environ["JAXDOCMT_DATA"]), Path("runs/benchmarks").resolve(), 1.0))
